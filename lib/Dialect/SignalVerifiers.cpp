//===- SignalVerifiers.cpp - Atomics, semaphores and meshes ---------------===//

#include "Verifiers.h"

using namespace mlir;
using namespace mgpu;
using enum MemoryOrder;

template <typename OpT>
static LogicalResult verifyOrder(OpT op, ArrayRef<MemoryOrder> allowed) {
  if (llvm::is_contained(allowed, op.getOrder()))
    return success();
  InFlightDiagnostic error = op.emitOpError("takes one of the orders ");
  llvm::interleaveComma(llvm::map_range(allowed, stringifyMemoryOrder), error);
  return error << ", found " << stringifyMemoryOrder(op.getOrder());
}

template <typename OpT>
static LogicalResult verifyElement(OpT op, Type value) {
  return verifyAccess(op, op.getTarget().getType(), op.getIndices(), value);
}

template <typename OpT>
static LogicalResult verifyAtomic(OpT op, Type value,
                                  ArrayRef<MemoryOrder> allowed) {
  return failure(failed(verifyOrder(op, allowed)) ||
                 failed(verifyElement(op, value)));
}

LogicalResult AtomicLoadOp::verify() {
  return verifyAtomic(*this, getType(), {Relaxed, Acquire});
}

LogicalResult AtomicStoreOp::verify() {
  return verifyAtomic(*this, getValue().getType(), {Relaxed, Release});
}

LogicalResult AtomicRmwOp::verify() {
  return verifyAtomic(*this, getType(), {Relaxed, Acquire, Release, AcqRel});
}

LogicalResult AtomicExchangeOp::verify() {
  return verifyAtomic(*this, getType(), {Relaxed, Acquire, Release, AcqRel});
}

LogicalResult FenceOp::verify() {
  return verifyOrder(*this, {Acquire, Release, AcqRel, Sc});
}

LogicalResult SemaphoreSignalOp::verify() {
  return verifyElement(*this, getAmount().getType());
}

LogicalResult SemaphoreWaitOp::verify() {
  return verifyElement(*this, getAmount().getType());
}

template <typename OpT>
static LogicalResult verifyPart(OpT op) {
  ShapedType whole = op.getSource().getType();
  ShapedType part = op.getType();
  if (part.getRank() >= whole.getRank() ||
      part.getShape() != whole.getShape().take_back(part.getRank()) ||
      part.getElementType() != whole.getElementType())
    return op.emitOpError("result must be the source without one or more "
                          "leading dimensions");
  return success();
}

LogicalResult ShardOp::verify() {
  if (failed(verifyPart(*this)))
    return failure();
  int64_t meshRank = getSource().getType().getRank() - getType().getRank();
  if (!getIndices().empty() && std::ssize(getIndices()) != meshRank)
    return emitOpError("takes no indices or ")
           << meshRank << ", found " << getIndices().size();
  return success();
}

LogicalResult MultimemOp::verify() { return verifyPart(*this); }

LogicalResult LoadReduceOp::verify() {
  return verifyAccess(*this, getSource().getType(), getIndices(), getType());
}
