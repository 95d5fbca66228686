//===- SessionTest.cpp - The runtime, driven through its ABI alone --------===//

#include "mgpu/Runtime/Session.h"

#include "Model/Cluster.h"

#include "gtest/gtest.h"

#include <latch>
#include <thread>

using namespace mgpu::rt;

static constexpr auto i64 = static_cast<int64_t>(ElementType::I64);
/// Every buffer here is one row of this many words.
static constexpr int64_t rowLength = 16;
static constexpr int64_t rowBytes = rowLength * 8;

namespace {
enum Sites : uint8_t { Other, RowAlloc, BarrierAlloc, Store, Load, Wait };

using Body = std::function<void(MgpuiContext *)>;
/// Gets an agent and a row of global memory.
using KernelBody = std::function<void(MgpuiContext *, MgpuiRef)>;

/// What the checker holds when a kernel ends.
struct StateSize {
  size_t components = 0;
  size_t shadowEntries = 0;
};
} // namespace

static void callBody(MgpuiContext *agent, void *body) {
  (*static_cast<Body *>(body))(agent);
}

static void callCapturedBody(MgpuiContext *agent, void *captures) {
  callBody(agent, *static_cast<void **>(captures));
}

static void store(MgpuiContext *agent, MgpuiRef row, int64_t index,
                  int64_t value) {
  int64_t size = 1;
  mgpui_store(agent, Store, row, &index, &size, nullptr, &value);
}

static int64_t load(MgpuiContext *agent, MgpuiRef row, int64_t index) {
  int64_t size = 1;
  int64_t value = 0;
  mgpui_load(agent, Load, row, &index, &size, nullptr, &value);
  return value;
}

static MgpuiRef allocateRow(MgpuiContext *agent) {
  return mgpui_smem_alloc(agent, RowAlloc, "shared", i64, &rowLength, 1,
                          nullptr, 0, 0, 0, 64);
}

/// The barrier is raw if it has no `arrivals`.
static MgpuiRef allocateBarrier(MgpuiContext *agent, int64_t arrivals = 0) {
  return mgpui_mbarrier_alloc(agent, BarrierAlloc, "barrier", 1, arrivals != 0,
                              arrivals, rowBytes, 0);
}

static void waitFor(MgpuiContext *agent, MgpuiRef barrier, int64_t phase) {
  mgpui_mbarrier_wait(agent, Wait, barrier, 0, MgpuiPhaseParity, phase % 2, 0);
}

static void syncBlock(MgpuiContext *agent) {
  mgpui_barrier_sync(agent, Other, 0, 0, 1);
}

static bool isFirst(MgpuiContext *agent) {
  return mgpui_warpgroup_id(agent, Other) == 0;
}

/// Runs one block of two warpgroups on a zeroed row.
static Outcome launch(const KernelBody &kernel, Array *result = nullptr) {
  return run({}, [&](MgpuiContext *host) {
    MgpuiRef row = mgpui_gmem_alloc(host, Other, "global", i64, &rowLength, 1);
    int64_t zero = 0;
    mgpui_fill(host, Other, row, &zero);
    Body body = [&](MgpuiContext *agent) { kernel(agent, row); };
    constexpr std::array<int64_t, 3> grid = {1, 1, 1};
    std::array<int64_t, 3> cluster = {1, 1, 1};
    auto captured = reinterpret_cast<int64_t>(&body);
    mgpui_launch(host, Other, callCapturedBody, &captured, 1, grid.data(), 2, 0,
                 rowBytes + 8, &row, 1, cluster.data(), 0, nullptr, 0);
    if (result)
      *result = exportArray(host, row);
  });
}

static std::string listFindings(const Outcome &outcome) {
  std::string text;
  for (const Finding &finding : outcome.findings)
    text += finding.message + "\n";
  return text;
}

/// One warpgroup hands 42 to the other, which puts it in global memory.
static KernelBody handOver(bool synchronises) {
  return [=](MgpuiContext *agent, MgpuiRef global) {
    MgpuiRef shared = allocateRow(agent);
    if (isFirst(agent))
      store(agent, shared, 3, 42);
    if (synchronises)
      syncBlock(agent);
    if (!isFirst(agent))
      store(agent, global, 0, load(agent, shared, 3));
  };
}

TEST(Session, CleanKernelGivesItsResult) {
  Array result;
  Outcome outcome = launch(handOver(true), &result);
  EXPECT_EQ(listFindings(outcome), "");
  ASSERT_EQ(outcome.verdict, Verdict::Verified);
  EXPECT_EQ(*reinterpret_cast<int64_t *>(result.data.get()), 42);
}

TEST(Session, RaceNamesBothSitesAndTheRunGoesOn) {
  Outcome outcome = launch(handOver(false));
  EXPECT_EQ(outcome.verdict, Verdict::Failed);
  EXPECT_FALSE(outcome.stoppedBy);
  ASSERT_EQ(outcome.findings.size(), 1U) << listFindings(outcome);
  const Finding &race = outcome.findings[0];
  EXPECT_EQ(race.check, Check::Race);
  EXPECT_EQ(race.site, Load);
  ASSERT_EQ(race.notes.size(), 1U);
  EXPECT_EQ(race.notes[0].site, Store);
}

TEST(Session, DeadlockStopsTheRunAndUnwindsTheAgents) {
  auto token = std::make_shared<int>();
  Array result;
  Outcome outcome = launch(
      [&](MgpuiContext *agent, MgpuiRef) {
        std::vector<std::shared_ptr<int>> onStack = {token};
        waitFor(agent, allocateBarrier(agent, 1), 0);
        ADD_FAILURE() << "the wait returned";
      },
      &result);
  EXPECT_EQ(outcome.verdict, Verdict::Failed);
  EXPECT_EQ(outcome.stoppedBy, Check::Deadlock);
  ASSERT_EQ(outcome.findings.size(), 1U) << listFindings(outcome);
  EXPECT_EQ(outcome.findings[0].site, Wait);
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_EQ(result.data, nullptr);
}

TEST(Session, RunsOverlapWithoutSharingFindings) {
  std::latch bothRunning(2);
  auto runOne = [&](bool synchronises) {
    return launch([&](MgpuiContext *agent, MgpuiRef global) {
      if (isFirst(agent))
        bothRunning.arrive_and_wait();
      handOver(synchronises)(agent, global);
    });
  };
  Outcome racy;
  std::thread other([&] { racy = runOne(false); });
  Outcome clean = runOne(true);
  other.join();
  EXPECT_EQ(listFindings(clean), "");
  ASSERT_EQ(racy.findings.size(), 1U);
  EXPECT_EQ(racy.findings[0].count, 1);
}

//===----------------------------------------------------------------------===//
// The checker's state does not grow with the length of a kernel
//===----------------------------------------------------------------------===//

static StateSize measure(Cluster &cluster) {
  StateSize size{cluster.components.size()};
  for (const auto &[number, shadow] : cluster.memoryChecker.takeGlobalShadows())
    shadow.visitAll([&](const Span &, const ClusterCell &cell) {
      size.shadowEntries += 1 + cell.others.size();
    });
  return size;
}

static void expectFlatState(
    const std::function<void(MgpuiContext *, MgpuiRef, int64_t)> &kernel) {
  auto runRounds = [&](int64_t rounds) {
    StateSize size;
    Outcome outcome = launch([&](MgpuiContext *agent, MgpuiRef global) {
      kernel(agent, global, rounds);
      syncBlock(agent);
      if (isFirst(agent))
        size = measure(Agent::enter(agent, Other).cluster);
    });
    EXPECT_EQ(listFindings(outcome), "");
    return size;
  };
  StateSize early = runRounds(8);
  StateSize late = runRounds(800);
  EXPECT_GT(early.shadowEntries, 0U);
  EXPECT_EQ(late.components, early.components);
  EXPECT_EQ(late.shadowEntries, early.shadowEntries);
}

/// The first warpgroup copies `global` to `shared`, and both read the copy.
static void loadRow(MgpuiContext *agent, MgpuiRef global, MgpuiRef shared,
                    MgpuiRef barrier, int64_t phase) {
  int64_t start = 0;
  if (isFirst(agent)) {
    mgpui_mbarrier_arrive(agent, Other, barrier, 0, 1, rowBytes, 0);
    mgpui_bulk_load(agent, Other, global, &start, shared, barrier, 0, 0, 0);
  }
  waitFor(agent, barrier, phase);
  load(agent, shared, 0);
  mgpui_fence_proxy_async(agent, Other, MgpuiFenceSmem);
  syncBlock(agent);
}

TEST(FlatState, OverPhasesAndCopies) {
  expectFlatState([](MgpuiContext *agent, MgpuiRef global, int64_t rounds) {
    MgpuiRef shared = allocateRow(agent);
    MgpuiRef barrier = allocateBarrier(agent, 1);
    for (int64_t round = 0; round < rounds; ++round)
      loadRow(agent, global, shared, barrier, round);
  });
}

TEST(FlatState, OverBarrierInits) {
  expectFlatState([](MgpuiContext *agent, MgpuiRef global, int64_t rounds) {
    MgpuiRef shared = allocateRow(agent);
    MgpuiRef barrier = allocateBarrier(agent);
    for (int64_t round = 0; round < rounds; ++round) {
      if (isFirst(agent))
        mgpui_mbarrier_init(agent, Other, barrier, 0, 1);
      syncBlock(agent);
      loadRow(agent, global, shared, barrier, 0);
      if (isFirst(agent))
        mgpui_mbarrier_inval(agent, Other, barrier, 0);
    }
  });
}

TEST(FlatState, OverScopes) {
  expectFlatState([](MgpuiContext *agent, MgpuiRef global, int64_t rounds) {
    for (int64_t round = 0; round < rounds; ++round) {
      mgpui_scope_enter(agent, Other);
      MgpuiRef shared = allocateRow(agent);
      loadRow(agent, global, shared, allocateBarrier(agent, 1), 0);
      mgpui_scope_exit(agent, Other);
    }
  });
}

TEST(FlatState, OverForks) {
  expectFlatState([](MgpuiContext *agent, MgpuiRef global, int64_t rounds) {
    int64_t base = isFirst(agent) ? 0 : 4;
    Body perWarp = [&](MgpuiContext *warp) {
      store(warp, global, base + mgpui_warp_id(warp, Other),
            load(warp, global, rowLength - 1));
    };
    for (int64_t round = 0; round < rounds; ++round)
      mgpui_warps(agent, Other, callBody, &perWarp);
  });
}
