//===- FellowFences.h - Proxy fences that rest on a warp op -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_FELLOWFENCES_H
#define MGPU_LIB_RUNTIME_CHECK_FELLOWFENCES_H

#include "Check/ClusterClock.h"

namespace mgpu::rt {

/// What a proxy fence covers.
enum class FenceKind : uint8_t { Shared, Global, TensorMap };
inline constexpr size_t numFenceKinds = 3;

/// The accesses of an agent that another lane has fenced, although it follows
/// them only by an op of their warp (HB3). A fence of the agent's own makes up
/// for that, until it has released them. `released` says how far it has.
class FellowFences {
public:
  /// Adds those after `from` and up to `to`.
  void add(Time from, Time to, Time released) {
    settle(released);
    pending.widen({std::max(from, ownFence), to});
  }

  void noteOwnFence(Time time, Time released) {
    settle(released);
    pending = {};
    ownFence = time;
  }

  bool covers(Time time) const {
    return pending.has(time) || lasting.has(time);
  }

  /// No further fence changes anything up to this time.
  Time getSettled() const { return std::max(ownFence, pending.to); }

  bool operator==(const FellowFences &) const = default;

private:
  struct Range {
    bool has(Time time) const { return time > from && time <= to; }
    void widen(const Range &other) {
      if (other.from < other.to)
        *this = to == 0
                    ? other
                    : Range{std::min(from, other.from), std::max(to, other.to)};
    }

    bool operator==(const Range &) const = default;

    Time from = 0, to = 0;
  };

  void settle(Time released) {
    lasting.widen({pending.from, std::min(pending.to, released)});
  }

  Range pending, lasting;
  Time ownFence = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_FELLOWFENCES_H
