//===- SystemTest.cpp - Memory and launches that outlive host code --------===//

#include "mgpu/Runtime/Session.h"

#include "Launch/Transfers.h"
#include "Units/Accesses/Addresses.h"

#include "gtest/gtest.h"

using namespace mgpu::rt;

namespace {
/// Drives a session in which each buffer is a row of words.
class LiveSession : public testing::Test {
protected:
  enum Op : uint8_t { Any, Start, Read, Write, Swap, Expect };
  using BlockCode = std::function<void(MgpuiContext *, int64_t block)>;

  static constexpr auto word = static_cast<int64_t>(ElementType::I64);

  MgpuiRef allocate(int64_t length, std::optional<int64_t> value) {
    MgpuiRef row = 0;
    session.call([&](MgpuiContext *host) {
      row = mgpui_gmem_alloc(host, Any, "row", word, &length, 1);
      if (value)
        mgpui_fill(host, Any, row, &*value);
    });
    return row;
  }

  static int64_t read(MgpuiContext *context, MgpuiRef row, int64_t index) {
    int64_t size = 1, value = 0;
    mgpui_load(context, Read, row, &index, &size, nullptr, &value);
    return value;
  }

  static void write(MgpuiContext *context, MgpuiRef row, int64_t index,
                    int64_t value) {
    int64_t size = 1;
    mgpui_store(context, Write, row, &index, &size, nullptr, &value);
  }

  static int64_t swap(MgpuiContext *agent, MgpuiRef row, int64_t value) {
    int64_t index = 0, old = 0;
    mgpui_atomic_exchange(agent, Swap, row, &index, 0, MgpuiScopeDevice, &value,
                          nullptr, &old);
    return old;
  }

  int64_t readOnHost(MgpuiRef row, int64_t index) {
    int64_t value = 0;
    EXPECT_TRUE(session.call(
        [&](MgpuiContext *host) { value = read(host, row, index); }));
    return value;
  }

  /// Runs two blocks, and returns what came of them.
  Outcome launch(MgpuiRef written, const BlockCode &code, int64_t flags = 0,
                 std::optional<StreamId> stream = {}) {
    int calls = 0;
    session.call([&](MgpuiContext *host) {
      ++calls;
      static_cast<Host *>(host)->stream = stream;
      auto captured = reinterpret_cast<int64_t>(&code);
      std::array<int64_t, 3> grid = {2, 1, 1}, cluster = {1, 1, 1};
      mgpui_launch(
          host, Start,
          [](MgpuiContext *agent, void *captures) {
            (**static_cast<BlockCode **>(captures))(
                agent, mgpui_block_id(agent, Any, 0));
          },
          &captured, 1, grid.data(), 1, 0, 0, &written, 1, cluster.data(),
          flags, nullptr, 0);
    });
    EXPECT_EQ(calls, 1);
    std::vector<Outcome> launches = session.takeLaunches();
    EXPECT_EQ(launches.size(), 1U);
    return launches.empty() ? Outcome() : launches.front();
  }

  Session session{{}};
};
} // namespace

TEST_F(LiveSession, KeepsMemoryFromCallToCall) {
  MgpuiRef row = allocate(2, 40);
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(launch(row,
                     [&](MgpuiContext *agent, int64_t block) {
                       write(agent, row, block, read(agent, row, block) + 1);
                     })
                  .verdict,
              Verdict::Verified);
  EXPECT_EQ(readOnHost(row, 1), 42);
  EXPECT_EQ(session.finish().verdict, Verdict::Verified);
}

TEST_F(LiveSession, GivesEachModuleItsOwnGlobals) {
  auto count = [&](size_t module) {
    int64_t length = 1, value = 0;
    session.call(
        [&](MgpuiContext *host) {
          MgpuiRef row =
              mgpui_gmem_global(host, Any, "n", word, &length, 1, &value, 0);
          value = read(host, row, 0) + 1;
          write(host, row, 0, value);
        },
        module);
    return value;
  };
  size_t other = session.addModule();
  EXPECT_EQ(count(0), 1);
  EXPECT_EQ(count(0), 2);
  EXPECT_EQ(count(other), 1);
}

TEST_F(LiveSession, ExplainsARaceFromMemoryAsItWas) {
  MgpuiRef row = allocate(3, 0);
  // It races only while its own element is still zero.
  Outcome outcome = launch(row, [&](MgpuiContext *agent, int64_t block) {
    int64_t runs = read(agent, row, block);
    write(agent, row, block, runs + 1);
    if (runs == 0)
      write(agent, row, 2, block);
  });
  ASSERT_EQ(outcome.findings.size(), 1U);
  EXPECT_EQ(outcome.findings[0].check, Check::Race);
  EXPECT_FALSE(outcome.findings[0].explanation.empty());
  EXPECT_EQ(readOnHost(row, 0), 1);
  EXPECT_EQ(readOnHost(row, 1), 1);
}

TEST_F(LiveSession, ExploresALaunchAndKeepsItsFirstResults) {
  MgpuiRef row = allocate(1, 0);
  auto exchange = [&](int64_t step) {
    return launch(
        row,
        [&](MgpuiContext *agent, int64_t block) {
          swap(agent, row, 7 + (block * step));
        },
        MgpuiLaunchCommunicates);
  };
  Outcome differing = exchange(1);
  EXPECT_EQ(differing.verdict, Verdict::Passed);
  EXPECT_GT(differing.schedules, 1);
  EXPECT_EQ(readOnHost(row, 0), 8);
  EXPECT_EQ(exchange(0).verdict, Verdict::Verified);
}

TEST_F(LiveSession, FindsAnErrorOfAnotherSchedule) {
  MgpuiRef row = allocate(1, 0);
  Outcome outcome = launch(
      row,
      [&](MgpuiContext *agent, int64_t block) {
        if (swap(agent, row, block + 1) != block)
          mgpui_fail(agent, Expect, MgpuiFailureAssertion, "out of order");
      },
      MgpuiLaunchCommunicates);
  EXPECT_EQ(outcome.verdict, Verdict::Failed);
  EXPECT_NE(outcome.replay, "seed:0");
  EXPECT_EQ(readOnHost(row, 0), 2);
}

TEST_F(LiveSession, TellsWhetherUnwrittenMemoryMatters) {
  MgpuiRef unwritten = allocate(1, std::nullopt), out = allocate(2, 0);
  auto copy = [&](int64_t factor) {
    return launch(out, [&](MgpuiContext *agent, int64_t block) {
      write(agent, out, block, read(agent, unwritten, 0) * factor);
    });
  };
  Outcome discarded = copy(0);
  EXPECT_EQ(discarded.verdict, Verdict::Verified);
  EXPECT_EQ(discarded.assumptions.size(), 1U);
  Outcome used = copy(1);
  ASSERT_EQ(used.findings.size(), 1U);
  EXPECT_EQ(used.findings[0].check, Check::UnwrittenUsed);
  EXPECT_EQ(readOnHost(out, 0), INT64_MAX);
  EXPECT_EQ(readOnHost(unwritten, 0), INT64_MAX);
}

TEST_F(LiveSession, ChecksStreamsFromCallToCall) {
  MgpuiRef row = allocate(2, 0);
  auto fillOn = [&](StreamId stream) {
    return launch(
        row,
        [&](MgpuiContext *agent, int64_t block) {
          write(agent, row, block, 1);
        },
        0, stream);
  };
  EXPECT_EQ(fillOn(1).verdict, Verdict::Verified);
  EXPECT_EQ(fillOn(1).verdict, Verdict::Verified);
  Outcome racy = fillOn(2);
  ASSERT_EQ(racy.findings.size(), 1U);
  EXPECT_EQ(racy.findings[0].check, Check::StreamRace);
}

TEST_F(LiveSession, RunsNothingAfterAFault) {
  MgpuiRef row = allocate(1, 0);
  Outcome outcome = launch(row, [](MgpuiContext *agent, int64_t) {
    mgpui_fail(agent, Expect, MgpuiFailureAssertion, "never");
  });
  EXPECT_EQ(outcome.stoppedBy, Check::Assertion);
  EXPECT_FALSE(session.call([](MgpuiContext *) { ADD_FAILURE(); }));
  EXPECT_NE(session.finish().verdict, Verdict::Verified);
}

namespace {
class Pages : public testing::Test {
protected:
  void set(Allocation &allocation, const Span &span, uint8_t value) {
    std::byte *data = heap.getData(allocation);
    heap.noteWrite(allocation, {&span, 1});
    allocation.written.add(span);
    for (int64_t run = 0; run < span.count; ++run)
      std::fill_n(data + span.address + (run * span.stride), span.bytes,
                  std::byte{value});
  }

  int get(Allocation &allocation, int64_t address) {
    return std::to_integer<int>(heap.getData(allocation)[address]);
  }

  static constexpr int64_t page = Checkpoint::pageBytes;

  Options options;
  Budget budget{1 << 30};
  Heap heap{options, budget, 1};
};
} // namespace

TEST_F(Pages, AreCopiedOnlyWhereTheyAreWritten) {
  Allocation &bytes = heap.allocate("a", ElementType::U8, {100 * page}, {});
  set(bytes, {0, (50 * page) + 1}, 1);
  Checkpoint checkpoint(Checkpoint::AllMemory);
  Heap::Saving saving(heap, checkpoint);
  // Five runs, each across the end of a page.
  set(bytes, {(10 * page) - 1, 2, 5, 20 * page}, 2);
  EXPECT_EQ(checkpoint.countBytes(), 10 * page);

  checkpoint.keepResults(budget);
  Heap::rewind(checkpoint);
  EXPECT_FALSE(checkpoint.matchesResults());
  EXPECT_EQ(get(bytes, 50 * page), 1);
  EXPECT_EQ(get(bytes, 70 * page), 0xFF);
  EXPECT_EQ(bytes.written.findUnwritten({{0, 100 * page}}).size(), 1U);

  set(bytes, {0, 1}, 3);
  Heap::restoreResults(checkpoint);
  EXPECT_TRUE(checkpoint.matchesResults());
  EXPECT_EQ(get(bytes, 0), 1);
  EXPECT_EQ(get(bytes, 70 * page), 2);
  EXPECT_TRUE(bytes.written.findUnwritten({{70 * page, 1}}).empty());
}

TEST_F(Pages, AreAllCopiedUnderRunsThatLieClose) {
  Allocation &bytes = heap.allocate("a", ElementType::U8, {4 * page}, {});
  set(bytes, {0, 4 * page}, 1);
  Checkpoint checkpoint(Checkpoint::AllMemory);
  Heap::Saving saving(heap, checkpoint);
  set(bytes, {0, 1, 5, page / 2}, 2);
  EXPECT_EQ(checkpoint.countBytes(), 3 * page);
  Heap::rewind(checkpoint);
  EXPECT_EQ(get(bytes, 2 * page), 1);
}

TEST_F(Pages, OfArraysThatOverlapGoBackToTheirFirstBytes) {
  Bytes storage = budget.allocate(16);
  std::fill_n(storage.get(), 16, std::byte{1});
  Allocation &whole = heap.borrow("whole", {ElementType::U8, {16}, storage});
  Allocation &tail = heap.borrow(
      "tail", {ElementType::U8, {8}, Bytes(storage, storage.get() + 8)});
  Checkpoint checkpoint(Checkpoint::CallersArrays);
  Heap::Saving saving(heap, checkpoint);
  set(whole, {8, 1}, 2);
  set(tail, {0, 1}, 3);
  Heap::rewind(checkpoint);
  EXPECT_EQ(get(whole, 8), 1);
}

TEST_F(Pages, PastTheFirstMegabytesTakeNoMemory) {
  constexpr int64_t size = 3 * Backup::mostInMemory;
  Budget tight(size + Backup::mostInMemory + (16 << 20));
  Heap small(options, tight, 1);
  Allocation &bytes = small.allocate("a", ElementType::U8, {size}, {});
  std::byte *data = small.getData(bytes);
  bytes.written.add({0, size});
  data[size - 1] = std::byte{1};
  Checkpoint checkpoint(Checkpoint::AllMemory);
  Heap::Saving saving(small, checkpoint);
  small.noteWrite(bytes, Footprint{{0, size}});
  data[size - 1] = std::byte{2};
  Heap::rewind(checkpoint);
  EXPECT_EQ(data[size - 1], std::byte{1});
}
