//===- BarrierOps.cpp - Finds the mbarriers that an op names --------------===//

#include "Units/Barriers/BarrierOps.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

static const Buffer &getArray(Agent &agent, MgpuiRef barriers, int64_t slot) {
  const Buffer &array = agent.worker.views.getBuffer(barriers);
  if (slot < 0 || slot >= array.shape[0])
    agent.halt(Check::Bounds, agent.id, " takes barrier ", slot, " of '",
               array.name, "', which has ", array.shape[0]);
  return array;
}

static const Buffer &getOwnArray(Agent &agent, MgpuiRef barriers,
                                 int64_t slot) {
  const Buffer &array = getArray(agent, barriers, slot);
  int peer = agent.worker.views.getPeer(barriers);
  if (peer != noPeer)
    agent.halt(Check::RemoteBarrierUse,
               "a peer's barrier takes only arrivals and bytes, but ", agent.id,
               " runs this op on '", array.name, "' in rank ", peer);
  return array;
}

MBarrier &mgpu::rt::useOwnBarrier(Agent &agent, MgpuiRef barriers,
                                  int64_t slot) {
  return agent.block.mbarriers.use(agent, getOwnArray(agent, barriers, slot),
                                   slot);
}

MBarrier &mgpu::rt::useBarrier(Agent &agent, const Signal &signal, int peer,
                               std::optional<Stamp> end) {
  const Buffer &array = getArray(agent, signal.barriers, signal.slot);
  Block &owner = agent.getOwner(peer);
  MBarrier &barrier = owner.mbarriers.use(agent, array, signal.slot);
  if (peer == noPeer || !end)
    return barrier;
  const Timeline &timeline = agent.getTimeline();
  owner.visits.add(timeline, *end, array);
  if (*end == timeline.peek())
    owner.visits.notePhase(timeline, *end, barrier.checker.getCopyStamp());
  return barrier;
}

static_assert(PerBlock<int>::capacity >= Cluster::maxBlocks);

PerBlock<int> mgpu::rt::getRecipients(Agent &agent, const Signal &signal,
                                      int single) {
  PerBlock<int> peers;
  if (!(signal.flags & MgpuiSignalMulticast)) {
    peers.add(single);
    return peers;
  }
  int64_t blocks = std::ssize(agent.cluster.blocks);
  if (signal.mask <= 0 || signal.mask >> blocks != 0)
    agent.halt(
        Check::MulticastMask, "a multicast mask picks from the cluster's ",
        plural(blocks, "block"), ", but ", agent.id, " gives ", signal.mask);
  for (int64_t rank = 0; rank < blocks; ++rank)
    if (signal.mask >> rank & 1)
      peers.add(agent.toPeer(rank));
  std::ranges::sort(peers);
  return peers;
}

PerBlock<Delivery> mgpu::rt::getDeliveries(Agent &agent, const View &target,
                                           const Signal &signal,
                                           Check ifElsewhere) {
  bool isPaired = signal.flags & MgpuiSignalPaired;
  bool isMulticast = signal.flags & MgpuiSignalMulticast;
  int barrierRank =
      agent.getOwner(agent.worker.views.getPeer(signal.barriers)).rank;
  int targetRank = agent.getOwner(target.peer).rank;
  if ((barrierRank ^ targetRank) > (isPaired ? 1 : 0))
    agent.halt(ifElsewhere, "the barrier must be in the target's ",
               isPaired ? "pair" : "block", ", but ", agent.id,
               " signals rank ", barrierRank, " for a write to rank ",
               targetRank);
  if (isPaired && agent.cluster.blocks.size() % 2 != 0)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "PTX does not say what a paired copy does in a cluster of an odd "
             "size";
    });
  PerBlock<Delivery> deliveries;
  for (int peer : getRecipients(agent, signal, target.peer)) {
    int rank = agent.getOwner(peer).rank;
    int signalled = isPaired ? (rank & ~1) | (barrierRank & 1) : rank;
    int barrierPeer = agent.toPeer(isMulticast ? signalled : barrierRank);
    MBarrier &barrier = useBarrier(agent, signal, barrierPeer, std::nullopt);
    // Otherwise the write to the same block stands for the signal.
    if (barrierPeer != peer)
      useBarrier(agent, signal, barrierPeer, barrier.checker.getCopyStamp());
    deliveries.add({peer, &barrier});
  }
  return deliveries;
}

/// Returns a barrier for an op that is over when it returns.
static MBarrier &useNow(Agent &agent, MgpuiRef barriers, int64_t slot,
                        int peer) {
  return useBarrier(agent, {barriers, slot}, peer,
                    agent.getTimeline().now().stamp);
}

void mgpui_mbarrier_init(MgpuiContext *context, int64_t site, MgpuiRef barriers,
                         int64_t slot, int64_t arrivals) {
  Agent &agent = Agent::enter(context, site);
  agent.block.mbarriers.init(agent, getOwnArray(agent, barriers, slot), slot,
                             arrivals);
}

void mgpui_mbarrier_inval(MgpuiContext *context, int64_t site,
                          MgpuiRef barriers, int64_t slot) {
  Agent &agent = Agent::enter(context, site);
  agent.block.mbarriers.inval(agent, getOwnArray(agent, barriers, slot), slot);
}

void mgpui_fence_mbarrier_init(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (AgentTrace *trace = agent.getTrace())
    trace->fence("mbarrier init fence");
  agent.block.mbarriers.publishInits(agent, /*isImplied=*/false);
}

void mgpui_mbarrier_arrive(MgpuiContext *context, int64_t site,
                           MgpuiRef barriers, int64_t slot, int64_t count,
                           int64_t bytes, int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  int64_t axes = agent.worker.views.getBuffer(barriers).collectiveAxes;
  if (axes == 0) {
    useNow(agent, barriers, slot, agent.worker.views.getPeer(barriers))
        .arrive(agent, count, bytes, flags);
    return;
  }
  getOwnArray(agent, barriers, slot);
  for (int rank : agent.block.getNeighbours(axes))
    useNow(agent, barriers, slot, agent.toPeer(rank))
        .arrive(agent, count, bytes, flags | MgpuiSyncClusterScope);
}

void mgpui_mbarrier_expect_tx(MgpuiContext *context, int64_t site,
                              MgpuiRef barriers, int64_t slot, int64_t bytes) {
  Agent &agent = Agent::enter(context, site);
  useNow(agent, barriers, slot, agent.worker.views.getPeer(barriers))
      .expect(agent, bytes);
}

static PhaseName namePhase(Agent &agent, MgpuiRef barriers, int64_t form,
                           int64_t phase, int64_t flags) {
  if (agent.worker.views.getBuffer(barriers).collectiveAxes != 0)
    flags |= MgpuiSyncClusterScope;
  return {static_cast<MgpuiPhaseForm>(form), phase, flags};
}

void mgpui_mbarrier_wait(MgpuiContext *context, int64_t site, MgpuiRef barriers,
                         int64_t slot, int64_t form, int64_t phase,
                         int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  useOwnBarrier(agent, barriers, slot)
      .wait(agent, namePhase(agent, barriers, form, phase, flags));
}

int64_t mgpui_mbarrier_test(MgpuiContext *context, int64_t site,
                            MgpuiRef barriers, int64_t slot, int64_t form,
                            int64_t phase, int64_t flags) {
  Agent &agent = Agent::enterQuery(context, site);
  return useOwnBarrier(agent, barriers, slot)
      .test(agent, namePhase(agent, barriers, form, phase, flags));
}

void mgpui_cp_async_arrive(MgpuiContext *context, int64_t site,
                           MgpuiRef barriers, int64_t slot, int64_t noinc) {
  Agent &agent = Agent::enter(context, site);
  useOwnBarrier(agent, barriers, slot).arriveAfterCpAsync(agent, noinc != 0);
}
