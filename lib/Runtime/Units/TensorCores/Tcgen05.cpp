//===- Tcgen05.cpp - Blackwell's tensor core ------------------------------===//

#include "Units/TensorCores/Tcgen05.h"

#include "Memory/Transfer.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"
#include "Units/TensorCores/Products.h"
#include "Units/TensorCores/Tcgen05Operands.h"
#include "Units/TensorMemory/TensorMemory.h"
#include "Units/TensorMemory/TmemAccesses.h"

#include <cmath>

using namespace mgpu::rt;

static Stamp issue(Agent &agent) {
  return agent.getQueues().tcgen05.issue(agent.id.firstWarp(), 1);
}

/// Returns a mask of the elements outside the disabled lanes, if any are.
static Pool::Lease maskLanes(Agent &agent, const View &acc,
                             const std::bitset<tmemLanes> &disabled) {
  if (disabled.none())
    return {};
  Pool::Lease mask = agent.worker.pool.lease(acc.size());
  forEachElement(acc, [&](int64_t item, int64_t offset) {
    mask.data()[item] =
        std::byte{!disabled[acc.addressOf(offset) / tmemLaneBytes]};
  });
  return mask;
}

static void scaleDown(const View &acc, std::byte *tile, int shift) {
  ElementType type = acc.buffer->type;
  for (int64_t i = 0; i < acc.size(); ++i) {
    double value = decode(type, readItem(acc.element(), tile, i));
    writeItem(acc.element(), tile, i,
              encodeFloat(type, std::ldexp(value, -shift)));
  }
}

/// Computes the accumulator of the block `peer`. `halves` holds B, in a part
/// from each block that takes part.
static void multiplyInBlock(Agent &agent, const Tcgen05Mma &mma, int peer,
                            const std::vector<LoadedOperand> &halves,
                            Mover mover) {
  Mover reader = mover;
  reader.use.dependsOnContents = false;
  BlockOperands own(agent, mma, peer, reader);

  View acc = inBlock(mma.acc, peer);
  std::byte *cells = getMemory(agent, acc);
  Pool::Lease mask = maskLanes(
      agent, acc,
      mma.disabledLanes[mma.paired ? agent.getOwner(peer).rank % 2 : 0]);
  noteView(agent, acc, mover, Effect::Write, mask.data());
  if (acc.buffer->isSkipped)
    return;
  // The usual accumulator is a plain matrix, and is updated where it lies.
  bool inPlace = acc[0].tile == 0 && acc[1].tile == 0 && !acc.overhangs() &&
                 !acc.buffer->isPadded() && !mask.data() && mma.inputShift == 0;
  Pool::Lease tile;
  if (!inPlace) {
    tile = agent.leaseTile(acc);
    fillItems(acc.element(), tile.data(), acc.size(), 0);
    gather(acc, cells, tile.data(), mask.data());
  }
  if (mma.inputShift != 0 && acc.element().kind == NumberKind::Float)
    scaleDown(acc, tile.data(), mma.inputShift);
  std::byte *result = inPlace ? cells + acc.addressOf(acc.offset) : tile.data();
  int64_t n = mma.b[1].extent;
  for (int64_t half = 0; half < std::ssize(halves); ++half) {
    MmaOperand right = halves[half].matrix;
    right.scales = own.getBScales(half);
    runMma(agent, MmaFamily::Tcgen05,
           {.m = acc[0].extent,
            .n = n,
            .k = mma.getK(),
            .a = own.getA(half),
            .b = right,
            .resultType = acc.buffer->type,
            .result = result + (half * n * acc.element().itemBytes()),
            .resultStride = inPlace ? acc[0].stride : acc[1].extent,
            .instructionK = mma.getInstructionK(),
            .accumulate = mma.accumulates,
            .saturate = mma.saturates,
            .negate = mma.negates});
  }
  if (!inPlace)
    scatter(acc, cells, tile.data(), mask.data());
}

/// Returns ten bits that tell where in tensor memory a view starts.
static uint32_t digestStart(const View &view) {
  int64_t cell = view.addressOf(view.firstOffset()) / tmemCellBytes;
  return (cell % tmemColumns * 2) + (cell >= tmemColumns ? 1 : 0);
}

/// Equal exactly for MMAs on the same accumulator address and shape (TC9).
static uint32_t digestShape(const Tcgen05Mma &mma) {
  int64_t k =
      mma.isInstruction ? mma.getK() / mma.steps : mma.getInstructionK();
  return static_cast<uint32_t>(digestStart(mma.acc) | mma.acc[1].extent << 10 |
                               mma.acc[0].extent / 64 << 20 | k << 22);
}

void mgpu::rt::issueTcgen05Mma(Agent &agent, const Tcgen05Mma &mma) {
  std::vector<int> peers = enterPairable(agent, mma.paired);
  checkTcgen05Mma(agent, mma);
  chargeProduct(agent, mma.acc[0].extent * std::ssize(peers), mma.acc[1].extent,
                mma.getK());

  Mover mover{Engine::Tcgen05Mma, issue(agent), {digestShape(mma)}};
  std::vector<LoadedOperand> halves;
  halves.reserve(peers.size());
  for (int peer : peers)
    halves.push_back(loadHalfOfB(agent, mma, peer, mover));
  mover.use.dependsOnContents = mma.accumulates;
  for (int peer : peers)
    multiplyInBlock(agent, mma, peer, halves, mover);
}

void mgpu::rt::issueTcgen05Copy(Agent &agent, const View &source,
                                const View &target, bool paired,
                                const Arrangement &arrange) {
  std::vector<int> peers = enterPairable(agent, paired);
  Mover mover{Engine::Tcgen05Cp, issue(agent), {digestStart(target)}};
  for (int peer : peers) {
    Pool::Lease tile = readTile(agent, inBlock(source, peer), mover);
    if (arrange && !target.buffer->isSkipped)
      tile = arrange(tile.data());
    for (const View &replica : getReplicas(inBlock(target, peer)))
      writeView(agent, replica, mover, tile.data());
  }
}

static void fenceBeforeSync(Agent &agent) {
  agent.getTimeline().fenceBeforeSync([&](Component component) {
    return agent.warpgroup.tmemLoads.isOf(agent.id, component) ||
           agent.warpgroup.tmemStores.isOf(agent.id, component);
  });
}

void mgpu::rt::commitTcgen05(Agent &agent, const Signal &signal) {
  enterPairable(agent, signal.flags & MgpuiSignalPaired);
  fenceBeforeSync(agent);
  Arrival arrival = agent.assumes(Premise::CommitPassesOn)
                        ? Arrival::AfterCommit
                        : Arrival::AfterCopies;
  Stamp done = agent.getQueues().tcgen05.commitToBarrier(agent.id.firstWarp());
  for (int peer : getRecipients(agent, signal, signal.barrier.peer)) {
    MBarrier &barrier = useBarrier(agent, signal.barrier.in(peer), done);
    VisitChecker &visits = barrier.block.visits;
    if (peer == noPeer)
      visits.add(agent.getTimeline(), done, *signal.barrier.array,
                 Check::WorkOutlivesBlock);
    visits.noteLanding(agent.getTimeline(), done,
                       barrier.checker.getCopyStamp());
    barrier.arriveAfter(agent, done, arrival);
  }
}

void mgpu::rt::fenceTcgen05(Agent &agent, bool isAfterSync) {
  agent.observer().fence(isAfterSync ? "tcgen05 fence after"
                                     : "tcgen05 fence before");
  if (isAfterSync)
    agent.getTimeline().fenceAfterSync();
  else
    fenceBeforeSync(agent);
}
