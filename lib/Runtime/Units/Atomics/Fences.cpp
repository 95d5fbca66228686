//===- Fences.cpp - Memory and proxy fences -------------------------------===//

#include "Units/Atomics/Fences.h"

#include "Units/Atomics/FlagAccesses.h"

using namespace mgpu::rt;

namespace {
/// What precedes a release to the async proxy. Lanes share the clock.
struct ProxyRelease {
  int rank;
  Clock past;
  Stamp own;
};

/// The first halves of a cluster's fences.
struct OpenFences : UnitState {
  MapReleases mapReleases;
  OneWayFences<ProxyRelease> proxyReleases;
  bool hasRestricted = false;
};

/// By the address of a tensor map: what each acquire of it in a block has got.
struct MapAcquires : UnitState {
  std::map<uint64_t, OneWayFences<History>> byAddress;
};
} // namespace

static Timeline &startFence(Agent &agent, const char *name) {
  agent.observer().fence(name);
  return agent.getTimeline();
}

static void checkNarrowWaits(Agent &agent) {
  for (FenceState &thread : agent.getFences())
    if (Site wait = std::exchange(thread.narrowWait, noSite); wait != noSite)
      agent.journal.findings.report(
          {Check::NarrowScope, wait}, [&](Finding &finding) {
            finding.message = concat(
                "a fence of ", agent.id,
                " acquires from a peer through this wait, whose scope is its "
                "own block");
            finding.fix = concat("add ", Term::ClusterScope, " to the wait");
          });
}

void mgpu::rt::fenceAliases(Agent &agent) {
  startFence(agent, "alias fence").fenceGlobal(FencedAlias);
}

void mgpu::rt::fenceMemory(Agent &agent, Semantics semantics) {
  startFence(agent, "memory fence");
  if ((semantics.order & MgpuiOrderAcquire) &&
      semantics.scope >= MgpuiScopeCluster) {
    checkNarrowWaits(agent);
    agent.getTimeline().noteClusterAcquire();
  }
  runFence(getParty(agent), semantics);
}

void mgpu::rt::releaseShared(Agent &agent) {
  Timeline &timeline = startFence(agent, "memory fence");
  agent.cluster.get<OpenFences>().hasRestricted = true;
  agent.getFences().front().releasedShared =
      agent.cluster.components.restrictToShared(
          timeline.takeSnapshot(), agent.block.rank, SharedVisible);
}

void mgpu::rt::acquireShared(Agent &agent) {
  Timeline &timeline = startFence(agent, "memory fence");
  agent.cluster.get<OpenFences>().hasRestricted = true;
  checkNarrowWaits(agent);
  const FenceState &thread = agent.getFences().front();
  Clock met = thread.awaitedInBlock;
  met.join(thread.awaitedInCluster);
  for (MgpuiScope scope : {MgpuiScopeBlock, MgpuiScopeCluster})
    met.join(thread.unacquired[scope], agent.cluster.number);
  timeline.acquire(agent.cluster.components.restrictToShared(
      met, /*rank=*/std::nullopt, SharedVisible));
}

/// Notes what a lane's proxy fence covers only by an op of its warp (HB3).
static void noteProxyFence(Agent &agent, FenceKind kind) {
  if (agent.id.isLane() && agent.getTimeline().noteProxyFence(kind))
    agent.report(Check::OrderedByWarpOp, agent.id,
                 " fences accesses that it follows only because its warp has "
                 "run some op as one; put ",
                 Term::WarpBarrier, " first");
}

/// Returns whether any access is past in some memories only. A fence then
/// acquires from itself.
static bool hasPartialOrders(Cluster &cluster) {
  return cluster.components.hasMirrors() ||
         cluster.get<OpenFences>().hasRestricted;
}

bool mgpu::rt::canFenceAsOne(Agent &cohort) {
  return !hasPartialOrders(cohort.cluster);
}

static void fenceOwnShared(Agent &agent, Timeline &timeline) {
  Cluster &cluster = agent.cluster;
  Components &components = cluster.components;
  int rank = agent.block.rank;
  if (cluster.blocks.size() > 1)
    components.noteOwnFence(rank, timeline);
  timeline.fence(Visible, [&](Component component) {
    return components.getRank(component) == rank ? FencedShared : Visible;
  });
  if (hasPartialOrders(cluster))
    timeline.acquire(components.restrictToShared(timeline.takeSnapshot(), rank,
                                                 FencedShared));
}

static void fenceAllShared(Agent &agent, Timeline &timeline) {
  timeline.fence(Visible, [](Component) { return FencedCluster; });
  if (agent.cluster.get<OpenFences>().hasRestricted)
    timeline.acquire(agent.cluster.components.restrictToShared(
        timeline.takeSnapshot(), /*rank=*/std::nullopt, FencedShared));
}

void mgpu::rt::fenceAsyncProxy(Agent &agent, int64_t spaces) {
  Timeline &timeline = startFence(agent, "proxy fence");
  if (spaces & (MgpuiFenceSmem | MgpuiFencePeerSmem))
    noteProxyFence(agent, FenceKind::Shared);
  if (spaces & MgpuiFenceGmem)
    noteProxyFence(agent, FenceKind::Global);
  if (spaces & MgpuiFencePeerSmem)
    fenceAllShared(agent, timeline);
  else if (spaces & MgpuiFenceSmem)
    fenceOwnShared(agent, timeline);
  if (spaces & MgpuiFenceGmem)
    timeline.fenceGlobal(FencedGlobal);
}

void mgpu::rt::releaseToAsyncProxy(Agent &agent) {
  Timeline &timeline = startFence(agent, "proxy release");
  noteProxyFence(agent, FenceKind::Shared);
  Event release = timeline.now();
  Clock past = timeline.takeSnapshot();
  if (timeline.getWidth() > 1)
    past = timeline.getPastOfOthers();
  for (uint32_t lane = 0; lane < release.countLanes(); ++lane) {
    Stamp own = release.ofLane(lane).stamp;
    agent.cluster.get<OpenFences>().proxyReleases.add(
        {agent.cluster.number, own}, {agent.block.rank, past, own});
  }
}

void mgpu::rt::acquireForAsyncProxy(Agent &agent) {
  Timeline &timeline = startFence(agent, "proxy acquire");
  std::map<int, Clock> byRank;
  const Clock *joined = nullptr;
  agent.cluster.get<OpenFences>().proxyReleases.forEachPast(
      agent.getViewpoint(), Executed, [&](const ProxyRelease &release) {
        bool isNew = !byRank.contains(release.rank);
        Clock &past = byRank[release.rank];
        if (isNew || !release.past.isCopyOf(*joined))
          past.join(*(joined = &release.past));
        past.raise(release.own, Visible);
      });
  for (const auto &[rank, past] : byRank)
    timeline.acquire(
        agent.cluster.components.restrictToShared(past, rank, FencedShared));
}

static MapReleases &getMapReleases(Agent &agent) {
  MapReleases *shared = agent.policy.findMapReleases();
  return shared ? *shared : agent.cluster.get<OpenFences>().mapReleases;
}

void mgpu::rt::releaseTensorMaps(Agent &agent, MgpuiScope scope,
                                 std::optional<uint64_t> map) {
  Timeline &timeline = startFence(agent, "tensor map release");
  noteProxyFence(agent, FenceKind::TensorMap);
  Moment now = agent.getViewpoint().now();
  getMapReleases(agent).add(
      now, {getParty(agent).place, scope, timeline.publish(now.cluster), map},
      scope, map.value_or(0));
}

void mgpu::rt::acquireTensorMap(Agent &agent, uint64_t address,
                                MgpuiScope scope) {
  startFence(agent, "tensor map acquire");
  Place place = getParty(agent).place;
  History acquired;
  getMapReleases(agent).forEachPast(
      agent.getViewpoint(), Visible, [&](const MapRelease &release) {
        if (release.map.value_or(address) == address &&
            std::min(scope, release.scope) >=
                getCommonScope(place, release.place))
          acquired.join(release.past);
      });
  agent.block.get<MapAcquires>().byAddress[address].add(
      agent.getViewpoint().now(), std::move(acquired), scope);
}

bool mgpu::rt::prepareMapRead(Agent &agent, uint64_t address) {
  History &fenced = agent.getTimeline().fencedForMap = {};
  bool isAcquired = false;
  auto &all = agent.block.get<MapAcquires>().byAddress;
  if (auto acquires = all.find(address); acquires != all.end())
    acquires->second.forEachPast(agent.getViewpoint(), Visible,
                                 [&](const History &acquired) {
                                   fenced.join(acquired);
                                   isAcquired = true;
                                 });
  return isAcquired;
}
