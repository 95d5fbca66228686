//===- Tcgen05Instructions.cpp - Tensor memory and its MMAs ---------------===//

#include "NVVMToMGPU/Patterns.h"

using namespace mlir;
using namespace mgpu;

template <typename Op>
static StringRef spellTmemShape(Op op) {
  return stringifyEnum(op.getShape()).split('_').second;
}

template <typename Op>
static std::string spellRepeats(Op op, Type registers) {
  using enum NVVM::Tcgen05LdStShape;
  size_t each = op.getShape() == SHAPE_16X256B   ? 4
                : op.getShape() == SHAPE_16X128B ? 2
                                                 : 1;
  return "x" + std::to_string(getWordTypes(registers)->size() / each);
}

static void addTmemAccesses(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<NVVM::Tcgen05LdOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.ld.sync.aligned", spellTmemShape(op),
                 spellRepeats(op, op.getType()),
                 when(op.getPack(), "pack::16b"), "b32"},
                {op->getOperands()});
  });
  patterns.add<NVVM::Tcgen05StOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.st.sync.aligned", spellTmemShape(op),
                 spellRepeats(op, op.getVal().getType()),
                 when(op.getUnpack(), "unpack::16b"), "b32"},
                {op.getTmemAddr(), op.getOffset(), op.getVal()});
  });
  patterns.add<NVVM::Tcgen05CpOp>([](NVVM::Tcgen05CpOp op, OpEmitter &emit) {
    auto [warps, pairs] = stringifyEnum(op.getMulticast()).split('_');
    std::optional<Tcgen05CpSrcFormat> format = op.getSrcFormat();
    return emit({"tcgen05.cp", spellGroup(op.getGroup()), spellTmemShape(op),
                 when(op.getMulticast() != Tcgen05CpMulticast::NONE,
                      warps + (pairs.empty() ? "" : "::") + pairs),
                 format ? ("b8x16." + stringifyEnum(*format)).str() : ""},
                {op->getOperands()});
  });
  patterns.add<NVVM::Tcgen05ShiftOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.shift", spellGroup(op.getGroup()), "down"},
                {op->getOperands()});
  });
}

/// Only the sparse ops have this operand.
template <typename Op>
static Value getMetadata(Op op) {
  if constexpr (requires { op.getSparseMetadata(); })
    return op.getSparseMetadata();
  return nullptr;
}

template <typename Op>
static OpcodePart spellCollector(Op op, StringRef buffer) {
  return when(op.getCollectorOp() != NVVM::Tcgen05MMACollectorOp::DISCARD,
              "collector::" + buffer +
                  "::" + stringifyEnum(op.getCollectorOp()));
}

static void addTmemMmas(PtxPatterns &patterns) {
  using namespace NVVM;
  patterns.add<Tcgen05MMAOp, Tcgen05MMASparseOp>([](auto op, OpEmitter &emit) {
    return emit({op->getName().stripDialect(), spellGroup(op.getCtaGroup()),
                 "kind::" + stringifyEnum(op.getKind()),
                 when(op.getAShift(), "ashift"), spellCollector(op, "a")},
                {op.getMatrixD(), op.getMatrixA(), op.getMatrixB(),
                 getMetadata(op), op.getIdesc(), op.getDisableOutputLane(),
                 op.getEnableInputD(), op.getScaleInputD()});
  });
  patterns.add<Tcgen05MMABlockScaleOp, Tcgen05MMASparseBlockScaleOp>(
      [](auto op, OpEmitter &emit) {
        return emit({"tcgen05.mma", when(getMetadata(op), "sp"),
                     spellGroup(op.getCtaGroup()),
                     "kind::" + stringifyEnum(op.getKind()), "block_scale",
                     when(op.getBlockScale() != Tcgen05MMABlockScale::DEFAULT,
                          op.getBlockScale()),
                     spellCollector(op, "a")},
                    {op.getMatrixD(), op.getMatrixA(), op.getMatrixB(),
                     getMetadata(op), op.getIdesc(), op.getScaleA(),
                     op.getScaleB(), op.getEnableInputD()});
      });
  patterns.add<Tcgen05MMAWsOp, Tcgen05MMAWsSparseOp>([](auto op,
                                                        OpEmitter &emit) {
    return emit({op->getName().stripDialect(), "cta_group::1",
                 "kind::" + stringifyEnum(op.getKind()),
                 spellCollector(op, stringifyEnum(op.getCollectorBBuffer()))},
                {op.getMatrixD(), op.getMatrixA(), op.getMatrixB(),
                 getMetadata(op), op.getIdesc(), op.getEnableInputD(),
                 op.getZeroColMask()});
  });
}

static Words emitSmemDescriptor(NVVM::Tcgen05MmaSmemDescOp op,
                                OpEmitter &emit) {
  constexpr int versionBit = 46;
  const struct {
    Value value;
    unsigned start, bits;
  } fields[] = {
      {op.getStartAddr(), 0, 14},        {op.getLeadingDimOffset(), 16, 14},
      {op.getStrideDimOffset(), 32, 14}, {op.getBaseOffset(), 49, 3},
      {op.getLeadingDimMode(), 52, 1},   {op.getSwizzleMode(), 61, 3}};
  Value descriptor = emit.getInteger(uint64_t{1} << versionBit, 64);
  for (auto [value, start, bits] : fields) {
    Value mask = emit.getInteger(llvm::maxUIntN(bits), 64);
    Value field = arith::AndIOp::create(emit, emit.convert(value, 64), mask);
    field = arith::ShLIOp::create(emit, field, emit.getInteger(start, 64));
    descriptor = arith::OrIOp::create(emit, descriptor, field);
  }
  return {descriptor};
}

void mgpu::addTcgen05Instructions(PtxPatterns &patterns) {
  using namespace NVVM;
  addTmemAccesses(patterns);
  addTmemMmas(patterns);
  patterns.add<Tcgen05MmaSmemDescOp>(emitSmemDescriptor);
  patterns.add<NVVM::Tcgen05AllocOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.alloc", spellGroup(op.getGroup()), "sync.aligned",
                 getStateSpace(op.getAddr()), "b32"},
                {op->getOperands()});
  });
  patterns.add<NVVM::Tcgen05DeallocOp>([](auto op, OpEmitter &emit) {
    return emit(
        {"tcgen05.dealloc", spellGroup(op.getGroup()), "sync.aligned.b32"},
        {op->getOperands()});
  });
  patterns.add<Tcgen05RelinquishAllocPermitOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.relinquish_alloc_permit", spellGroup(op.getGroup()),
                 "sync.aligned"});
  });
  patterns.add<NVVM::Tcgen05FenceOp>([](auto op, OpEmitter &emit) {
    return emit(
        {"tcgen05.fence::" + stringifyEnum(op.getKind()) + "_thread_sync"});
  });
  patterns.add<NVVM::Tcgen05WaitOp>([](auto op, OpEmitter &emit) {
    bool isLoad = op.getKind() == NVVM::Tcgen05WaitKind::LOAD;
    return emit({"tcgen05", isLoad ? "wait::ld" : "wait::st", "sync.aligned"});
  });
  patterns.add<NVVM::Tcgen05CommitOp>([](auto op, OpEmitter &emit) {
    return emit({"tcgen05.commit", spellGroup(op.getGroup()),
                 "mbarrier::arrive::one",
                 when(!getStateSpace(op.getAddr()).empty(), "shared::cluster"),
                 when(op.getMulticastMask(), "multicast::cluster"), "b64"},
                {op->getOperands()});
  });
}
