//===- Atomics.cpp - Accesses that can have an order, and fences ----------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mgpu;

using LLVM::AtomicBinOp;
using LLVM::AtomicOrdering;

/// One that PTX lacks is kept, for the runtime to refuse.
static std::string getScopeName(std::optional<StringRef> scope) {
  return "." + llvm::StringSwitch<StringRef>(scope.value_or(""))
                   .Case("", "sys")
                   .Case("device", "gpu")
                   .Case("block", "cta")
                   .Default(scope.value_or(""))
                   .str();
}

/// Returns the modifiers of an access, and emits the fence that it may need.
/// `strongest` is the order that its instruction has for `seq_cst`.
static std::string startOrder(Flattener &f, AtomicOrdering ordering,
                              std::optional<StringRef> scope,
                              const char *strongest) {
  std::string scopeName = getScopeName(scope);
  switch (ordering) {
  case AtomicOrdering::not_atomic:
    return "";
  case AtomicOrdering::unordered:
  case AtomicOrdering::monotonic:
    return ".relaxed" + scopeName;
  case AtomicOrdering::acquire:
    return ".acquire" + scopeName;
  case AtomicOrdering::release:
    return ".release" + scopeName;
  case AtomicOrdering::seq_cst:
    f.ptx("fence.sc" + scopeName, {});
    break;
  case AtomicOrdering::acq_rel:
    break;
  }
  return strongest + scopeName;
}

template <typename OpT>
static Place locatePointer(Flattener &f, OpT op, Value pointer, Type type,
                           AtomicOrdering ordering, const char *strongest) {
  Place place{f.getOne(pointer),
              getAddressSpace(pointer.getType()).value_or(GenericSpace),
              static_cast<int64_t>(op.getAlignment().value_or(
                  Layout::get(type).value_or(Layout()).alignment)),
              startOrder(f, ordering, op.getSyncscope(), strongest)};
  if (place.order.empty() && op.getVolatile_() && place.space != LocalSpace)
    place.order = ".volatile";
  return place;
}

static bool isAtomicWord(ValueRange scalars) {
  return scalars.size() == 1 &&
         llvm::is_contained({16U, 32U, 64U}, countBits(scalars[0].getType()));
}

static Outcome refuseWidth() {
  return Outcome::refuse("on anything but a scalar of 16, 32 or 64 bits");
}

static Value emitAtom(Flattener &f, const Place &place, StringRef operation,
                      ArrayRef<Value> values) {
  Scalars inputs = {place.address};
  llvm::append_range(inputs, values);
  Type type = values[0].getType();
  return f
      .ptx("atom" + place.order + place.getSpaceName() + "." + operation +
               Twine(countBits(type)),
           inputs, type)
      .front();
}

/// Retries until nothing has come between the read and the write.
static Value emitUpdate(Flattener &f, const Place &place, Type type,
                        function_ref<Value(Value)> update) {
  Type bits = f.getIntegerType(countBits(type));
  Place relaxed = place;
  relaxed.order = ".relaxed" + place.order.substr(place.order.rfind('.'));
  auto loop = scf::WhileOp::create(f, bits, load(f, relaxed, bits));
  {
    OpBuilder::InsertionGuard guard(f);
    Value seen =
        f.createBlock(&loop.getBefore(), {}, bits, f.getLoc())->getArgument(0);
    Value next = f.repack(update(f.repack(seen, type).front()), bits).front();
    Value found = emitAtom(f, place, "cas.b", {seen, next});
    scf::ConditionOp::create(
        f, f.compare(arith::CmpIPredicate::ne, found, seen), found);
    Block *after = f.createBlock(&loop.getAfter(), {}, bits, f.getLoc());
    scf::YieldOp::create(f, after->getArguments());
  }
  return f.repack(loop.getResults(), type).front();
}

static Outcome emitModify(Flattener &f, const Place &place,
                          arith::AtomicRMWKind kind, ArrayRef<Value> scalars) {
  using enum arith::AtomicRMWKind;
  static const llvm::SmallDenseMap<arith::AtomicRMWKind, StringRef> native = {
      {addf, "add.f"}, {addi, "add.u"}, {andi, "and.b"}, {assign, "exch.b"},
      {maxs, "max.s"}, {maxu, "max.u"}, {mins, "min.s"}, {minu, "min.u"},
      {ori, "or.b"},   {xori, "xor.b"}};
  if (kind == addf && !scalars.empty() &&
      countBits(scalars[0].getType()) >= 16) {
    Type type = scalars[0].getType();
    StringRef name = type.isBF16()  ? "add.noftz.bf"
                     : type.isF16() ? "add.noftz.f"
                                    : "add.f";
    Scalars found;
    Place part = place;
    for (Value value : scalars) {
      found.push_back(emitAtom(f, part, name, value));
      part.address = f.add(part.address, f.integer(countBits(type) / 8));
    }
    return found;
  }
  if (!isAtomicWord(scalars))
    return refuseWidth();
  Value value = scalars[0];
  if (native.contains(kind) && countBits(value.getType()) >= 32)
    return emitAtom(f, place, native.lookup(kind), value);
  return emitUpdate(f, place, value.getType(), [&](Value old) {
    return kind == assign
               ? value
               : arith::getReductionOp(kind, f, f.getLoc(), old, value);
  });
}

static Outcome flattenModify(Flattener &f, LLVM::AtomicRMWOp op) {
  using enum arith::AtomicRMWKind;
  static const llvm::SmallDenseMap<AtomicBinOp, arith::AtomicRMWKind> kinds = {
      {AtomicBinOp::xchg, assign},       {AtomicBinOp::add, addi},
      {AtomicBinOp::sub, addi},          {AtomicBinOp::_and, andi},
      {AtomicBinOp::_or, ori},           {AtomicBinOp::_xor, xori},
      {AtomicBinOp::max, maxs},          {AtomicBinOp::min, mins},
      {AtomicBinOp::umax, maxu},         {AtomicBinOp::umin, minu},
      {AtomicBinOp::fadd, addf},         {AtomicBinOp::fsub, addf},
      {AtomicBinOp::fmax, maxnumf},      {AtomicBinOp::fmin, minnumf},
      {AtomicBinOp::fmaximum, maximumf}, {AtomicBinOp::fminimum, minimumf}};
  Place place = locatePointer(f, op, op.getPtr(), op.getType(),
                              op.getOrdering(), ".acq_rel");
  Scalars scalars(f.get(op.getVal()));
  AtomicBinOp kind = op.getBinOp();
  for (Value &value : scalars) {
    if (kind == AtomicBinOp::sub)
      value = arith::SubIOp::create(f, f.zeros(value.getType())[0], value);
    else if (kind == AtomicBinOp::fsub)
      value = arith::NegFOp::create(f, value);
  }
  if (kinds.contains(kind))
    return emitModify(f, place, kinds.lookup(kind), scalars);
  if (op.getType().isInteger(32) &&
      (kind == AtomicBinOp::uinc_wrap || kind == AtomicBinOp::udec_wrap))
    return emitAtom(
        f, place, kind == AtomicBinOp::uinc_wrap ? "inc.u" : "dec.u", scalars);
  return Outcome::refuse("for '" + LLVM::stringifyAtomicBinOp(kind) + "'");
}

/// MLIR lowers the atomics of `memref` with this order.
template <typename OpT>
static Place locateAtomic(Flattener &f, OpT op) {
  Place place =
      Descriptor(f, op.getMemref()).locate(f, f.getAll(op.getIndices()));
  place.order = ".acq_rel.sys";
  return place;
}

void mgpu::addAtomicRules(Rules &rules) {
  rules.add<LLVM::LoadOp>([](Flattener &f, LLVM::LoadOp op) -> Outcome {
    if (!Layout::get(op.getType()))
      return Outcome::refuse("on a type without a size");
    return load(f,
                locatePointer(f, op, op.getAddr(), op.getType(),
                              op.getOrdering(), ".acquire"),
                op.getType());
  });
  rules.add<LLVM::StoreOp>([](Flattener &f, LLVM::StoreOp op) {
    Type type = op.getValue().getType();
    if (!Layout::get(type))
      return Outcome::refuse("on a type without a size");
    store(
        f,
        locatePointer(f, op, op.getAddr(), type, op.getOrdering(), ".release"),
        type, f.get(op.getValue()));
    return Outcome();
  });
  rules.add<LLVM::FenceOp>([](Flattener &f, LLVM::FenceOp op) {
    return f.ptx((op.getOrdering() == AtomicOrdering::seq_cst
                      ? "fence.sc"
                      : "fence.acq_rel") +
                     getScopeName(op.getSyncscope()),
                 {});
  });
  rules.add<LLVM::AtomicRMWOp>(flattenModify);
  rules.add<LLVM::AtomicCmpXchgOp>([](Flattener &f, auto op) -> Outcome {
    if (!isAtomicWord(f.get(op.getVal())))
      return refuseWidth();
    Place place = locatePointer(f, op, op.getPtr(), op.getVal().getType(),
                                op.getSuccessOrdering(), ".acq_rel");
    Value expected = f.getOne(op.getCmp());
    Value found =
        emitAtom(f, place, "cas.b", {expected, f.getOne(op.getVal())});
    return Scalars{found, f.compare(arith::CmpIPredicate::eq, found, expected)};
  });
  rules.add<memref::AtomicRMWOp>([](Flattener &f, memref::AtomicRMWOp op) {
    return emitModify(f, locateAtomic(f, op), op.getKind(),
                      f.get(op.getValue()));
  });
  rules.add<memref::GenericAtomicRMWOp>([](Flattener &f, auto op) -> Outcome {
    Scalars like = f.zeros(f.getTypes(op.getType()));
    if (!isAtomicWord(like))
      return refuseWidth();
    Outcome body;
    Value old =
        emitUpdate(f, locateAtomic(f, op), like[0].getType(), [&](Value seen) {
          body = f.inlineRegion(op.getAtomicBody(), seen);
          return body.refusal ? seen : body.scalars[0];
        });
    return body.refusal ? body : old;
  });
}
