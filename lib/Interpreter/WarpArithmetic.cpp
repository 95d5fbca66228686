//===- WarpArithmetic.cpp - LLVM's arithmetic as a warp's ops -------------===//

#include "WarpArithmetic.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace mgpu;
using rt::WarpOp;

static WarpOp forWidthOf(WarpOp narrow, const WarpValue &value) {
  return static_cast<WarpOp>(static_cast<int>(narrow) + value.isWide());
}

static int getRegisterBits(const WarpValue &value) {
  return value.isWide() ? 64 : 32;
}

void WarpArithmetic::addOp(WarpOp op, const WarpValue &result,
                           ArrayRef<WarpValue> inputs) {
  code.add(op).use(result).useAll(inputs);
  for (size_t i = inputs.size(); i < 3; ++i)
    code.use(inputs.front());
}

WarpValue WarpArithmetic::make(WarpOp op, int bits,
                               ArrayRef<WarpValue> inputs) {
  WarpValue result = code.makeValue(bits);
  addOp(op, result, inputs);
  return result;
}

void WarpArithmetic::assign(const WarpValue &target, WarpOp op,
                            ArrayRef<WarpValue> inputs) {
  addOp(forWidthOf(op, target), target, inputs);
}

WarpValue WarpArithmetic::apply(WarpOp op, ArrayRef<WarpValue> inputs) {
  return make(forWidthOf(op, inputs.front()), inputs.front().bits, inputs);
}

/// Clears all but the low `bits` of a register that has room for them.
WarpValue WarpArithmetic::trim(WarpValue value, int bits) {
  value.bits = bits;
  return bits == getRegisterBits(value)
             ? value
             : apply(WarpOp::And, {value, constantLike(value, ~uint64_t{0})});
}

/// Extends the sign over the whole register.
WarpValue WarpArithmetic::spreadSign(WarpValue value) {
  int spare = getRegisterBits(value) - value.bits;
  value.bits += spare;
  if (spare == 0)
    return value;
  WarpValue shift = constantLike(value, spare);
  return apply(WarpOp::ShiftRightSigned,
               {apply(WarpOp::ShiftLeft, {value, shift}), shift});
}

WarpValue WarpArithmetic::resize(WarpValue value, int bits, bool isSigned) {
  if (bits == value.bits)
    return value;
  bool mayOverflow = isSigned || bits < value.bits;
  if (isSigned)
    value = spreadSign(value);
  if (value.isWide() && bits <= 32)
    value = make(WarpOp::Truncate, 32, value);
  else if (!value.isWide() && bits > 32)
    value = make(isSigned ? WarpOp::ExtendSigned : WarpOp::Extend, 64, value);
  value.bits = bits;
  return mayOverflow ? trim(value, bits) : value;
}

WarpValue WarpArithmetic::divide(const Instruction &division, WarpValue a,
                                 WarpValue b) {
  unsigned opcode = division.getOpcode();
  bool isSigned = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  int bits = a.bits;
  if (isSigned) {
    a = spreadSign(a);
    b = spreadSign(b);
  }
  WarpValue quotient;
  const APInt *divisor = nullptr;
  if (!PatternMatch::match(division.getOperand(1),
                           PatternMatch::m_Power2(divisor)) ||
      divisor->isNegative()) {
    quotient = apply(isSigned ? WarpOp::DivideSigned : WarpOp::Divide, {a, b});
  } else if (WarpValue shift = constantLike(a, divisor->logBase2()); isSigned) {
    WarpValue sign =
        apply(WarpOp::ShiftRightSigned, {a, constantLike(a, a.bits - 1)});
    WarpValue bias = apply(
        WarpOp::And, {sign, constantLike(a, divisor->getZExtValue() - 1)});
    quotient =
        apply(WarpOp::ShiftRightSigned, {apply(WarpOp::Add, {a, bias}), shift});
  } else if (opcode == Instruction::URem) {
    return apply(WarpOp::And,
                 {a, constantLike(a, divisor->getZExtValue() - 1)});
  } else {
    return apply(WarpOp::ShiftRight, {a, shift});
  }
  return trim(opcode == Instruction::UDiv || opcode == Instruction::SDiv
                  ? quotient
                  : apply(WarpOp::Subtract,
                          {a, apply(WarpOp::Multiply, {quotient, b})}),
              bits);
}

WarpValues WarpArithmetic::computeBinary(const Instruction &instruction,
                                         WarpValue a, WarpValue b) {
  auto exact = [&](WarpOp op) { return WarpValues{apply(op, {a, b})}; };
  auto wrapped = [&](WarpOp op, WarpValue left) {
    return WarpValues{trim(apply(op, {left, b}), a.bits)};
  };
  switch (instruction.getOpcode()) {
  case Instruction::Add:
    return wrapped(WarpOp::Add, a);
  case Instruction::Sub:
    return wrapped(WarpOp::Subtract, a);
  case Instruction::Mul:
    // Most CPUs lack a quick product of 64 bits, which every address needs.
    if (const APInt *factor = nullptr; PatternMatch::match(
            instruction.getOperand(1), PatternMatch::m_Power2(factor))) {
      b = constantLike(a, factor->logBase2());
      return wrapped(WarpOp::ShiftLeft, a);
    }
    return wrapped(WarpOp::Multiply, a);
  case Instruction::Shl:
    return wrapped(WarpOp::ShiftLeft, a);
  case Instruction::AShr:
    return wrapped(WarpOp::ShiftRightSigned, spreadSign(a));
  case Instruction::LShr:
    return exact(WarpOp::ShiftRight);
  case Instruction::And:
    return exact(WarpOp::And);
  case Instruction::Or:
    return exact(WarpOp::Or);
  case Instruction::Xor:
    return exact(WarpOp::Xor);
  case Instruction::FAdd:
    return exact(WarpOp::FloatAdd);
  case Instruction::FSub:
    return exact(WarpOp::FloatSubtract);
  case Instruction::FMul:
    return exact(WarpOp::FloatMultiply);
  case Instruction::FDiv:
    return exact(WarpOp::FloatDivide);
  case Instruction::FRem:
    return exact(WarpOp::Remainder);
  default:
    return {divide(instruction, a, b)};
  }
}

WarpValue WarpArithmetic::compare(CmpInst::Predicate predicate, WarpValue a,
                                  WarpValue b) {
  auto test = [&](WarpOp op) { return make(forWidthOf(op, a), 1, {a, b}); };
  if (CmpInst::isSigned(predicate)) {
    a = spreadSign(a);
    b = spreadSign(b);
  }
  switch (predicate) {
  case CmpInst::ICMP_EQ:
    return test(WarpOp::Equal);
  case CmpInst::ICMP_NE:
    return test(WarpOp::NotEqual);
  case CmpInst::ICMP_ULT:
    return test(WarpOp::Less);
  case CmpInst::ICMP_ULE:
    return test(WarpOp::AtMost);
  case CmpInst::ICMP_SLT:
    return test(WarpOp::LessSigned);
  case CmpInst::ICMP_SLE:
    return test(WarpOp::AtMostSigned);
  case CmpInst::FCMP_FALSE:
    return code.getConstant(0, 1);
  case CmpInst::FCMP_OEQ:
    return test(WarpOp::FloatEqual);
  case CmpInst::FCMP_ONE:
    return test(WarpOp::FloatDifferent);
  case CmpInst::FCMP_OLT:
    return test(WarpOp::FloatLess);
  case CmpInst::FCMP_OLE:
    return test(WarpOp::FloatAtMost);
  case CmpInst::FCMP_ORD:
    return test(WarpOp::FloatOrdered);
  default:
    if (CmpInst::isIntPredicate(predicate) || CmpInst::isOrdered(predicate))
      return compare(CmpInst::getSwappedPredicate(predicate), b, a);
    return apply(WarpOp::Xor,
                 {compare(CmpInst::getInversePredicate(predicate), a, b),
                  code.getConstant(1, 1)});
  }
}

/// Takes the classes that `math.isnan` and `math.isfinite` ask for.
WarpValue WarpArithmetic::classify(WarpValue value, unsigned classes) {
  if (classes == fcNan)
    return compare(CmpInst::FCMP_UNO, value, value);
  APFloat infinity = APFloat::getInf(value.isWide() ? APFloat::IEEEdouble()
                                                    : APFloat::IEEEsingle());
  return compare(CmpInst::FCMP_OLT, apply(WarpOp::Abs, value),
                 constantLike(value, infinity.bitcastToAPInt().getZExtValue()));
}

/// Only the upper half of a product is computed in more than 64 bits. The bits
/// above the type's are never used, and so may hold anything.
WarpValues WarpArithmetic::computeLong(const Instruction &instruction,
                                       ArrayRef<WarpValues> inputs) {
  const WarpValues &a = inputs.front(), &b = inputs.back();
  WarpValue zero = code.getConstant(0, 64);
  switch (instruction.getOpcode()) {
  case Instruction::ZExt:
    return {resize(a[0], 64, /*isSigned=*/false), zero};
  case Instruction::SExt: {
    WarpValue low = resize(a[0], 64, /*isSigned=*/true);
    return {low, apply(WarpOp::ShiftRightSigned, {low, constantLike(low, 63)})};
  }
  case Instruction::Mul: {
    WarpValue crossed =
        apply(WarpOp::Add, {apply(WarpOp::Multiply, {a[0], b[1]}),
                            apply(WarpOp::Multiply, {a[1], b[0]})});
    return {apply(WarpOp::Multiply, {a[0], b[0]}),
            apply(WarpOp::Add,
                  {make(WarpOp::MultiplyHigh, 64, {a[0], b[0]}), crossed})};
  }
  case Instruction::LShr:
    if (const auto *amount = dyn_cast<ConstantInt>(instruction.getOperand(1));
        amount && amount->getLimitedValue() - 1 < 64) {
      uint64_t shift = amount->getZExtValue();
      WarpValue high =
          apply(WarpOp::ShiftLeft, {a[1], constantLike(zero, 64 - shift)});
      return {shift == 64 ? high
                          : apply(WarpOp::Or, {high, apply(WarpOp::ShiftRight,
                                                           {a[0], b[0]})}),
              zero};
    }
    [[fallthrough]];
  default:
    return {};
  }
}

WarpValues WarpArithmetic::convert(const CastInst &cast, WarpValue value) {
  Type *from = cast.getSrcTy(), *to = cast.getDestTy();
  auto bits = static_cast<int>(cast.getDataLayout().getTypeSizeInBits(to));
  auto isUsual = [](Type *type) {
    return type->isFloatTy() || type->isDoubleTy();
  };
  bool isSigned = isa<SExtInst, SIToFPInst, FPToSIInst>(cast);
  if (isa<FPExtInst>(cast) && from->isHalfTy() && to->isFloatTy())
    return {make(WarpOp::FloatFromHalf, bits, value)};
  if (isa<FPTruncInst>(cast) && from->isFloatTy() && to->isHalfTy())
    return {make(WarpOp::HalfFromFloat, bits, value)};
  if (isa<FPExtInst, FPTruncInst>(cast) && isUsual(from) && isUsual(to))
    return {make(bits == 64 ? WarpOp::DoubleFromFloat : WarpOp::FloatFromDouble,
                 bits, value)};
  if (isa<SIToFPInst, UIToFPInst>(cast) && isUsual(to)) {
    static constexpr std::array ops = {
        WarpOp::FloatFromUnsigned, WarpOp::FloatFromSigned,
        WarpOp::DoubleFromUnsigned, WarpOp::DoubleFromSigned};
    return {make(forWidthOf(ops[(2 * to->isDoubleTy()) + isSigned], value),
                 bits, isSigned ? spreadSign(value) : value)};
  }
  if (isa<FPToSIInst, FPToUIInst>(cast) && isUsual(from)) {
    static constexpr std::array ops = {
        WarpOp::UnsignedFromFloat, WarpOp::SignedFromFloat,
        WarpOp::UnsignedFromDouble, WarpOp::SignedFromDouble};
    WarpValue result = code.makeValue(bits);
    assign(result, ops[(2 * from->isDoubleTy()) + isSigned], value);
    return {trim(result, bits)};
  }
  if (isa<BitCastInst>(cast) || (from->isIntOrPtrTy() && to->isIntOrPtrTy()))
    return {resize(value, bits, isSigned)};
  return {};
}

static std::optional<WarpOp> findMathOp(const Function &callee) {
  StringRef name = callee.getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (callee.getReturnType()->isFloatTy())
    name.consume_back("f");
  return StringSwitch<std::optional<WarpOp>>(name)
#define MGPU_MATH(op, spelling, ...) .Case(spelling, WarpOp::op)
#include "mgpu/Runtime/WarpOps.def"
      .Default(std::nullopt);
}

WarpValues WarpArithmetic::call(const CallInst &call,
                                ArrayRef<WarpValue> inputs) {
  WarpValue a = inputs.front(), b = inputs.back();
  auto onSigned = [&](WarpOp op, WarpValue other) {
    return WarpValues{trim(apply(op, {spreadSign(a), other}), a.bits)};
  };
  switch (call.getIntrinsicID()) {
  case Intrinsic::umin:
    return {apply(WarpOp::Min, inputs)};
  case Intrinsic::umax:
    return {apply(WarpOp::Max, inputs)};
  case Intrinsic::smin:
    return onSigned(WarpOp::MinSigned, spreadSign(b));
  case Intrinsic::smax:
    return onSigned(WarpOp::MaxSigned, spreadSign(b));
  case Intrinsic::abs:
    return onSigned(
        WarpOp::MaxSigned,
        apply(WarpOp::Subtract, {constantLike(a, 0), spreadSign(a)}));
  case Intrinsic::ctpop:
    return {apply(WarpOp::CountOnes, a)};
  case Intrinsic::ctlz:
    return {apply(
        WarpOp::Subtract,
        {apply(WarpOp::CountLeadingZeros, a),
         code.getConstant(getRegisterBits(a) - a.bits, getRegisterBits(a))})};
  case Intrinsic::cttz:
    return {apply(WarpOp::Min, {apply(WarpOp::CountTrailingZeros, a),
                                constantLike(a, a.bits)})};
  case Intrinsic::uadd_with_overflow: {
    WarpValue sum = trim(apply(WarpOp::Add, inputs), a.bits);
    return {sum, compare(CmpInst::ICMP_ULT, sum, a)};
  }
  case Intrinsic::sincos:
    return {apply(WarpOp::Sin, a), apply(WarpOp::Cos, a)};
  case Intrinsic::is_fpclass:
    if (uint64_t classes =
            cast<ConstantInt>(call.getArgOperand(1))->getZExtValue();
        classes == fcNan || classes == fcFinite)
      return {classify(a, classes)};
    return {};
  default:
    std::optional<WarpOp> op = findMathOp(*call.getCalledFunction());
    return op ? WarpValues{apply(*op, inputs)} : WarpValues();
  }
}

WarpValues WarpArithmetic::compute(const Instruction &instruction,
                                   ArrayRef<WarpValues> inputs) {
  if (inputs.empty())
    return {};
  if (isa<SelectInst>(instruction))
    return map_to_vector<2>(zip(inputs[1], inputs[2]), [&](auto sides) {
      return apply(WarpOp::Select,
                   {std::get<0>(sides), std::get<1>(sides), inputs[0][0]});
    });
  if (instruction.getType()->getScalarSizeInBits() > 64)
    return computeLong(instruction, inputs);
  SmallVector<WarpValue> scalars;
  for (const WarpValues &input : inputs)
    scalars.push_back(input.front());
  WarpValue a = scalars.front(), b = scalars.back();
  if (const auto *cast = dyn_cast<CastInst>(&instruction))
    return convert(*cast, a);
  if (const auto *callee = dyn_cast<CallInst>(&instruction))
    return call(*callee, scalars);
  if (const auto *comparison = dyn_cast<CmpInst>(&instruction))
    return {compare(comparison->getPredicate(), a, b)};
  if (instruction.getOpcode() == Instruction::FNeg)
    return {apply(WarpOp::Xor, {a, constantLike(a, 1ULL << (a.bits - 1))})};
  return instruction.isBinaryOp() ? computeBinary(instruction, a, b)
                                  : WarpValues();
}
