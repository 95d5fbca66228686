//===- SupportTest.cpp - Clocks, fibers and pools -------------------------===//

#include "Check/Clock.h"
#include "Scheduler/Scheduler.h"
#include "Support/HostLimits.h"
#include "Support/Pool.h"

#include "gtest/gtest.h"

#include <filesystem>
#include <fstream>

using namespace mgpu::rt;

static Stamp at(Component component, Time time) { return {component, 1, time}; }

TEST(Clock, CoversOnlyWhatWasRaised) {
  Clock clock;
  EXPECT_FALSE(clock.covers(at(2, 5), Visible));
  clock.raise(at(2, 5), Visible);
  clock.raise(at(2, 3), Visible);
  EXPECT_TRUE(clock.covers(at(2, 5), Visible));
  EXPECT_FALSE(clock.covers(at(2, 6), Visible));
  EXPECT_FALSE(clock.covers(at(1, 1), Visible));
  EXPECT_FALSE(clock.covers(at(3, 1), Visible));
  EXPECT_FALSE(clock.covers(at(2, 5), FencedShared));
}

TEST(Clock, WideStampNeedsEveryComponent) {
  Clock clock;
  clock.raise({4, 3, 7}, Visible);
  EXPECT_FALSE(clock.covers({4, 4, 7}, Visible));
  clock.raise(at(7, 6), Visible);
  EXPECT_FALSE(clock.covers({4, 4, 7}, Visible));
  EXPECT_TRUE(clock.covers({4, 4, 6}, Visible));
}

TEST(Clock, JoinTakesTheLaterTimes) {
  Clock left;
  Clock right;
  left.raise(at(0, 9), Visible);
  right.raise({0, 2, 4}, Visible);
  left.join(right);
  EXPECT_TRUE(left.covers(at(0, 9), Visible));
  EXPECT_TRUE(left.covers(at(1, 4), Visible));
  EXPECT_FALSE(right.covers(at(0, 5), Visible));
}

TEST(Clock, RelaxedJoinOrdersNoMemory) {
  Clock source;
  source.raise(at(0, 1), Executed);
  source.raise(at(0, 1), Visible);
  Clock clock;
  clock.join(source, /*relaxed=*/true);
  EXPECT_TRUE(clock.covers(at(0, 1), Executed));
  EXPECT_FALSE(clock.covers(at(0, 1), Visible));
}

TEST(Clock, FenceCoversThePastOfOneSpaceAndIsHandedOn) {
  Clock fencer;
  fencer.raise(at(0, 1), Visible);
  fencer.promote(Visible, [](Component) { return FencedShared; });
  fencer.raise(at(0, 2), Visible);
  Clock issuer;
  issuer.raise(at(1, 1), Visible);
  issuer.join(fencer);
  EXPECT_TRUE(issuer.covers(at(0, 1), FencedShared));
  EXPECT_FALSE(issuer.covers(at(0, 2), FencedShared));
  EXPECT_FALSE(issuer.covers(at(0, 1), FencedGlobal));
}

TEST(Clock, SharedStorageIsNotObservable) {
  Clock original;
  original.raise(at(0, 1), Visible);
  Clock copied = original;
  Clock joined;
  joined.join(original);
  copied.raise(at(0, 2), Visible);
  joined.promote(Visible, [](Component) { return FencedGlobal; });
  EXPECT_FALSE(original.covers(at(0, 2), Visible));
  EXPECT_FALSE(original.covers(at(0, 1), FencedGlobal));
}

TEST(HostLimits, AContainerLowersTheMemory) {
  std::string folder =
      testing::TempDir() + "mgpu-cgroup-" + std::to_string(getpid());
  std::filesystem::create_directories(folder);
  int64_t whole = readHostMemory(folder);
  std::ofstream(folder + "/memory.max") << "max\n";
  EXPECT_EQ(readHostMemory(folder), whole);
  std::ofstream(folder + "/memory.max") << "1048576\n";
  EXPECT_EQ(readHostMemory(folder), 1 << 20);
  std::filesystem::remove_all(folder);
}

TEST(Coroutine, PassesOnWhatItsBodyThrows) {
  StackPool stacks;
  Coroutine coroutine(stacks, [] { throw std::bad_alloc(); });
  EXPECT_THROW(coroutine.resume(), std::bad_alloc);
}

namespace {
class SchedulerTest : public testing::Test {
protected:
  StackPool stacks;
  std::string trace;
  Scheduler scheduler{stacks};
};
} // namespace

TEST_F(SchedulerTest, RunsFibersInTheOrderTheyBecameReady) {
  scheduler.spawn([&] {
    trace += 'a';
    scheduler.spawn([&] { trace += 'c'; });
    scheduler.yield();
    trace += 'd';
  });
  scheduler.spawn([&] { trace += 'b'; });
  EXPECT_TRUE(scheduler.run());
  EXPECT_EQ(trace, "abcd");
}

TEST_F(SchedulerTest, SuspendedFiberWaitsToBeWoken) {
  Scheduler::Fiber &sleeper = scheduler.spawn([&] {
    scheduler.suspend();
    trace += 'a';
  });
  EXPECT_FALSE(scheduler.run());
  EXPECT_FALSE(scheduler.wasStopped());
  EXPECT_EQ(trace, "");
  scheduler.wake(sleeper);
  EXPECT_TRUE(scheduler.run());
  EXPECT_EQ(trace, "a");
}

TEST_F(SchedulerTest, StopLeavesReadyFibersUnrun) {
  scheduler.spawn([&] { scheduler.stop(); });
  scheduler.spawn([&] { trace += 'a'; });
  EXPECT_FALSE(scheduler.run());
  EXPECT_TRUE(scheduler.wasStopped());
  EXPECT_EQ(trace, "");
}

TEST_F(SchedulerTest, UnfinishedFibersUnwind) {
  std::weak_ptr<int> onStack;
  {
    Scheduler inner(stacks);
    inner.spawn([&] {
      auto local = std::make_shared<int>();
      onStack = local;
      inner.suspend();
      trace += 'a';
    });
    EXPECT_FALSE(inner.run());
    EXPECT_FALSE(onStack.expired());
  }
  EXPECT_TRUE(onStack.expired());
  EXPECT_EQ(trace, "");
}

TEST(Budget, BytesCountUntilTheirLastOwnerDies) {
  Budget budget(100);
  Bytes first = budget.allocate(60);
  Bytes second = first;
  first.reset();
  EXPECT_THROW(budget.allocate(41), OutOfMemory);
  EXPECT_NE(budget.allocate(40), nullptr);
  second.reset();
  EXPECT_NE(budget.allocate(100), nullptr);
}

TEST(Pool, LiveBlocksAreAlignedAndDisjoint) {
  Budget budget(1 << 20);
  Pool pool(budget);
  std::vector<std::pair<Pool::Lease, int64_t>> leases;
  for (int64_t size : {0, 1, 64, 65, 128, 129, 250}) {
    leases.emplace_back(pool.lease(size), size);
    std::fill_n(leases.back().first.data(), size, static_cast<std::byte>(size));
  }
  for (const auto &[lease, size] : leases) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(lease.data()) % 64, 0U);
    EXPECT_EQ(std::count(lease.data(), lease.data() + size,
                         static_cast<std::byte>(size)),
              size);
  }
}

TEST(Pool, ReusesBlocksAndStaysWithinTheBudget) {
  Budget budget(6000);
  Pool pool(budget);
  std::byte *first = pool.lease(4096).data();
  Pool::Lease held = pool.lease(4000);
  EXPECT_EQ(held.data(), first);
  EXPECT_THROW(pool.take(4000), OutOfMemory);
  EXPECT_THROW(pool.take(-1), OutOfMemory);
  EXPECT_THROW(pool.take(INT64_MAX), OutOfMemory);
}

TEST(Pool, FreesWhatWasNeverGivenBack) {
  Budget budget(6000);
  Pool(budget).take(4000);
  EXPECT_NO_THROW(budget.allocate(6000));
}
