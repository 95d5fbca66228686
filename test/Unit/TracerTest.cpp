//===- TracerTest.cpp - The recording and the log of a run ----------------===//

#include "mgpu/Runtime/Session.h"

#include "gtest/gtest.h"

#include <algorithm>
#include <map>
#include <thread>

using namespace mgpu::rt;

namespace {
/// In each step, one warpgroup copies a row in and the other reads it.
struct Pipeline {
  enum Op : uint8_t {
    Other,
    Launch,
    Stage,
    Full,
    Empty,
    Loop,
    Expect,
    Copy,
    WaitEmpty,
    WaitFull,
    Read,
    Fence,
    Free,
    Count
  };
  static constexpr auto type = static_cast<int64_t>(ElementType::I64);
  static constexpr int64_t words = 16, bytes = words * 8;

  Outcome run(const Options &options);
  void runAgent(MgpuiContext *agent) const;

  int64_t blocks = 1, steps = 3;
  /// Where the reader leaves its proxy fence out.
  int64_t badBlock = -1, badStep = -1;
  /// Where it does not free the row.
  int64_t stuckStep = -1;
  /// The last block adds one to this, in place.
  Array counter = *Array::allocate(ElementType::I64, {1});
  MgpuiRef source = 0, counterRef = 0;
};
} // namespace

void Pipeline::runAgent(MgpuiContext *agent) const {
  MgpuiRef stage = mgpui_smem_alloc(agent, Stage, "stage", type, &words, 1,
                                    nullptr, 0, 0, 0, 64);
  MgpuiRef full = mgpui_mbarrier_alloc(agent, Full, "full", 1, 1, 1, bytes, 0);
  MgpuiRef empty =
      mgpui_mbarrier_alloc(agent, Empty, "empty", 1, 1, 1, bytes + 8, 0);
  int64_t block = mgpui_block_id(agent, Other, 0);
  bool isProducer = mgpui_warpgroup_id(agent, Other) == 0;
  int64_t start = 0, size = 1, value = 0;
  mgpui_loop_enter(agent, Loop, 0, 1);
  for (int64_t step = 0; step < steps; ++step) {
    mgpui_step(agent, Loop);
    if (isProducer) {
      mgpui_mbarrier_arrive(agent, Expect, full, 0, 1, bytes, 0);
      mgpui_bulk_load(agent, Copy, source, &start, stage, full, 0, 0, 0);
      mgpui_mbarrier_wait(agent, WaitEmpty, empty, 0, MgpuiPhaseNext, 0, 0);
      continue;
    }
    mgpui_mbarrier_wait(agent, WaitFull, full, 0, MgpuiPhaseNext, 0, 0);
    mgpui_load(agent, Read, stage, &start, &size, nullptr, &value);
    if (block != badBlock || step != badStep)
      mgpui_fence_proxy_async(agent, Fence, MgpuiFenceSmem);
    if (step != stuckStep)
      mgpui_mbarrier_arrive(agent, Free, empty, 0, 1, 0, 0);
  }
  mgpui_loop_exit(agent, Loop);
  if (isProducer && block == blocks - 1) {
    mgpui_load(agent, Count, counterRef, &start, &size, nullptr, &value);
    ++value;
    mgpui_store(agent, Count, counterRef, &start, &size, nullptr, &value);
  }
}

Outcome Pipeline::run(const Options &options) {
  std::fill_n(counter.data.get(), counter.byteSize(), std::byte{0});
  auto program = [&](MgpuiContext *host) {
    counterRef = importArray(host, "counter", counter);
    source = mgpui_gmem_alloc(host, Other, "source", type, &words, 1);
    int64_t zero = 0;
    mgpui_fill(host, Other, source, &zero);
    std::array<int64_t, 3> grid = {blocks, 1, 1}, cluster = {1, 1, 1};
    auto self = reinterpret_cast<int64_t>(this);
    mgpui_launch(
        host, Launch,
        [](MgpuiContext *agent, void *captures) {
          (*static_cast<Pipeline **>(captures))->runAgent(agent);
        },
        &self, 1, grid.data(), 2, 0, bytes + 16, &counterRef, 1, cluster.data(),
        0, nullptr, 0);
    return std::vector<Array>();
  };
  std::vector<Array> results;
  return explore(options, program, results);
}

using Strings = std::vector<std::string>;

static std::string nameSlice(const Recording &recording, size_t index) {
  const Recording::Slice &slice = recording.slices.at(index);
  const Recording::Track &track = recording.tracks.at(slice.track);
  return track.block + " " + track.name + ": " + slice.name;
}

static Strings listMarks(const Recording &recording) {
  Strings names;
  for (const Recording::Mark &mark : recording.marks)
    names.push_back(nameSlice(recording, mark.slice));
  std::ranges::sort(names);
  return names;
}

static Strings listAll(const Recording &recording) {
  Strings lines = listMarks(recording);
  for (size_t i = 0; i < recording.slices.size(); ++i)
    lines.push_back(nameSlice(recording, i) + " at " +
                    std::to_string(recording.slices[i].start));
  for (auto [from, to] : recording.arrows)
    lines.push_back(std::to_string(from) + " to " + std::to_string(to));
  return lines;
}

static void expectConsistentTimes(const Recording &recording) {
  std::map<size_t, std::map<int64_t, int64_t>> byAgent;
  for (const Recording::Slice &slice : recording.slices) {
    EXPECT_LT(slice.start, slice.end) << slice.name;
    if (!recording.tracks[slice.track].name.ends_with("TMA"))
      EXPECT_TRUE(byAgent[slice.track].emplace(slice.start, slice.end).second);
  }
  for (const auto &[track, slices] : byAgent) {
    int64_t before = 0;
    for (auto [start, end] : slices) {
      EXPECT_LE(before, start);
      before = end;
    }
  }
  for (auto [from, to] : recording.arrows) {
    EXPECT_EQ(recording.slices[to].activity, Recording::Activity::Wait);
    EXPECT_LT(recording.slices[from].end, recording.slices[to].end);
  }
}

TEST(Recording, ShowsAllOfASmallRun) {
  Outcome outcome = Pipeline().run({.records = true});
  ASSERT_EQ(outcome.verdict, Verdict::Verified);
  const Recording &recording = outcome.recording;
  Strings tracks;
  for (const Recording::Track &track : recording.tracks)
    tracks.push_back(track.name);
  EXPECT_EQ(tracks, (Strings{"warpgroup 0", "warpgroup 0 TMA", "warpgroup 1"}));
  // Each step has three ops and a copy on one side, and four ops on the other.
  EXPECT_EQ(recording.slices.size(), (3U * 8) + 2);
  std::map<std::pair<Site, Site>, int> arrows;
  for (auto [from, to] : recording.arrows)
    ++arrows[{recording.slices[from].site, recording.slices[to].site}];
  EXPECT_EQ(arrows,
            (decltype(arrows){{{Pipeline::Expect, Pipeline::WaitFull}, 3},
                              {{Pipeline::Copy, Pipeline::WaitFull}, 3},
                              {{Pipeline::Free, Pipeline::WaitEmpty}, 3}}));
  EXPECT_TRUE(recording.marks.empty());
  EXPECT_EQ(recording.omissions, Strings());
  expectConsistentTimes(recording);
}

TEST(Recording, StaysSmallAndKeepsAFindingDeepInALoop) {
  Pipeline pipeline{.steps = 20'000, .badBlock = 0, .badStep = 12'345};
  Recording recording = pipeline.run({.records = true}).recording;
  EXPECT_LT(recording.slices.size(), 2500U);
  EXPECT_EQ(
      listMarks(recording),
      (Strings{
          "launch 0, block (0, 0, 0) warpgroup 0 TMA: bulk read of "
          "'source'[0:16], bulk write of 'stage'[0:16], in iteration 12346",
          "launch 0, block (0, 0, 0) warpgroup 1: plain read of "
          "'stage'[0], in iteration 12345"}));
  for (const char *nearby : {"iteration 12330", "iteration 12350"})
    EXPECT_TRUE(std::ranges::any_of(recording.slices, [&](const auto &slice) {
      return slice.name.ends_with(nearby);
    }));
  ASSERT_EQ(recording.omissions.size(), 1U);
  EXPECT_NE(recording.omissions[0].find("left out"), std::string::npos);
  expectConsistentTimes(recording);
}

TEST(Recording, OfALargeGridIsTheSameOnAnyThreads) {
  Pipeline pipeline{.blocks = 1000, .badBlock = 700, .badStep = 1};
  Recording recording = pipeline.run({.threads = 1, .records = true}).recording;
  EXPECT_EQ(recording.tracks.size(), 5U * 3);
  EXPECT_EQ(recording.tracks.back().block, "launch 0, block (700, 0, 0)");
  EXPECT_EQ(recording.marks.size(), 2U);
  ASSERT_EQ(recording.omissions.size(), 1U);
  EXPECT_TRUE(recording.omissions[0].starts_with(
      "Launch 0 shows 5 of its 1000 blocks"));
  EXPECT_EQ(listAll(pipeline.run({.threads = 4, .records = true}).recording),
            listAll(recording));
}

TEST(Recording, MarksTheOpenWaitsOfADeadlock) {
  Recording recording =
      Pipeline{.stuckStep = 1}.run({.records = true}).recording;
  EXPECT_EQ(listMarks(recording),
            (Strings{"launch 0, block (0, 0, 0) warpgroup 0: wait for 'empty' "
                     "phase 1, never over, in iteration 1",
                     "launch 0, block (0, 0, 0) warpgroup 1: wait for 'full' "
                     "phase 2, never over, in iteration 2"}));
  expectConsistentTimes(recording);
}

TEST(Recording, LeavesOutBlocksAfterTheOneThatStops) {
  Pipeline pipeline{.blocks = 8, .steps = 200, .stuckStep = 150};
  Recording recording = pipeline.run({.threads = 4, .records = true}).recording;
  EXPECT_EQ(recording.tracks.back().block, "launch 0, block (0, 0, 0)");
}

TEST(Explanation, LeavesTheArgumentsAndTheScheduleCountAlone) {
  Pipeline pipeline{.badBlock = 0, .badStep = 1};
  Outcome outcome = pipeline.run({});
  ASSERT_EQ(outcome.findings.size(), 1U);
  EXPECT_FALSE(outcome.findings[0].explanation.empty());
  EXPECT_EQ(outcome.schedules, 1);
  EXPECT_EQ(*reinterpret_cast<int64_t *>(pipeline.counter.data.get()), 1);
  EXPECT_TRUE(outcome.recording.slices.empty());

  outcome = pipeline.run({.explains = false});
  ASSERT_EQ(outcome.findings.size(), 1U);
  EXPECT_TRUE(outcome.findings[0].explanation.empty());
}

static Strings getLog(Pipeline pipeline, LogFilter filter) {
  Strings lines;
  auto log = [&, starter = std::this_thread::get_id()](Site site,
                                                       std::string_view line) {
    EXPECT_EQ(std::this_thread::get_id(), starter);
    lines.push_back(std::to_string(site) + " " + std::string(line));
  };
  pipeline.run({.threads = 4, .log = log, .logFilter = std::move(filter)});
  return lines;
}

TEST(Log, IsFilteredByBlockAndBuffer) {
  std::string producer = " launch 0, block (2, 0, 0) warpgroup 0 warps 0-3: ";
  std::string consumer = " launch 0, block (2, 0, 0) warpgroup 1 warps 0-3: ";
  EXPECT_EQ(
      getLog({.blocks = 8, .steps = 1}, {{{2, 0, 0}}, {"stage", "empty"}}),
      (Strings{"7" + producer + "bulk write of 'stage'[0:16], in iteration 0",
               "8" + producer + "wait for 'empty' phase 0, in iteration 0",
               "10" + consumer + "plain read of 'stage'[0], in iteration 0",
               "12" + consumer + "arrive on 'empty' phase 0, in iteration 0",
               "8" + producer + "pass 'empty' phase 0, in iteration 0"}));
}

TEST(Log, HasEachEventOnceAndBlocksInOrder) {
  // The finding makes for a rerun, which must not be logged.
  Strings lines =
      getLog({.blocks = 8, .badBlock = 3, .badStep = 0}, {{}, {"source"}});
  ASSERT_EQ(lines.size(), 8U * 3);
  EXPECT_TRUE(std::ranges::is_sorted(lines));
}
