//===- HistoryTest.cpp - What is known of other clusters ------------------===//

#include "Check/History.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

using namespace mgpu::rt;

static ClusterClock visibleUpTo(Time time) {
  ClusterClock clock;
  clock.raise({0, 1, time}, Visible);
  return clock;
}

TEST(History, AgreesWithAPlainMap) {
  constexpr int clusters = 700;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::array<History, 6> histories;
  std::array<std::map<int, Time>, 6> maps;
  for (int step = 0; step < 3000; ++step) {
    size_t to = random() % histories.size();
    size_t from = random() % histories.size();
    auto cluster = static_cast<int>(random() % clusters);
    auto time = static_cast<Time>(1 + (random() % 50));
    histories[to].add(cluster, visibleUpTo(time));
    maps[to][cluster] = std::max(maps[to][cluster], time);
    if (random() % 20 == 0) {
      histories[to].join(histories[from]);
      for (auto [other, known] : maps[from])
        maps[to][other] = std::max(maps[to][other], known);
    }
  }
  for (size_t i = 0; i < histories.size(); ++i) {
    for (int cluster = 0; cluster < clusters; ++cluster) {
      Time known = maps[i][cluster];
      EXPECT_EQ(histories[i].knowsAnyOf(cluster), known > 0);
      EXPECT_TRUE(known == 0 ||
                  histories[i].covers(cluster, {0, 1, known}, Visible));
      EXPECT_FALSE(histories[i].covers(cluster, {0, 1, known + 1}, Visible));
    }
  }
}

TEST(History, FenceCoversOnlyWhatCameBeforeIt) {
  History history;
  history.add(9, visibleUpTo(1));
  history.fence(FencedGlobal);
  history.add(9, visibleUpTo(2));
  EXPECT_TRUE(history.covers(9, {0, 1, 1}, FencedGlobal));
  EXPECT_FALSE(history.covers(9, {0, 1, 2}, FencedGlobal));
  EXPECT_FALSE(history.covers(9, {0, 1, 1}, FencedAlias));
  // The cluster itself learns of the fence too.
  EXPECT_TRUE(history.get(9).covers({0, 1, 1}, FencedGlobal));
  EXPECT_FALSE(history.get(9).covers({0, 1, 2}, FencedGlobal));
}
