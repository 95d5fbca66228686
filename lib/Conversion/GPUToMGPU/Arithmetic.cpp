//===- Arithmetic.cpp - Constants and elementwise ops ---------------------===//

#include "GPUToMGPU/Flattener.h"
#include "GPUToMGPU/Preparation.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mgpu;

static bool isWideInteger(Type type) {
  return isa<IntegerType>(type) && type.getIntOrFloatBitWidth() > 64;
}

static Outcome refuseWide() {
  return Outcome::refuse("on integers of more than 64 bits");
}

/// Appends the scalars of `value`, and returns whether it is plain numbers.
static bool addConstants(Flattener &f, Attribute value, Type type,
                         Scalars &all) {
  ArrayRef<Type> types = f.getTypes(type);
  if (auto elements = dyn_cast<DenseIntOrFPElementsAttr>(value)) {
    if (elements.size() != std::ssize(types))
      return false;
    return llvm::all_of(elements.getValues<Attribute>(), [&](Attribute one) {
      return addConstants(f, one, types[0], all);
    });
  }
  if (auto fields = dyn_cast<ArrayAttr>(value))
    return fields.size() == types.size() &&
           llvm::all_of(llvm::zip(fields, types), [&](auto field) {
             return addConstants(f, std::get<0>(field), std::get<1>(field),
                                 all);
           });
  APInt bits;
  if (auto integer = dyn_cast<IntegerAttr>(value))
    bits = integer.getValue();
  else if (auto real = dyn_cast<FloatAttr>(value))
    bits = real.getValue().bitcastToAPInt();
  else
    return false;
  if (isa<VectorType>(type))
    return false;
  // The attribute of `llvm.mlir.constant` may have another width.
  bits = bits.getBitWidth() == 1 ? bits.zext(countBits(types))
                                 : bits.sextOrTrunc(countBits(types));
  for (Type scalar : types) {
    APInt low = bits.trunc(countBits(scalar));
    bits.lshrInPlace(countBits(scalar));
    if (auto real = dyn_cast<FloatType>(scalar))
      all.push_back(f.constant(
          f.getFloatAttr(real, APFloat(real.getFloatSemantics(), low))));
    else
      all.push_back(f.constant(f.getIntegerAttr(scalar, low)));
  }
  return true;
}

/// Takes the operands and the result types of one element.
using Compute = function_ref<Scalars(ArrayRef<Value>, ArrayRef<Type>)>;

static Outcome mapElements(Flattener &f, Operation *op, Compute compute) {
  if (llvm::any_of(op->getOperandTypes(), isWideInteger) ||
      llvm::any_of(op->getResultTypes(), isWideInteger))
    return refuseWide();
  size_t count = f.getTypes(op->getResult(0).getType()).size();
  SmallVector<Type> types;
  for (Type type : op->getResultTypes())
    types.push_back(f.getTypes(type).front());
  Scalars all(count * types.size()), operands;
  for (size_t i = 0; i < count; ++i) {
    operands.clear();
    for (Value operand : op->getOperands()) {
      ArrayRef<Value> scalars = f.get(operand);
      operands.push_back(scalars[scalars.size() == 1 ? 0 : i]);
    }
    for (auto [result, scalar] : llvm::enumerate(compute(operands, types)))
      all[(result * count) + i] = scalar;
  }
  return all;
}

/// Floats are left to the run, which may check them, and so is a division.
static Scalars foldIntegers(Flattener &f, Operation *op) {
  Scalars folded;
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>) ||
      !llvm::all_of(
          op->getOperands(),
          [](Value v) { return v.getDefiningOp<arith::ConstantOp>(); }) ||
      failed(f.tryFold(op, folded)) || folded.empty())
    return op->getResults();
  op->erase();
  return folded;
}

static Outcome flattenElementwise(Flattener &f, Operation *op) {
  if (!op->hasTrait<OpTrait::Elementwise>())
    return Outcome::refuse("lane by lane");
  return mapElements(f, op, [&](ArrayRef<Value> in, ArrayRef<Type> types) {
    return foldIntegers(f, rebuild(f, op, in, types));
  });
}

static Scalars buildByName(Flattener &f, const Twine &name, ValueRange operands,
                           TypeRange types) {
  return foldIntegers(f, f.OpBuilder::create(f.getLoc(), f.getStringAttr(name),
                                             operands, types));
}

static Outcome flattenResize(Flattener &f, Operation *op, bool isSigned) {
  Value source = op->getOperand(0);
  if (!isWideInteger(source.getType()) &&
      !isWideInteger(op->getResult(0).getType()))
    return mapElements(f, op, [&](ArrayRef<Value> in, ArrayRef<Type> types) {
      return Scalars{f.resize(in[0], countBits(types), isSigned)};
    });
  Scalars words(f.get(source));
  words.back() = f.resize(words.back(), 64, isSigned);
  if (isSigned)
    words.append(f.getTypes(op->getResult(0).getType()).size(),
                 arith::ShRSIOp::create(f, words.back(), f.integer(63)));
  return words;
}

/// Wide integers only ever carry narrow ones, so these ops suffice for them.
static Outcome flattenWide(Flattener &f, Operation *op, StringRef name) {
  ArrayRef<Value> left = f.get(op->getOperand(0));
  if (llvm::is_contained({"arith.andi", "arith.ori", "arith.xori"}, name)) {
    Scalars all;
    for (auto [one, other] : llvm::zip(left, f.get(op->getOperand(1))))
      all.append(buildByName(f, name, {one, other}, one.getType()));
    return all;
  }
  if (name != "arith.shli" && name != "arith.shrui")
    return refuseWide();
  int64_t shift = getConstantIntValue(f.getOne(op->getOperand(1))).value_or(-1);
  if (shift < 0 || shift >= countBits(op->getResult(0).getType()))
    return refuseWide();
  SmallVector<Type> gap(shift / 64, f.getI64Type());
  if (shift % 64 != 0)
    gap.push_back(f.getIntegerType(shift % 64));
  if (name == "arith.shli") {
    Scalars all = f.zeros(gap);
    llvm::append_range(all, left);
    return all;
  }
  llvm::append_range(gap, ValueRange(left).getTypes());
  Scalars all = f.repack(left, gap);
  return ArrayRef(all).take_back(left.size());
}

static Outcome flattenSelect(Flattener &f, Operation *op) {
  ArrayRef<Value> conditions = f.get(op->getOperand(0));
  Scalars all;
  for (auto [yes, no] :
       llvm::zip(f.get(op->getOperand(1)), f.get(op->getOperand(2))))
    all.push_back(
        f.select(conditions[all.size() % conditions.size()], yes, no));
  return all;
}

/// Each entry is the name of an op of `llvm`, and that of its equal.
static constexpr StringLiteral llvmEquals =
    "add=arith.addi sub=arith.subi mul=arith.muli udiv=arith.divui "
    "sdiv=arith.divsi urem=arith.remui srem=arith.remsi and=arith.andi "
    "or=arith.ori xor=arith.xori shl=arith.shli lshr=arith.shrui "
    "ashr=arith.shrsi fadd=arith.addf fsub=arith.subf fmul=arith.mulf "
    "fdiv=arith.divf frem=arith.remf fneg=arith.negf fpext=arith.extf "
    "fptrunc=arith.truncf sitofp=arith.sitofp uitofp=arith.uitofp "
    "fptosi=arith.fptosi fptoui=arith.fptoui intr.smax=arith.maxsi "
    "intr.smin=arith.minsi intr.umax=arith.maxui intr.umin=arith.minui "
    "intr.maxnum=arith.maxnumf intr.minnum=arith.minnumf "
    "intr.maximum=arith.maximumf intr.minimum=arith.minimumf "
    "intr.abs=math.absi intr.fabs=math.absf intr.fma=math.fma "
    "intr.fmuladd=math.fma intr.sqrt=math.sqrt intr.exp=math.exp "
    "intr.exp2=math.exp2 intr.log=math.log intr.log2=math.log2 "
    "intr.log10=math.log10 intr.sin=math.sin intr.cos=math.cos "
    "intr.tanh=math.tanh intr.pow=math.powf intr.floor=math.floor "
    "intr.ceil=math.ceil intr.trunc=math.trunc intr.round=math.round "
    "intr.roundeven=math.roundeven intr.rint=math.roundeven "
    "intr.copysign=math.copysign intr.ctpop=math.ctpop intr.ctlz=math.ctlz "
    "intr.cttz=math.cttz intr.nearbyint=math.roundeven intr.tan=math.tan "
    "intr.asin=math.asin intr.acos=math.acos intr.atan=math.atan "
    "intr.atan2=math.atan2 intr.sinh=math.sinh intr.cosh=math.cosh "
    "intr.powi=math.fpowi";

static void addEqual(Rules &rules, StringRef name, StringRef equal) {
  rules.add(name, [equal](Flattener &f, Operation *op) {
    if (isWideInteger(op->getResult(0).getType()))
      return flattenWide(f, op, equal);
    return mapElements(f, op, [&](ArrayRef<Value> in, ArrayRef<Type> types) {
      return buildByName(f, equal, in, types);
    });
  });
}

void mgpu::addArithmeticRules(Rules &rules) {
  rules.add("math", flattenElementwise);
  rules.add("arith", [](Flattener &f, Operation *op) {
    return isWideInteger(op->getResult(0).getType())
               ? flattenWide(f, op, op->getName().getStringRef())
               : flattenElementwise(f, op);
  });
  for (StringRef entry : llvm::split(llvmEquals, ' ')) {
    auto [name, equal] = entry.split('=');
    addEqual(rules, ("llvm." + name).str(), equal);
  }
  addEqual(rules, vector::FMAOp::getOperationName(), "math.fma");
  rules.add<arith::ConstantOp, LLVM::ConstantOp>([](Flattener &f, auto op) {
    Scalars all;
    return addConstants(f, op.getValue(), op.getType(), all)
               ? Outcome(all)
               : Outcome::refuse("with a value of this form");
  });
  rules.add<LLVM::ZeroOp>(
      [](Flattener &f, auto op) { return f.zeros(f.getTypes(op.getType())); });
  rules.add<LLVM::UndefOp, LLVM::PoisonOp, ub::PoisonOp>(
      [](Flattener &f, auto op) {
        ArrayRef<Type> types = f.getTypes(op.getType());
        return op->hasAttr(neverReadAttrName)
                   ? f.zeros(types)
                   : f.undefined(types, "an undefined value");
      });
  rules.add<arith::BitcastOp, LLVM::BitcastOp, LLVM::FreezeOp, LLVM::ExpectOp,
            vector::BitCastOp, vector::ShapeCastOp>(
      [](Flattener &f, Operation *op) { return f.get(op->getOperand(0)); });
  rules.add<arith::ExtSIOp, arith::IndexCastOp, LLVM::SExtOp>(
      [](Flattener &f, Operation *op) { return flattenResize(f, op, true); });
  rules.add<arith::ExtUIOp, arith::TruncIOp, arith::IndexCastUIOp, LLVM::ZExtOp,
            LLVM::TruncOp, LLVM::PtrToIntOp, LLVM::IntToPtrOp>(
      [](Flattener &f, Operation *op) { return flattenResize(f, op, false); });
  rules.add<arith::SelectOp, LLVM::SelectOp>(flattenSelect);
  // Both dialects number their predicates alike.
  rules.add<LLVM::ICmpOp>([](Flattener &f, LLVM::ICmpOp op) {
    return mapElements(f, op, [&](ArrayRef<Value> in, ArrayRef<Type>) {
      return Scalars{f.compare(
          static_cast<arith::CmpIPredicate>(op.getPredicate()), in[0], in[1])};
    });
  });
  rules.add<LLVM::FCmpOp>([](Flattener &f, LLVM::FCmpOp op) {
    return mapElements(f, op, [&](ArrayRef<Value> in, ArrayRef<Type>) {
      return Scalars{arith::CmpFOp::create(
          f, static_cast<arith::CmpFPredicate>(op.getPredicate()), in[0],
          in[1])};
    });
  });
  rules.add<LLVM::AssumeOp>([](Flattener &f, LLVM::AssumeOp op) {
    f.require(f.getOne(op.getCond()), "what 'llvm.intr.assume' says is false");
    return Outcome();
  });
  rules.add<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp, LLVM::DbgValueOp,
            LLVM::DbgDeclareOp, LLVM::DbgLabelOp, LLVM::NoAliasScopeDeclOp>(
      [](Flattener &, Operation *) { return Outcome(); });
}
