//===- Atomics.cpp - Accesses that can have an order, and fences ----------===//
//
// Each has the weaker of two orders: the one that the IR promises, and the one
// that LLVM 22's NVPTX backend emits.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Bounds.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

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

namespace {
/// What the IR asks of an access.
struct Order {
  /// Returns its modifiers, and emits the fence that it may need. `strongest`
  /// is the order that its instruction has for `seq_cst`.
  std::string start(Flattener &f, const char *strongest) const;
  /// LLVM drops the order and the scope of an `atomicrmw` that PTX has an
  /// instruction for. Such an instruction is relaxed, within its device.
  std::string getDropped() const {
    return ".relaxed" + (scope == ".sys" ? ".gpu" : scope);
  }

  AtomicOrdering ordering;
  std::string scope;
};
} // namespace

std::string Order::start(Flattener &f, const char *strongest) const {
  switch (ordering) {
  case AtomicOrdering::not_atomic:
    return "";
  case AtomicOrdering::unordered:
    f.leaveOpen("this 'unordered' access is checked as a monotonic one, which "
                "promises more");
    [[fallthrough]];
  case AtomicOrdering::monotonic:
    return ".relaxed" + scope;
  case AtomicOrdering::acquire:
    return ".acquire" + scope;
  case AtomicOrdering::release:
    return ".release" + scope;
  case AtomicOrdering::seq_cst:
    f.ptx("fence.sc" + scope, {});
    break;
  case AtomicOrdering::acq_rel:
    break;
  }
  return strongest + scope;
}

template <typename OpT>
static Order getOrder(OpT op) {
  return {op.getOrdering(), getScopeName(op.getSyncscope())};
}

/// One instruction serves both outcomes, so it has the orders of both.
static Order getOrder(LLVM::AtomicCmpXchgOp op) {
  using enum AtomicOrdering;
  AtomicOrdering merged = op.getSuccessOrdering();
  if (op.getFailureOrdering() == seq_cst)
    merged = seq_cst;
  else if (op.getFailureOrdering() == acquire && merged == monotonic)
    merged = acquire;
  else if (op.getFailureOrdering() == acquire && merged == release)
    merged = acq_rel;
  return {merged, getScopeName(op.getSyncscope())};
}

template <typename OpT>
static Place locatePointer(Flattener &f, OpT op, Value pointer, Type type) {
  return {f.getOne(pointer),
          getAddressSpace(pointer.getType()).value_or(GenericSpace),
          static_cast<int64_t>(op.getAlignment().value_or(
              Layout::get(type).value_or(Layout()).alignment))};
}

template <typename OpT>
static Place startAccess(Flattener &f, OpT op, Type type,
                         const char *strongest) {
  Place place = locatePointer(f, op, op.getAddr(), type);
  place.order = getOrder(op).start(f, strongest);
  if (place.order.empty() && op.getVolatile_())
    place.order = ".volatile";
  return place;
}

static Outcome flattenPointerLoad(Flattener &f, LLVM::LoadOp op) {
  if (!Layout::get(op.getType()))
    return Outcome::refuse("on a type without a size");
  Place place = startAccess(f, op, op.getType(), ".acquire");
  place.isInvariant =
      f.kernel && (op.getInvariant() || place.space == ConstantSpace ||
                   f.kernel->invariantLoads.contains(op));
  // Not even `volatile` keeps LLVM from using the cache.
  if (place.isInvariant && place.space != SharedSpace)
    place.order.clear();
  return load(f, place, op.getType());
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
  if (place.space == LocalSpace) {
    f.refuse("an atomic update of local memory is not modelled");
    return values[0];
  }
  Scalars inputs = {place.address};
  llvm::append_range(inputs, values);
  Type type = values[0].getType();
  return access(f, place,
                "atom" + place.order + place.getSpaceName() + "." + operation +
                    Twine(countBits(type)),
                inputs, type)
      .front();
}

/// Returns whether this is host code whose atomics can meet only each other.
static bool runsAlone(Flattener &f) {
  return !f.kernel && (f.parallelDepth > 0 || !f.hasOtherAgents);
}

static Value updateAlone(Flattener &f, Place place, Type type,
                         function_ref<Value(Value)> update) {
  noteForIterations(f, Touch::Update, place.address,
                    f.integer(countBits(type) / 8));
  llvm::SaveAndRestore quiet(f.parallelDepth, 0);
  place.order.clear();
  Value old = load(f, place, type).front();
  store(f, place, type, update(old));
  return old;
}

/// Retries until nothing has come between the read and the write.
static Value emitUpdate(Flattener &f, Place place, const Order &order,
                        Type type, function_ref<Value(Value)> update) {
  if (runsAlone(f))
    return updateAlone(f, place, type, update);
  Type bits = f.getIntegerType(countBits(type));
  place.order = ".relaxed" + order.scope;
  Scalars first = load(f, place, bits);
  place.order = order.start(f, ".acq_rel");
  auto loop = scf::WhileOp::create(f, bits, first);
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

static bool hasAtomicSum(Flattener &f, Type type) {
  unsigned chip =
      f.kernel ? getNamedCapability(f.kernel->source->getParentOp()) : 0;
  bool lacksType = type.isBF16() && chip >= 80 && chip < 90;
  return !runsAlone(f) && countBits(type) >= 16 && !lacksType;
}

/// `keepsOrder` is set for a sum of floats that LLVM makes a loop of.
static Outcome emitModify(Flattener &f, Place place, const Order &order,
                          arith::AtomicRMWKind kind, ArrayRef<Value> scalars,
                          bool keepsOrder = false) {
  using enum arith::AtomicRMWKind;
  static const llvm::SmallDenseMap<arith::AtomicRMWKind, StringRef> native = {
      {addf, "add.f"}, {addi, "add.u"}, {andi, "and.b"}, {assign, "exch.b"},
      {maxs, "max.s"}, {maxu, "max.u"}, {mins, "min.s"}, {minu, "min.u"},
      {ori, "or.b"},   {xori, "xor.b"}};
  place.order = order.getDropped();
  if (kind == addf && !scalars.empty() &&
      hasAtomicSum(f, scalars[0].getType())) {
    Type type = scalars[0].getType();
    StringRef name = type.isBF16()  ? "add.noftz.bf"
                     : type.isF16() ? "add.noftz.f"
                                    : "add.f";
    if (keepsOrder || scalars.size() > 1)
      place.order = order.start(f, ".acq_rel");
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
  if (native.contains(kind) && countBits(value.getType()) >= 32 &&
      !runsAlone(f))
    return emitAtom(f, place, native.lookup(kind), value);
  // LLVM does a narrow bitwise one with an instruction on the whole word.
  Order kept = order;
  if (llvm::is_contained({andi, ori, xori}, kind))
    kept.ordering = AtomicOrdering::monotonic;
  return emitUpdate(f, place, kept, value.getType(), [&](Value old) {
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
  Place place = locatePointer(f, op, op.getPtr(), op.getType());
  Scalars scalars(f.get(op.getVal()));
  AtomicBinOp kind = op.getBinOp();
  for (Value &value : scalars) {
    if (kind == AtomicBinOp::sub)
      value = arith::SubIOp::create(f, f.zeros(value.getType())[0], value);
    else if (kind == AtomicBinOp::fsub)
      value = arith::NegFOp::create(f, value);
  }
  if (kinds.contains(kind))
    return emitModify(f, place, getOrder(op), kinds.lookup(kind), scalars,
                      kind == AtomicBinOp::fsub);
  place.order = getOrder(op).getDropped();
  if (op.getType().isInteger(32) &&
      (kind == AtomicBinOp::uinc_wrap || kind == AtomicBinOp::udec_wrap))
    return emitAtom(
        f, place, kind == AtomicBinOp::uinc_wrap ? "inc.u" : "dec.u", scalars);
  return Outcome::refuse("for '" + LLVM::stringifyAtomicBinOp(kind) + "'");
}

template <typename OpT>
static Place locateAtomic(Flattener &f, OpT op) {
  return locateChecked(f, op.getMemref(), f.getAll(op.getIndices()));
}

/// MLIR lowers the atomics of `memref` with this order.
static Order getMemRefOrder() { return {AtomicOrdering::acq_rel, ".sys"}; }

void mgpu::addAtomicRules(Rules &rules) {
  rules.add<LLVM::LoadOp>(flattenPointerLoad);
  rules.add<LLVM::StoreOp>([](Flattener &f, LLVM::StoreOp op) {
    Type type = op.getValue().getType();
    if (!Layout::get(type))
      return Outcome::refuse("on a type without a size");
    store(f, startAccess(f, op, type, ".release"), type, f.get(op.getValue()));
    return Outcome();
  });
  rules.add<LLVM::FenceOp>([](Flattener &f, LLVM::FenceOp op) {
    StringRef order = op.getOrdering() == AtomicOrdering::seq_cst
                          ? "sc"
                          : LLVM::stringifyAtomicOrdering(op.getOrdering());
    return f.ptx("fence." + order + getScopeName(op.getSyncscope()), {});
  });
  rules.add<LLVM::AtomicRMWOp>(flattenModify);
  rules.add<LLVM::AtomicCmpXchgOp>([](Flattener &f, auto op) -> Outcome {
    if (!isAtomicWord(f.get(op.getVal())))
      return refuseWidth();
    Place place = locatePointer(f, op, op.getPtr(), op.getVal().getType());
    place.order = getOrder(op).start(f, ".acq_rel");
    if (op.getWeak() && !op->template getParentOfType<LoopLikeOpInterface>())
      f.leaveOpen("this weak cmpxchg may fail for no reason, and no loop "
                  "repeats it");
    Value expected = f.getOne(op.getCmp());
    Value wanted = f.getOne(op.getVal());
    auto swap = [&](Value old) {
      return f.select(f.compare(arith::CmpIPredicate::eq, old, expected),
                      wanted, old);
    };
    Value found = runsAlone(f)
                      ? updateAlone(f, place, wanted.getType(), swap)
                      : emitAtom(f, place, "cas.b", {expected, wanted});
    return Scalars{found, f.compare(arith::CmpIPredicate::eq, found, expected)};
  });
  rules.add<memref::AtomicRMWOp>([](Flattener &f, memref::AtomicRMWOp op) {
    return emitModify(f, locateAtomic(f, op), getMemRefOrder(), op.getKind(),
                      f.get(op.getValue()));
  });
  rules.add<memref::GenericAtomicRMWOp>([](Flattener &f, auto op) -> Outcome {
    Scalars like = f.zeros(f.getTypes(op.getType()));
    if (!isAtomicWord(like))
      return refuseWidth();
    Outcome body;
    Value old = emitUpdate(f, locateAtomic(f, op), getMemRefOrder(),
                           like[0].getType(), [&](Value seen) {
                             body = f.inlineRegion(op.getAtomicBody(), seen);
                             return body.refusal ? seen : body.scalars[0];
                           });
    return body.refusal ? body : old;
  });
}
