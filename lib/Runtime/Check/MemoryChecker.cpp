//===- MemoryChecker.cpp - Checks one cluster's accesses ------------------===//

#include "Check/MemoryChecker.h"

#include "Check/TensorOrder.h"
#include "Memory/Footprint.h"
#include "Support/Text.h"

#include <boost/container/small_vector.hpp>

#include <utility>

using namespace mgpu::rt;

void mgpu::rt::reportUnwritten(FindingLog &log, Site site,
                               const std::string &reader, const Buffer &buffer,
                               const Footprint &bytes) {
  log.report({Check::UnwrittenRead, site, noSite, buffer.number},
             [&](Finding &finding) {
               finding.message =
                   concat(reader, " takes ", describeElements(buffer, bytes),
                          ", which nothing has written");
             });
}

/// The readers of a ring's slot would split it again in the next round, so this
/// many parts of shared memory are not merged.
static constexpr int64_t usualParts = 16;

/// Such a store reads nothing, but its flag must know what it replaces.
static bool isAtomicStore(const Access &access) {
  return access.effect == Effect::Write && access.isStrong();
}

static FenceKind getFenceKind(const Access &async) {
  if (async.engine == Engine::TensorMap)
    return FenceKind::TensorMap;
  return async.buffer->space == Space::Global ? FenceKind::Global
                                              : FenceKind::Shared;
}

namespace {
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
  /// If a lane is judged for a whole bundle, that.
  const Access *bundle = nullptr;
  /// The stamps and effects of some bundles that it follows with no finding.
  boost::container::small_vector<std::pair<Stamp, Effect>, 8> cleared = {};
  int64_t findings = 0;

  void add(Check check, const Access &earlier, const Span &bytes) {
    ++findings;
    conflicts.add(check, earlier, bytes);
  }

  void findSpentCopy(const ClusterCell &cell) {
    if (cell.write.engine == Engine::Tcgen05Cp &&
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
    const AgentId &first = cell.write.event.agent, &own = access.event.agent;
    return cell.write.isLaneStore() &&
           cell.write.event.site == access.event.site &&
           first.block == own.block && first.warpgroup == own.warpgroup &&
           (access.engine == Engine::Plain ||
            (first.warp == own.warp && first.lane != own.lane)) &&
           std::ranges::all_of(cell.others, [](const Access &other) {
             return other.effect == Effect::Read || other.isLaneStore();
           });
  }

  void keepReplica(const Span &bytes, Cell &cell) {
    auto isUnordered = [&](const Access &earlier) {
      return !timeline.isAfter(earlier.event.stamp, Visible);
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
    std::vector<Access> all = cell.others;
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
           (bundle && bundle->hasLanesOf(earlier)) ||
           (access.buffer->space != Space::Tensor && isPlainlyAfter(earlier));
  }

  /// Had any replica before the last been unordered, that would have been
  /// reported.
  void checkReplicas(const Span &bytes, const Cell &cell) {
    if (access.effect != Effect::Read || !cell.write.isLaneStore())
      return;
    auto last = std::find_if(cell.others.rbegin(), cell.others.rend(),
                             std::mem_fn(&Access::isLaneStore));
    if (last != cell.others.rend() && judge(*last, cell))
      conflicts.add(getReplicaCheck(*last), *last, bytes);
  }

  static Check getReplicaCheck(const Access &store) {
    return store.engine == Engine::Plain ? Check::ReplicatedStore
                                         : Check::RepeatedStore;
  }

  /// The usual case: asynchronous work has finished, and so needs no fence.
  bool isPlainlyAfter(const Access &earlier) const {
    return usesAsyncProxy(earlier.engine) &&
           access.engine != Engine::ReadOnlyLoad &&
           access.engine != Engine::TensorMap && !timeline.agent.isLane() &&
           !earlier.event.agent.isLane() &&
           (!usesAsyncProxy(access.engine) ||
            earlier.event.agent.block == access.event.agent.block) &&
           earlier.isMultimem == access.isMultimem &&
           (earlier.effect != Effect::Read ||
            (access.buffer->space != Space::Global &&
             (usesAsyncProxy(access.engine) ||
              !isTensorCoreWork(earlier.engine)))) &&
           timeline.isAfter(earlier.event.stamp, Visible);
  }

  /// Judges each lane that has some of `bytes`.
  void judgeBundle(const Access &earlier, const Span &bytes, const Cell &cell) {
    std::pair kind(earlier.event.stamp, earlier.effect);
    if (std::ranges::count(cleared, kind) > 0)
      return;
    int64_t before = findings;
    uint32_t judged = 0;
    for (int64_t run = 0; run < bytes.count; ++run) {
      int64_t next = bytes.address + (run * bytes.stride);
      for (int64_t end = next + bytes.bytes; next < end; ++judged) {
        int lane = earlier.findLane(next);
        int64_t stop = std::min<int64_t>(
            end, earlier.firstByte + ((lane + 1) * earlier.laneBytes));
        judgeConflict(earlier.ofLane(lane), {next, stop - next}, cell);
        next = stop;
      }
    }
    constexpr size_t mostCleared = 64;
    if (findings == before && bytes.count == 1 &&
        judged == earlier.event.stamp.width && cleared.size() < mostCleared)
      cleared.push_back(kind);
  }

  bool judgeConflict(const Access &earlier, const Span &bytes,
                     const Cell &cell) {
    if (earlier.isBundle()) {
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
    if (earlier.isBundle())
      return false;
    const Stamp &old = earlier.event.stamp;
    const Stamp &stamp = access.event.stamp;
    // Atomics of different blocks may be exempt from different races.
    return areOfOneKind(earlier, access) && leansOnAsMuch(earlier) &&
           earlier.observes == access.observes &&
           (!access.isStrong() ||
            getCommonScope(earlier, access) == MgpuiScopeBlock) &&
           ((timeline.isAfter(old, Visible) &&
             !(earlier.event.agent.sharesWarpWith(timeline.agent) &&
               followsOnlyByWarpOp(earlier))) ||
            (old.component == stamp.component && old.width == stamp.width &&
             earlier.event.site == access.event.site &&
             earlier.use.shape == access.use.shape));
  }
};
} // namespace

Shadow &MemoryChecker::getShadow(const Access &access) {
  if (access.buffer->space == Space::Global)
    return global[access.buffer->number];
  if (access.buffer->space == Space::Tensor)
    return tensor.try_emplace(access.rank, tmemLaneBytes).first->second;
  // One MMA of thread code takes only 32 bytes of each swizzled row.
  if (access.event.agent.isLane())
    return shared.try_emplace(access.rank, swizzlePeriod).first->second;
  return shared[access.rank];
}

static Span getBytes(const Access &bundle) {
  return {bundle.firstByte,
          int64_t{bundle.event.stamp.width} * bundle.laneBytes};
}

bool MemoryChecker::admits(const Access &bundle, bool unchanged) {
  const LiveAllocations none;
  const Stamp &stamp = bundle.event.stamp;
  auto getTimeline = [&](uint32_t index) -> const Timeline & {
    return *components.getAgent(stamp.component + index);
  };
  // Of lanes that are alike, one may have made an earlier access itself. So
  // two stand for them, and each is held to the bytes of all.
  for (uint32_t index = 0, alike = 0; index < stamp.width; ++index) {
    alike = index > 0 && getTimeline(index).isLike(getTimeline(index - 1))
                ? alike + 1
                : 0;
    if (alike > 1)
      continue;
    Access own = bundle.ofLane(static_cast<int>(index));
    own.serial = accesses + 1;
    ClusterVisit visit(getTimeline(index), own, none, components);
    visit.bundle = &bundle;
    bool isUsual = true;
    getShadow(bundle).visit(
        getBytes(bundle), [&](const Span &part, const ClusterCell &cell) {
          const Access &write = cell.write;
          visit.check(part, cell);
          isUsual &= bundle.effect == Effect::Write
                         ? !unchanged || write.event.site != own.event.site
                         : write.buffer == own.buffer &&
                               write.engine != Engine::BarrierInval;
        });
    if (!isUsual || !visit.conflicts.get().empty())
      return false;
  }
  return true;
}

void MemoryChecker::enter(Access bundle) {
  bundle.serial = ++accesses;
  int64_t cells = 0;
  auto enterCell = [&](const Span &, ClusterCell &cell) {
    ++cells;
    if (bundle.effect == Effect::Write)
      return cell.overwrite(bundle, /*mayGetReplicas=*/true);
    std::erase_if(cell.others, [&](const Access &earlier) {
      return bundle.hasLanesOf(earlier);
    });
    cell.others.push_back(bundle);
  };
  getShadow(bundle).update(getBytes(bundle), enterCell, usualParts);
  ledger.noteUpdate(cells, shared, tensor, global);
}

void MemoryChecker::probe(const Timeline &timeline, Access access,
                          const Footprint &bytes) {
  const LiveAllocations none;
  ClusterVisit visit(timeline, access, none, components);
  for (const Span &span : bytes)
    getShadow(access).visit(span,
                            [&](const Span &part, const ClusterCell &cell) {
                              visit.check(part, cell);
                            });
  visit.conflicts.report(access, timeline, components, log);
}

Footprint MemoryChecker::access(const Timeline &timeline, Access access,
                                const Footprint &bytes,
                                const LiveAllocations &live) {
  const Buffer &buffer = *access.buffer;
  access.serial = ++accesses;
  access.start = timeline.now().stamp;
  if (access.isRemote && buffer.space == Space::Shared &&
      !isAsync(access.engine))
    components.addMirror(access.start.component, access.rank);
  bool isGlobal = buffer.space == Space::Global;
  Footprint unwritten;
  bool isWritable = !isGlobal || writable.contains(buffer);
  if (!isWritable) {
    unwritten = bytes;
  } else {
    Shadow &shadow = getShadow(access);
    ClusterVisit visit(timeline, access, live, components);
    auto enter = [&](const Span &part, ClusterCell &cell) {
      // A replica takes the same bytes as one lane of the first store.
      if (Access &write = cell.write; access.changesNothing &&
                                      write.isBundle() &&
                                      write.event.site == access.event.site)
        write = write.ofLane(write.findLane(part.address));
      if (access.isEcho)
        visit.addEcho(cell);
      else
        visit(part, cell);
    };
    if (access.engine == Engine::Tcgen05Cp && access.effect == Effect::Write)
      for (const Span &span : bytes)
        shadow.visit(span, [&](const Span &, const ClusterCell &cell) {
          visit.findSpentCopy(cell);
        });
    for (const Span &span : bytes)
      shadow.update(span, enter, isGlobal ? 0 : usualParts);
    visit.conflicts.report(access, timeline, components, log);
    ledger.noteUpdate(visit.cells, shared, tensor, global);
    unwritten = std::move(visit.unwritten);
    access.changesNothing = visit.isReplica;
  }
  if (isGlobal) {
    WrittenBytes &written = Allocation::of(buffer).written;
    unwritten = written.findUnwritten(unwritten);
    if (others && !access.isEcho)
      others->access(timeline, components, access, bytes, isWritable,
                     {log, choices});
    // Clusters that run in parallel do not see each other's writes.
    if (others && access.effect != Effect::Read)
      for (const Span &span : bytes)
        written.add(span);
  }
  if (!unwritten.empty() && !isAtomicStore(access))
    reportUnwritten(log, access.event.site,
                    concat(access.effect == Effect::Write
                               ? "accumulating MMA"
                               : describeAction(access),
                           " by ", access.event.agent),
                    buffer, unwritten);
  return unwritten;
}

void MemoryChecker::checkExit(int rank, const Clock &allAgents) {
  std::map<uint64_t, std::pair<Access, Footprint>> unfinished;
  shared[rank].visitAll([&](const Span &bytes, const ClusterCell &cell) {
    forEachAccess(cell, [&](const Access &access) {
      auto isOver = [&](const Stamp &stamp) {
        return allAgents.covers(stamp, Executed);
      };
      if (!isAsync(access.engine) || access.isRemote ||
          isOver(access.event.stamp) ||
          isOver(components.standInFor(access.event.stamp, isOver)))
        return;
      unfinished[access.serial].first = access;
      unfinished[access.serial].second.push_back(bytes);
    });
  });
  for (const auto &entry : unfinished) {
    const Access &access = entry.second.first;
    // Only a store can still change a result.
    bool isStore = isBulkCopy(access.engine) && access.effect == Effect::Read;
    Check check =
        isStore ? Check::StoreOutlivesBlock : Check::WorkOutlivesBlock;
    log.report({check, access.event.site}, [&](Finding &finding) {
      finding.message = concat(
          describeAction(access), " of ",
          describeElements(*access.buffer, entry.second.second), " by ",
          access.event.agent, " may still be running when the block exits");
      if (const Completion *owner = components.getOwner(access.event.stamp))
        finding.fix = owner->diagnose(access.event).fix;
    });
  }
}
