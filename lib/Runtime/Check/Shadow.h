//===- Shadow.h - The race rule, for any order ------------------*- C++ -*-===//
//
// A shadow has a cell for each region of a memory. The cluster's, the launch's
// and that of work which overlaps differ only in what "is after" means.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_SHADOW_H
#define MGPU_LIB_RUNTIME_CHECK_SHADOW_H

#include "Check/Conflict.h"

#include <utility>

namespace mgpu::rt {

/// What a new access to some bytes must come after. `Others` is `FewAccesses`
/// or `ManyAccesses`.
template <typename Others>
struct ShadowCell {
  Access write;
  /// The reads and atomics since, less those that a later one vouches for.
  /// Also the replicas of `write`: stores of the same bytes, by the same
  /// instruction in other lanes of its warpgroup (LN3).
  Others others;
  /// If a lane made `write`: what that had to come after, as a replica must.
  std::shared_ptr<const ShadowCell> displaced = {};

  void overwrite(const Access &access, bool mayGetReplicas) {
    displaced = nullptr;
    if (mayGetReplicas && !empty())
      displaced = std::allocate_shared<ShadowCell>(Recycler<ShadowCell>(),
                                                   std::exchange(*this, {}));
    write = access;
    others.clear();
  }

  bool empty() const { return !write && others.empty(); }
  bool operator==(const ShadowCell &) const = default;
};

/// Returns whether the two are one multicast's reads, for different targets.
inline bool isSameCopy(const Access &first, const Access &second) {
  return usesAsyncProxy(first.engine) && first.start == second.start &&
         first.engine == second.engine && first.effect == second.effect;
}

/// Judges one access against each cell that it touches, and enters it there.
/// `Ordering` derives from this. It must have these two:
///
///   bool isAfter(const Access &earlier, Order order) const;
///   /// Adds the access, which is no plain write, to a cell's others.
///   void keep(const Span &bytes, Cell &cell);
///
/// It may also replace the functions under "Defaults".
template <typename Ordering, typename Others>
class Visit {
public:
  using Cell = ShadowCell<Others>;

  void operator()(const Span &bytes, Cell &cell) {
    ++cells;
    if (access.changesNothing && self().replicates(cell)) {
      // Whoever follows one of the stores sees the same, wherever the others
      // fall.
      if (cell.displaced)
        check(bytes, *cell.displaced);
      cell.others.forEachRival(access, [&](const Access &earlier) {
        return earlier.effect != Effect::Read && !earlier.isLaneStore() &&
               look(earlier, bytes, cell);
      });
      return self().keepReplica(bytes, cell);
    }
    isReplica = false;
    check(bytes, cell);
    if (access.effect != Effect::Write || access.isStrong())
      return self().keep(bytes, cell);
    self().noteOverwrite(bytes, cell);
    cell.overwrite(access, self().mayGetReplicas());
  }

  /// Only judges.
  void check(const Span &bytes, const Cell &cell) {
    standIn = nullptr;
    if (cell.write && !self().isSpent(cell))
      look(cell.write, bytes, cell);
    // A read need follow only one of a write's replicas.
    cell.others.forEachRival(access, [&](const Access &earlier) {
      return (access.effect != Effect::Read ||
              (earlier.effect != Effect::Read && !earlier.isLaneStore())) &&
             look(earlier, bytes, cell);
    });
    self().checkReplicas(bytes, cell);
  }

  // Defaults.

  /// Whether the order of the two is sure, or is judged elsewhere.
  static bool ignores(const Access &) { return false; }
  /// Whether a cell's write can no longer matter.
  static bool isSpent(const Cell &) { return false; }
  /// For an access that changes nothing: whether it repeats a cell's write.
  static bool replicates(const Cell &) { return false; }
  bool mayGetReplicas() const { return access.isLaneStore(); }
  void keepReplica(const Span &bytes, Cell &cell) { self().keep(bytes, cell); }
  static void checkReplicas(const Span &, const Cell &) {}
  static void noteOverwrite(const Span &, const Cell &) {}
  static bool isFencedForMap(const Access &) { return false; }
  static bool followsOnlyByWarpOp(const Access &) { return false; }
  /// Takes an access that conflicts. Returns whether that is an error.
  bool judgeConflict(const Access &earlier, const Span &bytes,
                     const Cell &cell) {
    std::optional<Check> check = judge(earlier, cell);
    if (!check)
      check = findAssumption(earlier);
    if (check)
      self().add(*check, earlier, bytes);
    return check && getInfo(*check).severity == Severity::Error;
  }
  void add(Check check, const Access &earlier, const Span &bytes) {
    conflicts.add(check, earlier, bytes);
  }

  const Access &access;
  Conflicts conflicts;
  /// How many it has entered.
  int64_t cells = 0;
  /// Whether it has been a replica in every cell.
  bool isReplica = true;

  /// Returns what is wrong with the order of two accesses that conflict.
  std::optional<Check> judge(const Access &earlier, const Cell &cell) {
    auto follows = [&](Order order) {
      return self().isAfter(earlier, order) ||
             followsStandIn(earlier, cell, order);
    };
    Order fence =
        access.buffer->space == Space::Global ? FencedGlobal : FencedShared;
    bool wasAsync = usesAsyncProxy(earlier.engine);
    bool isAsyncRead = wasAsync && earlier.effect == Effect::Read;
    // The other direction needs no fence: completion includes one (PX6).
    bool needsFence = usesAsyncProxy(access.engine) && !wasAsync;
    // An asynchronous read that is over has nothing to publish, and a pair of
    // one-way fences needs no more than a relaxed barrier.
    if (!follows(isAsyncRead ? Executed : Visible) &&
        !(needsFence && follows(fence)))
      return Check::Race;
    if (access.engine == Engine::ReadOnlyLoad)
      return Check::StaleReadOnlyLoad;
    if (access.engine == Engine::TensorMap)
      return self().isFencedForMap(earlier)
                 ? std::nullopt
                 : std::optional(Check::UnfencedTensorMap);
    if (needsFence && !follows(fence))
      return Check::UnfencedWrite;
    if (earlier.isMultimem != access.isMultimem && !follows(FencedAlias))
      return Check::UnfencedAlias;
    if (earlier.engine == Engine::ReadOnlyLoad)
      return Check::OverwrittenReadOnly;
    if (wasAsync && usesAsyncProxy(access.engine) &&
        getCommonScope(earlier, access) != MgpuiScopeBlock && !follows(fence))
      return Check::AsyncAcrossBlocks;
    if (isAsyncRead && !follows(isTensorCoreWork(earlier.engine) &&
                                        !usesAsyncProxy(access.engine)
                                    ? fence
                                    : Visible))
      return Check::FinishedRead;
    return std::nullopt;
  }

  /// Returns what the order of two that `judge` accepts rests on.
  std::optional<Check> findAssumption(const Access &earlier) {
    if (self().followsOnlyByWarpOp(earlier))
      return Check::OrderedByWarpOp;
    if (mayHideWrites(earlier) && !self().isAfter(earlier, Visible))
      return Check::RelaxedOrder;
    return std::nullopt;
  }

private:
  friend Ordering;
  explicit Visit(const Access &access) : access(access) {}

  Ordering &self() { return static_cast<Ordering &>(*this); }

  /// Returns whether accesses like `earlier` need no more judging.
  bool look(const Access &earlier, const Span &bytes, const Cell &cell) {
    return !self().ignores(earlier) && compare(earlier, bytes, cell);
  }

  [[gnu::noinline]] bool compare(const Access &earlier, const Span &bytes,
                                 const Cell &cell) {
    if (conflict(earlier, access))
      return self().judgeConflict(earlier, bytes, cell);
    if (std::optional<Check> caveat = findAtomicsCaveat(earlier, access))
      if (std::optional<Check> broken = judge(earlier, cell);
          broken && broken != Check::AsyncAcrossBlocks)
        self().add(*caveat, earlier, bytes);
    // Their order decides a value, unless both only update.
    if ((earlier.effect != Effect::Reduce || access.effect != Effect::Reduce ||
         earlier.observes || access.observes) &&
        self().followsOnlyByWarpOp(earlier))
      self().add(Check::OrderedByWarpOp, earlier, bytes);
    return false;
  }

  /// Returns whether it follows some access that will do in place of `earlier`.
  bool followsStandIn(const Access &earlier, const Cell &cell, Order order) {
    auto willDo = [&](const Access &other) {
      bool standsIn = other.isEcho ? isSameCopy(other, earlier)
                                   : hasObserved(other, earlier);
      if (other.isLaneStore())
        standsIn = &earlier == &cell.write && access.effect == Effect::Read;
      return standsIn && self().isAfter(other, order);
    };
    if (!standIn || !willDo(*standIn))
      standIn = cell.others.findStandIn(earlier, willDo);
    return standIn != nullptr;
  }

  /// The last that was found in this cell, which often serves for many.
  const Access *standIn = nullptr;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_SHADOW_H
