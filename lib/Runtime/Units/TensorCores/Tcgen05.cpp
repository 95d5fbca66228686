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
/// from each block that takes part, or in the parts of `.ws`.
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
  int64_t n =
      mma.isStationary ? acc[1].extent / mma.countParts() : mma.b[1].extent;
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
                               mma.acc[0].extent / 64 << 20 | k << 22 |
                               int64_t{mma.countParts() > 1} << 31);
}

void mgpu::rt::issueTcgen05Mma(Agent &agent, const Tcgen05Mma &mma) {
  std::vector<int> peers = enterPairable(agent, mma.paired);
  checkTcgen05Mma(agent, mma);
  chargeProduct(agent, mma.acc[0].extent * std::ssize(peers), mma.acc[1].extent,
                mma.getK());

  Mover mover{Engine::Tcgen05Mma, issue(agent), {digestShape(mma)}};
  std::vector<LoadedOperand> halves;
  halves.reserve(peers.size());
  if (mma.isStationary)
    for (int64_t part = 0; part < mma.countParts(); ++part)
      halves.push_back(loadPartOfB(agent, mma, part, mover));
  else
    for (int peer : peers)
      halves.push_back(loadHalfOfB(agent, mma, peer, mover));
  mover.use.dependsOnContents = mma.accumulates;
  for (int peer : peers)
    multiplyInBlock(agent, mma, peer, halves, mover);
}

void mgpu::rt::issueTcgen05Copy(Agent &agent, const View &source,
                                const View &target, bool paired,
                                const Arrangement &arrange, bool refills) {
  std::vector<int> peers = enterPairable(agent, paired);
  Mover mover{Engine::Tcgen05Cp,
              issue(agent),
              {.shape = digestStart(target), .refills = refills}};
  for (int peer : peers) {
    Pool::Lease tile = readTile(agent, inBlock(source, peer), mover);
    if (arrange && !target.buffer->isSkipped)
      tile = arrange(tile.data());
    for (const View &replica : getReplicas(inBlock(target, peer)))
      writeView(agent, replica, mover, tile.data());
  }
}

void mgpu::rt::issueTcgen05Shift(Agent &agent, int64_t column, bool paired) {
  std::vector<int> peers = enterPairable(agent, paired);
  View all = viewTmemOperand(agent, "shifted rows", column,
                             {ElementType::U8, tmemLanes, shiftedBytes, 8});
  agent.journal.choices.add(agent.site, Reach::None, [] {
    return "PTX does not say which lanes a shift moves, or when: mgpu moves "
           "each to the one before, after the product of an .ashift";
  });
  // An op may not read what it writes, so the write stands for both.
  Mover reader{Engine::Tcgen05Shift, issue(agent)}, writer = reader;
  writer.use.dependsOnContents = true;
  constexpr int64_t moved = lanesPerWarp - 1;
  for (int peer : peers)
    for (int64_t lane = 0; lane < tmemLanes; lane += lanesPerWarp) {
      auto takeLanes = [&](int64_t first, int64_t count) {
        std::array<int64_t, 2> starts = {lane + first, 0};
        std::array<int64_t, 2> sizes = {count, shiftedBytes};
        return inBlock(all, peer).slice({starts.data(), sizes.data()},
                                        agent.site);
      };
      std::array<std::byte, moved * shiftedBytes> tile = {};
      noteView(agent, takeLanes(moved, 1), reader, Effect::Read);
      fetch(agent, takeLanes(1, moved), {}, tile.data());
      writeView(agent, takeLanes(0, moved), writer, tile.data());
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
