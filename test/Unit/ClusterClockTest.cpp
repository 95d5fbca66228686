//===- ClusterClockTest.cpp - Clocks that share their pages ---------------===//

#include "Check/ClusterClock.h"

#include <gtest/gtest.h>

#include <random>

using namespace mgpu::rt;

namespace {
/// A clock beside a plain copy of what it should hold.
struct Mirrored {
  static constexpr Component width = 100;
  static constexpr int orders = FencedAlias + 1;

  template <typename Use>
  static void forEachTime(const Use &use) {
    for (Component component = 0; component < width; ++component)
      for (int order = 0; order < orders; ++order)
        use(component, static_cast<Order>(order));
  }

  void raise(const Stamp &stamp, Order weakest) {
    for (int order = 0; order <= weakest; ++order) {
      clock.raise(stamp, static_cast<Order>(order));
      for (uint32_t i = 0; i < stamp.width; ++i) {
        Time &time = times[stamp.component + i][order];
        time = std::max(time, stamp.time);
      }
    }
  }
  void join(const Mirrored &other, bool relaxed) {
    clock.join(other.clock, relaxed);
    forEachTime([&](Component i, Order order) {
      if (!relaxed || order < Visible)
        times[i][order] = std::max(times[i][order], other.times[i][order]);
    });
  }
  void clear() {
    clock.clear();
    times = {};
  }
  void fence() {
    clock.promote(Visible, [](Component) { return FencedShared; });
    for (auto &entry : times)
      entry[FencedShared] = entry[Visible];
  }
  bool agrees() const {
    bool isSame = true;
    forEachTime([&](Component i, Order order) {
      Time time = times[i][order];
      isSame &= (time == 0 || clock.covers({i, 1, time}, order)) &&
                !clock.covers({i, 1, time + 1}, order);
    });
    return isSame;
  }
  bool isWithin(const Mirrored &other) const {
    bool holds = true;
    forEachTime([&](Component i, Order order) {
      holds &= times[i][order] <= other.times[i][order];
    });
    return holds;
  }

  ClusterClock clock;
  std::array<std::array<Time, orders>, width> times = {};
};
} // namespace

TEST(ClusterClock, AgreesWithAPlainTable) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  auto below = [&](size_t bound) {
    return static_cast<uint32_t>(random() % bound);
  };
  std::array<Mirrored, 5> all;
  for (Time step = 1; step < 4000; ++step) {
    Mirrored &to = all[below(all.size())], &from = all[below(all.size())];
    // Narrow clocks are cleared in another way.
    Component reach = step % 1000 < 500 ? 30 : Mirrored::width - 4;
    if (uint32_t choice = below(12); choice < 5)
      to.raise({below(reach), 1 + below(4), 1 + below(step)},
               static_cast<Order>(below(Mirrored::orders)));
    else if (choice < 8)
      to.join(from, /*relaxed=*/choice == 5);
    else if (choice == 8)
      to = from;
    else if (choice == 9)
      to.fence();
    else
      to.clear();
    ASSERT_TRUE(std::ranges::all_of(all, &Mirrored::agrees)) << step;
    ASSERT_EQ(to.clock.isWithin(from.clock), to.isWithin(from)) << step;
  }
}
