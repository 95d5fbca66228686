//===- Contention.h - Whether clocks fix the use of a flag ------*- C++ -*-===//
//
// docs/verdicts.md argues why each of these conditions is enough. None is
// necessary: where one fails, schedules are explored.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CONTENTION_H
#define MGPU_LIB_RUNTIME_CHECK_CONTENTION_H

#include "Check/Moment.h"
#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/ElementType.h"

#include <optional>

namespace mgpu::rt {

/// Returns whether updates with `reduction` give one result in any order,
/// rounding aside.
constexpr bool commutes(MgpuiReduction reduction) {
  return reduction != MgpuiReduceNone && reduction != MgpuiReduceInc &&
         reduction != MgpuiReduceDec;
}

/// Updates commute only within a family. It is the reduction itself, unless the
/// type changes what that does to the bits.
inline int getFamily(MgpuiReduction reduction, ElementType type) {
  NumberKind kind = getInfo(type).kind;
  bool compares = reduction == MgpuiReduceMin || reduction == MgpuiReduceMax;
  if (reduction == MgpuiReduceNone || (kind != NumberKind::Float && !compares))
    return reduction;
  return reduction + ((MgpuiReduceXor + 1) * (1 + static_cast<int>(type)));
}

/// Returns whether an update is a signal, which waits can count. The limit
/// keeps sums of them from overflowing.
constexpr bool isCounted(MgpuiReduction reduction, int64_t operand) {
  return reduction == MgpuiReduceAdd && operand > 0 && operand <= INT32_MAX;
}

/// Follows the ops on one flag. Each is told of before it acquires anything.
/// `old` is the value that it finds.
class Contention {
public:
  /// Whether some op could have read or acquired something else than it did,
  /// or the flag could end with another value.
  bool isOpen() const { return open; }

  /// Makes `agent` a reader, which every write must precede or follow.
  void read(const Viewpoint &agent);
  /// A write that commutes with nothing.
  void overwrite(const Viewpoint &agent, int64_t old);
  /// A write whose agent does not learn `old`.
  void update(const Viewpoint &agent, int64_t old, MgpuiReduction reduction,
              ElementType type, int64_t operand);

  /// Passes a wait for exactly `value`.
  void awaitValue(const Viewpoint &agent, int64_t value);

  /// Returns whether no schedule has given it a value below `bound` so far.
  bool staysAtLeast(int64_t bound) const { return all.lowest >= bound; }
  /// Tells of an addition that all later reads and waits will acquire.
  void settle(const Moment &addition, int64_t weight);
  /// Passes a wait for at least `threshold`, which subtracts `taken`. The
  /// settled additions alone would have brought it `slack` more.
  void awaitCount(const Viewpoint &agent, int64_t threshold, int64_t slack,
                  int64_t taken);
  /// Tells of an addition with this past that the last wait did without.
  void leaveOut(const History &past);

  /// Makes all later writes follow `agent`.
  void requireWritesAfter(const Viewpoint &agent) { readers.add(agent); }

private:
  struct Range {
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
  };
  struct Batch {
    MomentSet additions;
    int64_t leastWeight = INT64_MAX;
  };

  void require(bool isFixed) { open |= !isFixed; }
  bool isAfterBase(const Viewpoint &agent) const {
    return !base || agent.isAfter(*base);
  }
  bool isAfterTakes(const Viewpoint &agent) const;
  void startWrite(const Viewpoint &agent, int64_t old);
  void loseTrackOfValues() { all = {INT64_MIN, INT64_MAX}; }

  bool open = false;
  /// The last overwrite, which follows all ops before it.
  std::optional<Moment> base;
  /// The values that any schedule gives the flag: so far, and before `base`.
  Range all, beforeBase;

  // All that follows is since `base`.
  MomentSet updates, readers, keepingWaits;
  int family = MgpuiReduceNone;
  /// The updates that are not counted.
  MomentSet drops;
  bool hasRisen = false;
  /// The waits that subtract, with their amounts.
  std::vector<std::pair<Moment, int64_t>> takes;
  /// What the last wait that needed any addition needed, and what has settled
  /// since.
  Batch needed, settled;
  /// A wait that has seen every write.
  std::optional<Moment> fullWait;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CONTENTION_H
