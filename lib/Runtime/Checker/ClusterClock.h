//===- ClusterClock.h - Vector clocks within a cluster ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_CLUSTERCLOCK_H
#define MGPU_LIB_RUNTIME_CHECKER_CLUSTERCLOCK_H

#include "Numerics/Simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace mgpu::rt {

/// An agent, or a completion mechanism: an mbarrier or a warp's group queue.
using Component = uint32_t;
using Time = uint32_t;

/// When something happens. It is past for whoever has reached `time` in each of
/// `width` consecutive components: work that four warps share takes four.
struct Stamp {
  Component component = 0;
  uint32_t width = 1;
  Time time = 0;

  bool operator==(const Stamp &) const = default;
};

/// The ways in which an event can precede an agent, weakest first.
enum Order : uint8_t {
  /// It has run. Relaxed operations and the start of a copy carry only this,
  /// which is enough to fix the phase of a barrier.
  Executed,
  /// Its own agent has then run a `tcgen05.fence before` (TC8).
  Handed,
  /// It happens before: its memory accesses are ordered.
  Visible,
  /// It happens before a proxy fence that happens before. The fence covers
  /// global memory, the shared memory of the event's block, or that of others.
  FencedGlobal,
  FencedShared,
  FencedPeer,
  /// The same for a fence between multimem and ordinary addresses (PX8).
  FencedAlias,
};

/// Copies share storage until one of them changes, so agents that have just met
/// at a barrier hold one clock between them.
class ClusterClock {
public:
  ClusterClock() = default;
  /// A move would leave the width without its entries.
  ClusterClock(const ClusterClock &) = default;
  ClusterClock &operator=(const ClusterClock &) = default;

  bool covers(const Stamp &stamp, Order order) const {
    if (stamp.component + stamp.width > used)
      return false;
    for (uint32_t i = 0; i < stamp.width; ++i)
      if (entries[stamp.component + i][order] < stamp.time)
        return false;
    return true;
  }

  /// Takes in everything of `other`, or only the orders below `Visible`.
  void join(const ClusterClock &other, bool relaxed = false);

  /// Makes `stamp` past in one order.
  void raise(const Stamp &stamp, Order order) {
    Entry *mine = mutate(stamp.component + stamp.width) + stamp.component;
    for (uint32_t i = 0; i < stamp.width; ++i)
      mine[i][order] = std::max(mine[i][order], stamp.time);
  }

  /// Makes what is past in the order `from` past in `choose(component)` too.
  template <typename Choose>
  void promote(Order from, const Choose &choose) {
    Entry *mine = mutate(0);
    for (Component component = 0; component < used; ++component)
      mine[component][choose(component)] = mine[component][from];
  }

  /// Forgets everything, but keeps storage that it does not share.
  void clear();

  bool sharesStorage(const ClusterClock &other) const {
    return entries == other.entries;
  }

  bool isWithin(const ClusterClock &other) const;

  size_t width() const { return used; }

private:
  using Entry = std::array<Time, timesPerGroup>;
  static_assert(FencedAlias < timesPerGroup);

  /// Entries are allocated this many at a time. The spare ones are zero.
  static constexpr uint32_t unit = 8;
  static uint32_t roundUp(uint32_t width) { return (width + unit - 1) & -unit; }

  Entry *mutate(uint32_t minimumWidth) {
    if (minimumWidth > used || entries.use_count() != 1)
      makeRoom(minimumWidth);
    return entries.get();
  }
  void makeRoom(uint32_t minimumWidth);

  std::shared_ptr<Entry[]> entries;
  uint32_t used = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_CLUSTERCLOCK_H
