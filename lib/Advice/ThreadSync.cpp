//===- ThreadSync.cpp - The instructions of lanes that advice edits -------===//

#include "Sync.h"
#include "mgpu/Ptx/Opcode.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mgpu;

/// Returns what an address is computed from, and adds the rest to `place`. The
/// conversion puts the base of a sum on the left.
static Value splitAddress(Value address, Channel &place) {
  while (Operation *op = address.getDefiningOp()) {
    auto instruction = dyn_cast<PtxOp>(op);
    if (isa<arith::AddIOp>(op)) {
      std::optional<int64_t> step = getConstantIntValue(op->getOperand(1));
      place.offset += step.value_or(0);
      place.isIndexed |= !step;
    } else if (!isa<CastOpInterface>(op) &&
               !(instruction &&
                 ptx::Opcode(instruction.getOpcode()).has(ptx::MapsAddress))) {
      break;
    }
    if (op->getNumOperands() == 0)
      break;
    address = op->getOperand(0);
  }
  return address;
}

static Channel findMBarrier(Value address) {
  Channel place;
  Value base = splitAddress(address, place);
  place.base = base.getAsOpaquePointer();
  // A kernel may ask for its dynamic shared memory more than once.
  if (base.getDefiningOp<DynamicSmemOp>())
    place.base = TypeID::get<DynamicSmemOp>().getAsOpaquePointer();
  // These bits are the same in each window of shared memory.
  place.offset &= (1 << 24) - 1;
  return place;
}

static std::optional<Sync> findNamedBarrier(PtxOp op,
                                            const ptx::Opcode &opcode) {
  if (opcode.has("red"))
    return std::nullopt;
  // A barrier of the whole block is to meet no other instruction.
  if (op.getNumOperands() < 2)
    return Sync{op, Sync::Solitary};
  std::optional<int64_t> id = getConstantIntValue(op.getOperand(0));
  Channel channel{TypeID::get<BarrierSyncOp>().getAsOpaquePointer(),
                  static_cast<uint64_t>(id.value_or(0)), !id};
  if (opcode.has("arrive"))
    return Sync{op, Sync::Arrival, channel};
  bool joinsLanes = getConstantIntValue(op.getOperand(1)) == warpgroupThreads;
  // Each warpgroup computes the id of a barrier of its own.
  if (joinsLanes && !id)
    return Sync{.op = op, .kind = Sync::Solitary, .joinsLanes = true};
  return Sync{.op = op,
              .kind = Sync::Barrier,
              .channel = channel,
              .joinsLanes = joinsLanes};
}

/// Left out, since they are for someone that the program may not have:
/// `griddepcontrol.wait`, and fences for the system, aliases and tensor maps.
static std::optional<Sync> classify(PtxOp op) {
  using enum ptx::Op;
  if (!op->use_empty())
    return std::nullopt;
  ptx::Opcode opcode(op.getOpcode());
  if (opcode.is(Bar, Barrier))
    return findNamedBarrier(op, opcode);
  if (opcode.is(BarWarpSync))
    return Sync{.op = op, .kind = Sync::Solitary, .joinsLanes = true};
  if (opcode.is(BarrierCluster))
    return Sync{op,
                opcode.has("wait") ? Sync::Wait : Sync::Arrival,
                {TypeID::get<ClusterWaitOp>().getAsOpaquePointer()}};
  if ((opcode.is(Fence, Membar) && !opcode.has("sys")) ||
      opcode.is(FenceMbarrierInit, FenceProxyAsync, FenceProxyAsyncGeneric,
                CpAsyncWaitAll, WgmmaFence, Tcgen05WaitLd, Tcgen05WaitSt,
                Tcgen05FenceBefore, Tcgen05FenceAfter))
    return Sync{op, Sync::Solitary};
  // One that no run reaches may lack its operands.
  if (op.getNumOperands() == 0)
    return std::nullopt;
  if (opcode.has(ptx::TestsPhase) && op.getRetried())
    return Sync{op, Sync::Wait, findMBarrier(op.getOperand(0))};
  if (opcode.is(MbarrierArrive, Tcgen05Commit) && !opcode.has("expect_tx"))
    return Sync{op, Sync::Arrival, findMBarrier(op.getOperand(0))};
  if (opcode.is(BulkWait, CpAsyncWait, WgmmaWait))
    return Sync{.op = op,
                .kind = Sync::Solitary,
                .pending = getConstantIntValue(op.getOperand(0)),
                .mayBeReadOnly = opcode.is(BulkWait) && !opcode.has("read")};
  return std::nullopt;
}

std::optional<Sync> mgpu::findThreadSync(PtxOp op) {
  std::optional<Sync> sync = classify(op);
  if (sync)
    sync->channel.launch = op->getParentOfType<LaunchLanesOp>();
  return sync;
}

/// An address does not tell whose a flag is, so any counts.
bool mgpu::meetsOtherLaunches(PtxOp op) {
  ptx::Opcode opcode(op.getOpcode());
  if (opcode.has("cta") || opcode.has("cluster"))
    return false;
  bool onlyAccumulates = opcode.has(ptx::Updates) && op->use_empty() &&
                         !opcode.has(ptx::Releases) && !opcode.has("sys");
  return opcode.is(ptx::Op::Fence, ptx::Op::Membar) ||
         opcode.has(ptx::Multimem) ||
         ((opcode.has(ptx::Communicates) || opcode.has(ptx::Updates)) &&
          !onlyAccumulates);
}

bool mgpu::isIncidental(PtxOp op) {
  ptx::Opcode opcode(op.getOpcode());
  if (opcode.is(ptx::Op::Ld, ptx::Op::St) && op.getNumOperands() > 0) {
    Channel place;
    return isa_and_present<LocalAllocOp>(
        splitAddress(op.getOperand(0), place).getDefiningOp());
  }
  return op.getNumResults() > 0 &&
         llvm::none_of(std::array{ptx::Loads, ptx::Stores, ptx::Aligned},
                       [&](ptx::Trait trait) { return opcode.has(trait); });
}

bool mgpu::hasSilentStandIn(PtxOp op) {
  using enum ptx::Op;
  auto findCollective = [](PtxOp other) {
    ptx::Opcode opcode(other.getOpcode());
    bool isCollective =
        opcode.is(Shfl, Vote, MatchAny, MatchAll, Elect, Redux) ||
        (opcode.has(ptx::Aligned) && !opcode.is(Bar, Barrier, BarrierCluster));
    return isCollective ? WalkResult::interrupt() : WalkResult::advance();
  };
  return ptx::Opcode(op.getOpcode()).is(BarWarpSync) &&
         op->getParentOfType<ModuleOp>().walk(findCollective).wasInterrupted();
}

void mgpu::weakenInstruction(PtxOp op, Mutation::Kind kind) {
  if (kind == Mutation::Kind::ReadOnly)
    return op.setOpcode((op.getOpcode() + ".read").str());
  Value count = op.getOperand(0);
  OpBuilder builder(op);
  op.setOperand(0, arith::ConstantIntOp::create(
                       builder, op.getLoc(), count.getType(),
                       getConstantIntValue(count).value_or(0) + 1));
}
