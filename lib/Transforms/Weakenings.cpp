//===- Weakenings.cpp - Changes to counts, orders and scopes --------------===//

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;
using namespace mgpu;
using Kind = Mutation::Kind;

/// The least by which the size of a bulk copy can differ.
static constexpr int64_t byteStep = 16;
static constexpr int64_t warpThreads = 32;

template <typename OpT, typename Change>
static Edit editIf(bool applies, OpT op, Change change) {
  return applies ? Edit([=] { change(op); }) : nullptr;
}

static Value createConstant(Operation *user, Type type, int64_t value) {
  OpBuilder b(user);
  return arith::ConstantOp::create(b, user->getLoc(),
                                   b.getIntegerAttr(type, value));
}

template <typename ArithOp>
static void combine(OpOperand &operand, int64_t constant) {
  Operation *user = operand.getOwner();
  Value right = createConstant(user, operand.get().getType(), constant);
  OpBuilder b(user);
  operand.set(ArithOp::create(b, user->getLoc(), operand.get(), right));
}

/// A constant is not lowered to zero: that would delete the op, or be refused.
static Edit add(OpOperand &operand, int64_t step) {
  std::optional<int64_t> known = getConstantIntValue(operand.get());
  if (step == 0 || (step < 0 && known && *known <= -step))
    return nullptr;
  return [&operand, step] { combine<arith::AddIOp>(operand, step); };
}

/// An optional operand that is left out counts as `implied`.
static Edit add(Operation *op, MutableOperandRange operand, int64_t implied,
                int64_t step) {
  if (!operand.empty())
    return add(operand[0], step);
  if (step == 0 || implied <= 0 || implied + step <= 0)
    return nullptr;
  return [=]() mutable {
    Type index = IndexType::get(op->getContext());
    operand.assign(createConstant(op, index, implied + step));
  };
}

static int64_t getCountStep(Kind kind) {
  return (kind == Kind::CountUp) - (kind == Kind::CountDown);
}

static int64_t getByteStep(Kind kind) {
  return byteStep * ((kind == Kind::BytesUp) - (kind == Kind::BytesDown));
}

static int64_t getThreadStep(Operation *op, Kind kind) {
  return getCountStep(kind) *
         (op->getParentOfType<WarpsOp>() ? warpThreads : warpgroupThreads);
}

static bool canRaise(int64_t count) {
  return count < std::numeric_limits<int64_t>::max();
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

template <typename OpT>
static Edit relax(OpT op) {
  return editIf(!op.getRelaxed(), op, [](OpT op) { op.setRelaxed(true); });
}

template <typename OpT>
static Edit narrowToBlock(OpT op) {
  return editIf(op.getScope() == Scope::Cluster, op,
                [](OpT op) { op.removeScopeAttr(); });
}

static Edit weaken(MBarrierAllocOp op, Kind kind) {
  int64_t arrivals = op.getArrivals().value_or(0), step = getCountStep(kind);
  return editIf(step != 0 && arrivals > 0 && canRaise(arrivals) &&
                    arrivals + step > 0,
                op, [=](auto op) { op.setArrivals(arrivals + step); });
}

static Edit weaken(MBarrierInitOp op, Kind kind) {
  return add(op.getArrivalsMutable(), getCountStep(kind));
}

static Edit weaken(MBarrierExpectTxOp op, Kind kind) {
  return add(op.getBytesMutable(), getByteStep(kind));
}

static Edit weaken(MBarrierArriveOp op, Kind kind) {
  if (kind == Kind::NoRelease)
    return relax(op);
  if (kind == Kind::NarrowScope)
    return narrowToBlock(op);
  if (int64_t step = getByteStep(kind))
    return add(op, op.getBytesMutable(), 0, step);
  return add(op, op.getCountMutable(), 1, getCountStep(kind));
}

template <typename OpT>
static void flipParity(OpT op) {
  if (op.getParity())
    combine<arith::XOrIOp>(op.getParityMutable()[0], 1);
  else if (op.getPhase())
    combine<arith::AddIOp>(op.getPhaseMutable()[0], -1);
  else // The parity is tracked. Fixing it at 1 flips it in the even phases.
    op.getParityMutable().assign(
        createConstant(op, IndexType::get(op.getContext()), 1));
}

template <typename OpT>
static Edit weakenPhaseWait(OpT op, Kind kind) {
  if (kind == Kind::NoAcquire)
    return relax(op);
  if (kind == Kind::NarrowScope)
    return narrowToBlock(op);
  return editIf(kind == Kind::FlipParity, op, flipParity<OpT>);
}

static Edit weaken(BarrierSyncOp op, Kind kind) {
  auto launch = op->getParentOfType<LaunchOp>();
  int64_t all = launch ? launch.getWarpgroups() * warpgroupThreads : 0;
  return add(op, op.getThreadsMutable(), all, getThreadStep(op, kind));
}

static Edit weaken(BarrierArriveOp op, Kind kind) {
  return add(op.getThreadsMutable(), getThreadStep(op, kind));
}

static Edit weaken(ClusterArriveOp op, Kind kind) {
  return kind == Kind::NoRelease ? relax(op) : nullptr;
}

//===----------------------------------------------------------------------===//
// Asynchronous work
//===----------------------------------------------------------------------===//

template <typename OpT>
static Edit weakenGroupWait(OpT op, Kind kind) {
  return editIf(kind == Kind::PendingUp && canRaise(op.getPending()), op,
                [](OpT op) { op.setPending(op.getPending() + 1); });
}

static Edit weaken(BulkWaitOp op, Kind kind) {
  if (kind == Kind::ReadOnly)
    return editIf(!op.getReadOnly(), op, [](auto op) { op.setReadOnly(true); });
  return weakenGroupWait(op, kind);
}

static Edit weaken(CpAsyncArriveOp op, Kind kind) {
  return editIf(kind == (op.getNoinc() ? Kind::CountDown : Kind::CountUp), op,
                [](auto op) { op.setNoinc(!op.getNoinc()); });
}

static Edit weaken(Tcgen05CommitOp op, Kind kind) {
  return editIf(kind == Kind::NarrowScope && op.getMulticast(), op,
                [](auto op) { op.getMulticastMutable().clear(); });
}

static Edit weaken(FenceProxyAsyncOp op, Kind kind) {
  if (kind != Kind::OnlySmem && kind != Kind::OnlyGmem)
    return nullptr;
  FenceSpace space =
      kind == Kind::OnlySmem ? FenceSpace::Smem : FenceSpace::Gmem;
  return editIf(op.getSpace() != space, op,
                [=](auto op) { op.setSpace(space); });
}

//===----------------------------------------------------------------------===//
// Atomics, fences and semaphores
//===----------------------------------------------------------------------===//

static std::optional<MemoryOrder> weakenOrder(MemoryOrder order, Kind kind) {
  using enum MemoryOrder;
  if (kind == Kind::NoSc && order == Sc)
    return AcqRel;
  if (kind == Kind::NoAcquire && (order == Acquire || order == AcqRel))
    return order == Acquire ? Relaxed : Release;
  if (kind == Kind::NoRelease && (order == Release || order == AcqRel))
    return order == Release ? Relaxed : Acquire;
  return std::nullopt;
}

template <typename OpT>
static Edit narrowByOne(OpT op) {
  return editIf(op.getScope() != MemoryScope::Block, op, [](OpT op) {
    op.setScope(*symbolizeMemoryScope(llvm::to_underlying(op.getScope()) - 1));
  });
}

template <typename OpT>
static Edit weakenOrdered(OpT op, Kind kind) {
  if (kind == Kind::NarrowScope)
    return narrowByOne(op);
  std::optional<MemoryOrder> order = weakenOrder(op.getOrder(), kind);
  // A fence cannot be relaxed, only deleted.
  bool isLegal = !isa<FenceOp>(op) || order != MemoryOrder::Relaxed;
  return editIf(order && isLegal, op, [=](OpT op) { op.setOrder(*order); });
}

template <typename OpT>
static Edit weakenSemaphore(OpT op, Kind kind) {
  if (kind == Kind::NarrowScope)
    return narrowByOne(op);
  return add(op.getAmountMutable(), getCountStep(kind));
}

static Edit weaken(SemaphoreWaitOp op, Kind kind) {
  if (kind == Kind::Keep)
    return editIf(!op.getKeep(), op, [](auto op) { op.setKeep(true); });
  return weakenSemaphore(op, kind);
}

Edit mgpu::findWeakening(Operation *op, Kind kind) {
  return llvm::TypeSwitch<Operation *, Edit>(op)
      .Case<MBarrierAllocOp, MBarrierInitOp, MBarrierExpectTxOp,
            MBarrierArriveOp, BarrierSyncOp, BarrierArriveOp, ClusterArriveOp,
            BulkWaitOp, CpAsyncArriveOp, Tcgen05CommitOp, FenceProxyAsyncOp,
            SemaphoreWaitOp>([&](auto op) { return weaken(op, kind); })
      .Case<MBarrierWaitOp, MBarrierTestOp>(
          [&](auto op) { return weakenPhaseWait(op, kind); })
      .Case<CpAsyncWaitOp, WgmmaWaitOp>(
          [&](auto op) { return weakenGroupWait(op, kind); })
      .Case<AtomicLoadOp, AtomicStoreOp, AtomicRmwOp, AtomicExchangeOp,
            FenceOp>([&](auto op) { return weakenOrdered(op, kind); })
      .Case([&](SemaphoreSignalOp op) { return weakenSemaphore(op, kind); })
      .Default(Edit());
}
