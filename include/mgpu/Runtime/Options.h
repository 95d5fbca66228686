//===- Options.h - What a user can choose about a run -----------*- C++ -*-===//

#ifndef MGPU_RUNTIME_OPTIONS_H
#define MGPU_RUNTIME_OPTIONS_H

#include "mgpu/Runtime/Vocabulary.h"

#include <array>
#include <atomic>
#include <functional>

namespace mgpu::rt {

/// What unwritten memory reads as. `NaN` gives integers their largest value.
enum class Fill : uint8_t { NaN, Zero };

/// `Exact` gives the bits of the GPU's tensor cores. `Fast` sums in f32, unless
/// the hardware's sums are narrower.
enum class Numerics : uint8_t { Fast, Exact };

/// Lets another thread, or a signal handler, follow a run and stop it.
struct Monitor {
  /// Stops the run within milliseconds, with the verdict `Incomplete`.
  std::atomic<bool> isInterrupted = false;
  /// These count what has started, the launches within their schedule.
  std::atomic<int64_t> schedules = 0, launches = 0;
  /// Those of the latest launch.
  std::atomic<int64_t> blocks = 0, finishedBlocks = 0;
};

/// An event is logged if each list is empty or has its block or buffer.
struct LogFilter {
  std::vector<std::array<int64_t, 3>> blocks = {};
  /// The names of buffers and barriers.
  std::vector<std::string> buffers = {};
};

struct Options {
  /// Clock times are 32 bits wide and advance up to a few times a step.
  static constexpr int64_t highestMaxSteps = 1'000'000'000;
  static constexpr int highestThreads = 4096;
  static constexpr int64_t defaultMaxStack = 1 << 20;

  Arch arch = Arch::Sm90a;
  /// Decides how many clusters run at once, and so how many can be stolen. Zero
  /// means the usual number for `arch`.
  int sms = 0;
  Fill fill = Fill::NaN;
  Severities severities;
  /// Host threads that run blocks. Zero means one for each available core.
  int threads = 0;
  /// Bounds each block, and the host code. A step is a loop iteration, a call,
  /// an op of the dialect, or about a kilobyte of work on tiles.
  int64_t maxSteps = 100'000'000;
  /// Bounds buffers and tiles, in bytes. Zero means 3/4 of the host's memory.
  int64_t maxMemory = 0;
  /// Gets what the program prints, on the thread that started the run. The
  /// callback has 128 KiB of stack.
  std::function<void(std::string_view)> print;
  /// Picks the first schedule and the sampled ones. Under 0, agents take turns.
  uint32_t seed = 0;
  /// Zero means as many as about a second's work allows, up to 1,000.
  int64_t maxSchedules = 0;
  /// If not empty, the one schedule to run, as an `Outcome` names it.
  std::string replay = {};
  /// Without checks, accesses are not compared, and the verdict is at best
  /// `Passed`.
  bool checks = true;
  /// Without the screen, the shadow judges each access of each lane. That is
  /// far slower, and gives the same verdict.
  bool screen = true;
  /// Skips the values that no address, predicate or loop bound depends on.
  bool syncOnly = false;
  /// Stops at the first op that makes a NaN or an infinity.
  bool stopsAtNaN = false;
  /// Makes lanes take turns after each instruction.
  bool lockstep = false;
  /// These fill in `Outcome::recording` and `Outcome::advice`.
  bool records = false;
  bool advises = false;
  /// Fills in `Finding::explanation` and `Finding::cause`, which runs the
  /// blocks that have a finding once more.
  bool explains = true;
  /// If set, gets a line without its newline for each memory and barrier event
  /// of the first schedule. That schedule then runs wholly on the thread that
  /// started the run. The callback must not throw, and has 128 KiB of stack.
  std::function<void(Site, std::string_view)> log = {};
  LogFilter logFilter = {};
  /// May be null.
  Monitor *monitor = nullptr;
  /// The stack of the host code and of each agent, in bytes, which bounds
  /// recursion. It must be at least the default.
  int64_t maxStack = defaultMaxStack;
  Numerics numerics = Numerics::Fast;
  /// `Program::run` fills it in from the program, except for its `caller`.
  Vocabulary vocabulary = {};
};

/// Returns whether `Options::replay` can be `name`.
bool isScheduleName(std::string_view name);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_OPTIONS_H
