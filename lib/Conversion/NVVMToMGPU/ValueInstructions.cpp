//===- ValueInstructions.cpp - Conversions, arithmetic and registers ------===//

#include "NVVMToMGPU/Patterns.h"
#include "mgpu/Ptx/Opcode.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static StringRef spellNarrowFloat(Type type) {
  return TypeSwitch<Type, StringRef>(type)
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Case([](Float8E8M0FNUType) { return "ue8m0"; })
      .Case([](Float6E2M3FNType) { return "e2m3"; })
      .Case([](Float6E3M2FNType) { return "e3m2"; })
      .Case([](Float4E2M1FNType) { return "e2m1"; })
      .Default([](Type) { return "unknown_type"; });
}

/// An op that lacks an attribute has only one form in PTX.
template <typename Op>
static Words emitConversion(Op op, OpEmitter &emit, const Twine &to,
                            const Twine &from, bool saturates,
                            OpcodePart rounding = "rn") {
  bool hasRelu = false;
  if constexpr (requires { op.getRnd(); })
    rounding = op.getRnd();
  if constexpr (requires { op.getSat(); })
    saturates = op.getSat() == NVVM::SaturationMode::SATFINITE;
  if constexpr (requires { op.getRelu(); })
    hasRelu = op.getRelu();
  return emit({"cvt", std::move(rounding), when(saturates, "satfinite"),
               when(hasRelu, "relu"), to, from},
              {op->getOperands()});
}

static void addConversions(PtxPatterns &patterns) {
  using namespace NVVM;
  auto toWide = [](const char *to) {
    return [to](auto op, OpEmitter &emit) {
      return emitConversion(op, emit, to, "f32", false);
    };
  };
  patterns.add<ConvertFloatToTF32Op>(toWide("tf32"));
  patterns.add<ConvertF32x2ToF16x2Op>(toWide("f16x2"));
  patterns.add<ConvertF32x2ToBF16x2Op>(toWide("bf16x2"));

  auto toNarrow = [](const char *from) {
    return [from](auto op, OpEmitter &emit) {
      return emitConversion(op, emit, spellNarrowFloat(op.getDstTy()) + "x2",
                            from, true);
    };
  };
  patterns
      .add<ConvertF32x2ToF4x2Op, ConvertF32x2ToF6x2Op, ConvertF32x2ToF8x2Op>(
          toNarrow("f32"));
  patterns.add<ConvertF16x2ToF8x2Op>(toNarrow("f16x2"));
  patterns.add<ConvertBF16x2ToF8x2Op>(toNarrow("bf16x2"));
  patterns.add<ConvertF32x4ToF4x4Op, ConvertF32x4ToF6x4Op,
               ConvertF32x4ToF8x4Op>([](auto op, OpEmitter &emit) {
    return emitConversion(op, emit, spellNarrowFloat(op.getDstTy()) + "x4",
                          "f32", true, "rs");
  });

  auto fromNarrow = [](const char *to) {
    return [to](auto op, OpEmitter &emit) {
      return emitConversion(op, emit, to,
                            spellNarrowFloat(op.getSrcType()) + "x2", false);
    };
  };
  patterns
      .add<ConvertF4x2ToF16x2Op, ConvertF6x2ToF16x2Op, ConvertF8x2ToF16x2Op>(
          fromNarrow("f16x2"));
  patterns.add<ConvertF8x2ToBF16x2Op>(fromNarrow("bf16x2"));
}

static const char *spellSign(NVVM::DotAccumulateType type) {
  return type == NVVM::DotAccumulateType::SIGNED ? "s32" : "u32";
}

void mgpu::addValueInstructions(PtxPatterns &patterns) {
  using namespace NVVM;
  addConversions(patterns);
  patterns.addPlain<RcpApproxFtzF32Op>("rcp.approx.ftz.f32");
  patterns.add<PermuteOp>([](auto op, OpEmitter &emit) {
    Value high = op.getHi() ? op.getHi() : emit.getInteger(0);
    return emit(
        {"prmt.b32", when(op.getMode() != PermuteMode::DEFAULT, op.getMode())},
        {op.getLo(), high, op.getSelector()});
  });
  patterns.add<DotAccumulate4WayOp>([](auto op, OpEmitter &emit) {
    return emit({"dp4a", spellSign(op.getAType()), spellSign(op.getBType())},
                {op->getOperands()});
  });
  patterns.add<DotAccumulate2WayOp>([](auto op, OpEmitter &emit) {
    return emit({"dp2a", op.getBHi() ? "hi" : "lo", spellSign(op.getAType()),
                 spellSign(op.getBType())},
                {op->getOperands()});
  });
}

PtxPatterns::Pattern mgpu::findSpecialRegister(StringRef name) {
  if (!name.consume_front("read.ptx.sreg."))
    return nullptr;
  if (name == "warpsize")
    return [](Operation *, OpEmitter &emit) {
      return Words(emit.results.size(), emit.getInteger(ptx::warpSize));
    };
  // Only a coordinate follows a dot in PTX.
  StringRef coordinate =
      name.size() > 2 && name.take_back(2)[0] == '.' ? name.take_back(2) : "";
  std::string stem = name.drop_back(coordinate.size()).str();
  llvm::replace(stem, '.', '_');
  return [opcode = ("%" + stem + coordinate).str()](Operation *op,
                                                    OpEmitter &emit) {
    return emit({opcode}, {op->getOperands()});
  };
}
