//===- ClusterVisit.h - The race rule within one cluster --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CLUSTERVISIT_H
#define MGPU_LIB_RUNTIME_CHECK_CLUSTERVISIT_H

#include "Check/MemoryChecker.h"
#include "Check/TensorOrder.h"

namespace mgpu::rt {

/// Such a store reads nothing, but its flag must know what it replaces.
inline bool isAtomicStore(const Access &access) {
  return access.effect == Effect::Write && access.isStrong();
}

inline FenceKind getFenceKind(const Access &async) {
  if (async.engine == Engine::TensorMap)
    return FenceKind::TensorMap;
  return async.buffer->space == Space::Global ? FenceKind::Global
                                              : FenceKind::Shared;
}

/// The order within a cluster, and the rules that hold only there.
struct ClusterVisit : Visit<ClusterVisit, FewAccesses> {
  ClusterVisit(const Timeline &timeline, const Access &access,
               const LiveAllocations &live, Components &components)
      : Visit(access), timeline(timeline), live(live), components(components) {}

  const Timeline &timeline;
  const LiveAllocations &live;
  Components &components;
  Footprint unwritten;
  /// For a copy to tensor memory: the earlier ones of which an MMA has read
  /// some of these cells. That MMA lies between the two, and is judged against
  /// each.
  std::vector<uint64_t> spentCopies = {};
  /// While it is set, findings are only counted, and bundles are taken whole.
  bool isTrial = false;
  int64_t findings = 0;
  /// If given, each lane that is judged takes only its own bytes of this.
  const Bundle::Step *step = nullptr;
  /// The last bundle that it has followed as a whole.
  const Bundle *cleared = nullptr;

  void add(Check check, const Access &earlier, const Span &bytes) {
    ++findings;
    if (!isTrial)
      conflicts.add(check, earlier, bytes);
  }

  void findSpentCopy(const ClusterCell &cell) {
    if (isCopyOrShift(cell.write.engine) &&
        std::ranges::count(cell.others, Engine::Tcgen05Mma, &Access::engine) >
            0)
      spentCopies.push_back(cell.write.serial);
  }

  void noteOverwrite(const Span &bytes, const Cell &cell) {
    if (access.use.dependsOnContents)
      checkContents(bytes, cell);
  }

  void keep(const Span &bytes, Cell &cell) {
    size_t before = unwritten.size();
    checkContents(bytes, cell);
    std::erase_if(cell.others,
                  [&](const Access &earlier) { return vouchesFor(earlier); });
    cell.others.push_back(access);
    cell.others.back().foundNothing =
        access.effect != Effect::Write && unwritten.size() > before;
  }

  bool replicates(const ClusterCell &cell) const {
    return !cell.write.bundle && cell.write.event.site == access.event.site &&
           takesReplicas(cell);
  }

  /// Once a copy has taken a value, storing it again starts a new round.
  bool takesReplicas(const ClusterCell &cell) const {
    const AgentId &first = cell.write.event.agent, &own = access.event.agent;
    return cell.write.isLaneStore() && !isSpent(cell) &&
           first.block == own.block && first.warpgroup == own.warpgroup &&
           (access.engine == Engine::Plain ||
            (first.warp == own.warp && first.lane != own.lane)) &&
           std::ranges::all_of(cell.others, [](const Access &other) {
             return other.effect == Effect::Read || other.isLaneStore();
           });
  }

  void keepReplica(const Span &bytes, Cell &cell) {
    auto isUnordered = [&](const Access &earlier) {
      auto isMissed = [&](const Bundle::Part &part) {
        return !timeline.isAfter(part.event.stamp, Visible);
      };
      return !timeline.isAfter(earlier.event.stamp, Visible) &&
             (!earlier.bundle ||
              std::ranges::any_of(
                  earlier.bundle->findParts(earlier.event, bytes), isMissed));
    };
    if (isUnordered(cell.write) ||
        std::ranges::any_of(cell.others, isUnordered))
      conflicts.add(getReplicaCheck(access), cell.write, bytes);
    // A read may follow only a lane's first, and a write must follow its last.
    bool hasFirst = cell.write.event.agent == access.event.agent;
    std::erase_if(cell.others, [&](const Access &other) {
      return other.isLaneStore() && other.event.agent == access.event.agent &&
             std::exchange(hasFirst, true) &&
             timeline.isAfter(other.event.stamp, Visible);
    });
    cell.others.push_back(access);
  }

  /// Also drops the echoes of reads that have been dropped.
  void addEcho(ClusterCell &cell) const {
    FewAccesses all = cell.others;
    std::erase_if(cell.others, [&](const Access &echo) {
      return echo.isEcho && std::ranges::none_of(all, [&](const Access &read) {
               return !read.isEcho && isSameCopy(read, echo);
             });
    });
    cell.others.push_back(access);
  }

  /// An asynchronous read that is over has taken the write before it, so that
  /// write cannot land on top of a new one.
  bool isSpent(const Cell &cell) const {
    if (access.buffer->space == Space::Tensor)
      return std::ranges::count(spentCopies, cell.write.serial) > 0;
    return access.effect == Effect::Write &&
           cell.write.engine != Engine::BarrierInit &&
           std::ranges::any_of(cell.others, [&](const Access &other) {
             return isAsync(other.engine) && other.effect == Effect::Read &&
                    timeline.isAfter(other.event.stamp, Executed);
           });
  }

  bool ignores(const Access &earlier) const {
    return earlier.serial == access.serial || earlier.isEcho ||
           (step && isOfOwnLanes(earlier) &&
            earlier.bundle->hasStepLike(*step)) ||
           (access.buffer->space != Space::Tensor && isPlainlyAfter(earlier));
  }

  /// Returns whether it is a bundle of lanes in the same warp.
  bool isOfOwnLanes(const Access &earlier) const {
    return earlier.bundle && earlier.event.agent.isLane() &&
           timeline.agent.isLane() &&
           earlier.event.agent.sharesWarpWith(timeline.agent);
  }

  /// Had any replica before the last been unordered, that would have been
  /// reported.
  void checkReplicas(const Span &bytes, const Cell &cell) {
    if (access.effect != Effect::Read || !cell.write.isLaneStore())
      return;
    auto last = std::find_if(cell.others.rbegin(), cell.others.rend(),
                             std::mem_fn(&Access::isLaneStore));
    if (last != cell.others.rend() && judge(*last, cell))
      add(getReplicaCheck(*last), *last, bytes);
  }

  static Check getReplicaCheck(const Access &store) {
    return store.engine == Engine::Plain ? Check::ReplicatedStore
                                         : Check::RepeatedStore;
  }

  /// The usual case: asynchronous work has finished, and so needs no fence.
  bool isPlainlyAfter(const Access &earlier) const {
    return usesAsyncProxy(earlier.engine) &&
           access.engine != Engine::ReadOnlyLoad &&
           access.engine != Engine::TensorMap && !timeline.mayHaveBorrowed() &&
           (!usesAsyncProxy(access.engine) ||
            earlier.event.agent.block == access.event.agent.block) &&
           earlier.isMultimem == access.isMultimem &&
           (earlier.effect != Effect::Read ||
            (access.buffer->space != Space::Global &&
             (usesAsyncProxy(access.engine) ||
              !isTensorCoreWork(earlier.engine)))) &&
           timeline.isAfter(earlier.event.stamp, Visible);
  }

  /// Calls `use` on the stamps of a bundle that are farthest apart, for each of
  /// the cohorts that its lanes are in now.
  template <typename Use>
  void forEachExtreme(const Access &earlier, const Use &use) const {
    const Stamp &whole = earlier.event.stamp;
    Component end = whole.component + whole.width;
    for (Component next = whole.component; next < end;) {
      Component first = std::exchange(
          next, std::min(end, components.getAgent(next)->getEnd()));
      use(Stamp{first, next - first, whole.time});
      if (Time start = earlier.bundle->steps.front().time; start != whole.time)
        use(Stamp{first, next - first, start});
    }
  }

  /// Judges it as a whole, and if need be each lane that has some of `bytes`.
  void judgeBundle(const Access &earlier, const Span &bytes, const Cell &cell) {
    if (earlier.bundle == cleared)
      return;
    int64_t before = findings;
    bool wasTrial = std::exchange(isTrial, true);
    Access whole = earlier.ofPart(earlier.event);
    forEachExtreme(earlier, [&](const Stamp &stamp) {
      whole.event.stamp = stamp;
      if (findings == before)
        judgeConflict(whole, bytes, cell);
    });
    isTrial = wasTrial;
    if (findings == before)
      cleared = earlier.bundle.get();
    else if (!isTrial)
      for (const auto &[part, own] :
           earlier.bundle->findParts(earlier.event, bytes))
        judgeConflict(earlier.ofPart(part), own, cell);
  }

  /// Returns whether it surely follows all of a bundle.
  bool followsAll(const Access &earlier) const {
    bool follows = true;
    forEachExtreme(earlier, [&](const Stamp &stamp) {
      follows = follows && timeline.isAfter(stamp, Visible) &&
                !timeline.followsOnlyByWarpOp(
                    stamp, components.getAgent(stamp.component));
    });
    return follows;
  }

  bool judgeConflict(const Access &earlier, const Span &bytes,
                     const Cell &cell) {
    if (earlier.bundle) {
      judgeBundle(earlier, bytes, cell);
      return false;
    }
    auto note = [&](Check broken) { add(broken, earlier, bytes); };
    if (access.buffer->space == Space::Tensor) {
      judgeTensorAccess(earlier, access, timeline, components, note);
    } else if (earlier.engine == Engine::BarrierInit &&
               access.engine != Engine::BarrierInit &&
               access.engine != Engine::BarrierInval) {
      note(Check::BarrierLifetime);
    } else if (std::optional<Check> broken =
                   // The barrier itself checks an init or inval after its init.
               earlier.engine == Engine::BarrierInit ? std::nullopt
                                                     : judge(earlier, cell)) {
      note(*broken);
    } else if (isFencedOnlyByWarpOp(earlier)) {
      note(Check::OrderedByWarpOp);
    } else if (std::optional<Check> assumed = findAssumption(earlier)) {
      note(*assumed);
    } else if (followsOnlySomeTargets(earlier, cell)) {
      note(Check::FinishedRead);
    }
    return false;
  }

  bool isFencedForMap(const Access &earlier) const {
    return timeline.fencedForMap.covers(earlier.cluster, earlier.event.stamp,
                                        Visible);
  }

  bool followsOnlySomeTargets(const Access &multicast,
                              const ClusterCell &cell) const {
    return multicast.effect == Effect::Read &&
           std::ranges::any_of(cell.others, [&](const Access &read) {
             return isSameCopy(read, multicast) && !isAfter(read, Visible);
           });
  }

  bool followsOnlyByWarpOp(const Access &earlier) const {
    const Stamp &stamp = earlier.event.stamp;
    // Such reads need no more than to be over.
    if (usesAsyncProxy(earlier.engine) && earlier.effect == Effect::Read)
      return false;
    // Its own warp learns the address from the op itself.
    if (earlier.engine == Engine::TmemAlloc &&
        earlier.event.agent.sharesWarpWith(timeline.agent))
      return false;
    return timeline.isAfter(stamp, Visible) &&
           timeline.followsOnlyByWarpOp(stamp,
                                        components.getAgent(stamp.component));
  }

  bool isFencedOnlyByWarpOp(const Access &earlier) const {
    if (!usesAsyncProxy(access.engine) || isAsync(earlier.engine))
      return false;
    const Stamp &stamp = earlier.event.stamp;
    const Timeline *author = components.getAgent(stamp.component);
    return author &&
           author->isFencedOnlyByFellow(stamp.time, getFenceKind(access));
  }

  bool isAfter(const Access &earlier, Order order) const {
    const Stamp &stamp = earlier.event.stamp;
    if (order == FencedShared)
      return timeline.isAfter(stamp, FencedCluster) ||
             components.isPastInShared(timeline, stamp, access.rank, order);
    if (isTensorCoreWork(earlier.engine))
      return timeline.isAfter(getEnd(earlier, timeline, components), order);
    return timeline.isAfter(stamp, order) ||
           (order == Visible && access.buffer->space == Space::Shared &&
            components.isPastInShared(timeline, stamp, access.rank,
                                      SharedVisible));
  }

  void checkContents(const Span &bytes, const ClusterCell &cell) {
    const Access &write = cell.write;
    // What an mbarrier leaves behind is opaque.
    bool isData = write.engine != Engine::BarrierInval;
    if (isData && write.buffer == access.buffer &&
        write.generation == access.generation)
      return;
    if (write.engine == Engine::BarrierInit)
      return;
    bool isLive =
        access.buffer->space == Space::Tensor
            ? isAsync(write.engine)
            : std::ranges::count(live,
                                 std::pair(write.buffer, write.generation)) > 0;
    auto isOwnAtomic = [&](const Access &other) {
      return other.effect != Effect::Read && other.buffer == access.buffer &&
             other.generation == access.generation;
    };
    if (std::ranges::any_of(cell.others, isOwnAtomic))
      return;
    if (write && isData && isLive) {
      if (timeline.isAfter(write.event.stamp, Executed) &&
          !isAtomicStore(access))
        conflicts.add(Check::ForeignAlias, write, bytes);
      return;
    }
    unwritten.push_back(bytes);
  }

  /// Returns whether what follows `access` needs each assumption that it would
  /// need to follow `earlier`.
  bool leansOnAsMuch(const Access &earlier) const {
    const AgentId &other = earlier.event.agent;
    if (access.buffer->space == Space::Tensor)
      return isTensorCoreWork(earlier.engine) ||
             other.sharesWarpWith(timeline.agent) ||
             timeline.isHandedHere(earlier.event.stamp);
    return !usesAsyncProxy(earlier.engine) ||
           (other.block == timeline.agent.block &&
            isTensorCoreWork(earlier.engine) ==
                isTensorCoreWork(access.engine));
  }

  /// Returns whether whatever follows `access` also follows `earlier`. An async
  /// read would hide a plain one that is unfenced (PX3) or unpublished (MB9).
  bool vouchesFor(const Access &earlier) const {
    if (earlier.bundle)
      return false;
    const Stamp &old = earlier.event.stamp;
    const Stamp &stamp = access.event.stamp;
    bool isRepeated = old.component == stamp.component &&
                      old.width == stamp.width &&
                      earlier.event.site == access.event.site &&
                      earlier.use.shape == access.use.shape;
    // Atomics of different blocks may be exempt from different races.
    return (isRepeated || timeline.isAfter(old, Visible)) &&
           areOfOneKind(earlier, access) && leansOnAsMuch(earlier) &&
           earlier.observes == access.observes &&
           (!access.isStrong() ||
            getCommonScope(earlier, access) == MgpuiScopeBlock) &&
           (isRepeated || !earlier.event.agent.sharesWarpWith(timeline.agent) ||
            !followsOnlyByWarpOp(earlier));
  }
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CLUSTERVISIT_H
