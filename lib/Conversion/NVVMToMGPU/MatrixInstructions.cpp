//===- MatrixInstructions.cpp - Matrices in a warp's registers ------------===//

#include "NVVMToMGPU/Patterns.h"

using namespace mlir;
using namespace mgpu;

template <typename Shape>
static std::string spellShape(Shape shape) {
  return ("m" + Twine(shape.getM()) + "n" + Twine(shape.getN()) + "k" +
          Twine(shape.getK()))
      .str();
}

template <typename Op>
static Words emitMatrixMove(Op op, OpEmitter &emit, size_t count) {
  NVVM::LdStMatrixShapeAttr shape = op.getShape();
  return emit({op->getName().stripDialect(), "sync.aligned",
               "m" + Twine(shape.getM()) + "n" + Twine(shape.getN()),
               "x" + Twine(count),
               when(op.getLayout() == NVVM::MMALayout::col, "trans"), "shared",
               op.getEltType()},
              {op->getOperands()});
}

/// Gives an unknown type a name that the runtime will refuse.
static OpcodePart spellMmaType(std::optional<NVVM::MMATypes> given,
                               TypeRange registers, bool isAccumulator) {
  if (!given && !registers.empty())
    given = NVVM::MmaOp::inferOperandMMAType(registers.front(), isAccumulator);
  return given ? OpcodePart(*given) : "unknown_type";
}

/// Returns the types of D, A, B and C.
template <typename Op>
static std::string spellMmaTypes(Op op) {
  return spellMmaType({}, op->getResultTypes(), true).text + "." +
         spellMmaType(op.getMultiplicandAPtxType(), op.getOperandA().getTypes(),
                      false)
             .text +
         "." +
         spellMmaType(op.getMultiplicandBPtxType(), op.getOperandB().getTypes(),
                      false)
             .text +
         "." + spellMmaType({}, op.getOperandC().getTypes(), true).text;
}

static OpcodePart spellOverflow(std::optional<NVVM::MMAIntOverflow> overflow) {
  return when(overflow == NVVM::MMAIntOverflow::satfinite, "satfinite");
}

template <typename Op>
static Words emitScaledMma(Op op, OpEmitter &emit, const char *name) {
  return emit(
      {name, "sync.aligned", spellShape(op.getShape()), "row.col",
       "kind::" + stringifyEnum(op.getKind()), "block_scale",
       "scale_vec::" + stringifyEnum(op.getScaleVecSize()).take_back() + "X",
       spellMmaTypes(op), op.getBlockScaleFormat()},
      {op->getOperands()});
}

static void addMmas(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<MmaOp>([](MmaOp op, OpEmitter &emit) {
    return emit({"mma.sync.aligned", spellShape(op.getShape()), op.getLayoutA(),
                 op.getLayoutB(), spellOverflow(op.getIntOverflowBehavior()),
                 spellMmaTypes(op),
                 when(op.getB1Op() == MMAB1Op::xor_popc, "xor.popc"),
                 when(op.getB1Op() == MMAB1Op::and_popc, "and.popc")},
                {op->getOperands()});
  });
  patterns.add<MmaSpOp>([](MmaSpOp op, OpEmitter &emit) {
    return emit(
        {op.getOrderedMetadata() ? "mma.sp::ordered_metadata" : "mma.sp",
         "sync.aligned", spellShape(op.getShape()), "row.col",
         when(op.getKind().has_value(), "kind::f8f6f4"),
         spellOverflow(op.getIntOverflowBehavior()), spellMmaTypes(op)},
        {op->getOperands()});
  });
  patterns.add<MmaBlockScaleOp>(
      [](auto op, OpEmitter &emit) { return emitScaledMma(op, emit, "mma"); });
  patterns.add<MmaSpBlockScaleOp>([](auto op, OpEmitter &emit) {
    return emitScaledMma(op, emit, "mma.sp::ordered_metadata");
  });
}

static void addWmmas(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<WMMALoadOp>([](auto op, OpEmitter &emit) {
    return emit({"wmma.load", op.getFrag(), "sync.aligned", op.getLayout(),
                 spellShape(op), getStateSpace(op.getPtr()), op.getEltype()},
                {op->getOperands()});
  });
  patterns.add<WMMAStoreOp>([](auto op, OpEmitter &emit) {
    return emit({"wmma.store.d.sync.aligned", op.getLayout(), spellShape(op),
                 getStateSpace(op.getPtr()), op.getEltype()},
                {op->getOperands()});
  });
  // The op's `eltypeB` is the type of the accumulator.
  patterns.add<WMMAMmaOp>([](auto op, OpEmitter &emit) {
    OpcodePart input = when(op.getEltypeA() != MMATypes::f16, op.getEltypeA());
    return emit({"wmma.mma.sync.aligned", op.getLayoutA(), op.getLayoutB(),
                 spellShape(op), op.getEltypeB(), input, input,
                 op.getEltypeB()},
                {op->getOperands()});
  });
}

static Words emitWgmma(NVVM::WgmmaMmaAsyncOp op, OpEmitter &emit) {
  using namespace NVVM;
  SmallVector<PtxInput> inputs = {
      op->getOperands(),
      emit.getInteger(op.getScaleD() == WGMMAScaleOut::one, 1)};
  if (op.getTypeD() != WGMMATypes::s32)
    inputs.append({op.getScaleA() == WGMMAScaleIn::neg ? -1 : 1,
                   op.getScaleB() == WGMMAScaleIn::neg ? -1 : 1});
  // An operand is transposed unless K varies fastest in it.
  if (op.getTypeA() == WGMMATypes::f16 || op.getTypeA() == WGMMATypes::bf16)
    inputs.append(
        {op.getLayoutA() == MMALayout::col, op.getLayoutB() == MMALayout::row});
  return emit({"wgmma.mma_async.sync.aligned", spellShape(op.getShape()),
               spellOverflow(op.getSatfinite()), op.getTypeD(), op.getTypeA(),
               op.getTypeB(),
               when(op.getTypeA() == WGMMATypes::b1, "and.popc")},
              inputs);
}

void mgpu::addMatrixInstructions(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<LdMatrixOp>([](auto op, OpEmitter &emit) {
    return emitMatrixMove(op, emit, op.getNum());
  });
  patterns.add<StMatrixOp>([](auto op, OpEmitter &emit) {
    return emitMatrixMove(op, emit, op.getSources().size());
  });
  addMmas(patterns);
  addWmmas(patterns);
  patterns.addPlain<WgmmaFenceAlignedOp>("wgmma.fence.sync.aligned");
  patterns.addPlain<WgmmaGroupSyncAlignedOp>("wgmma.commit_group.sync.aligned");
  patterns.add<WgmmaWaitGroupSyncOp>([](auto op, OpEmitter &emit) {
    return emit({"wgmma.wait_group.sync.aligned"}, {op.getGroup()});
  });
  patterns.add<WgmmaMmaAsyncOp>(emitWgmma);
}
