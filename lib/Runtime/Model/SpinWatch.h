//===- SpinWatch.h - Tells a spin from a choice -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_SPINWATCH_H
#define MGPU_LIB_RUNTIME_MODEL_SPINWATCH_H

#include "mgpu/Runtime/Finding.h"

#include <set>

namespace mgpu::rt {

class Agent;
class Flag;
class PhaseChecker;

/// A loop iteration is *idle* if it ends with the values that it began with,
/// and its agent has only read. No later op can tell that it ran. Times are
/// ticks of the agent's cluster.
class SpinWatch {
public:
  struct Test {
    Site site;
    const PhaseChecker *barrier;
    int64_t phase;

    bool operator==(const Test &) const = default;
  };

  void noteEffect(int64_t tick) {
    lastEffect = tick;
    reads.clear();
  }
  /// An iteration that acquires is no longer as good as none for a test.
  void noteAcquire(int64_t tick) { lastLesson = tick; }
  /// Tells of a read that could race. Only a steered run needs to.
  void noteRead(Site site, int64_t tick);

  /// Tells of a test whose outcome clocks do not fix. It leaves no choice if
  /// its failure is all that an idle iteration learns, and its retry then
  /// passes.
  void noteTest(Agent &agent, const Test &test, bool passes);
  /// Tells of a failed test that `MgpuiSyncShortcut` describes. It leaves no
  /// choice if `noteObserved` follows for its phase.
  void noteShortcut(Agent &agent, const Test &test);
  /// Tells of the wait that such a test would have spared, had it passed.
  void noteFallback(Agent &agent, const PhaseChecker *barrier,
                    int64_t phase) const;
  void noteObserved(const PhaseChecker *barrier, int64_t phase);
  /// Says that a chooser has just given this agent its answer with `number`.
  void noteAnswer(Agent &agent, int64_t number);
  /// Says that a loop has the values that it had at `since`.
  void noteRepeat(Agent &agent, int64_t since);

  /// Makes choices of the failures that nothing has explained.
  void finish(Agent &agent);

  /// Returns whether it has never tested or polled anything.
  bool isBlank() const {
    return !failed && !retried && !failedTest && lastShortcuts.empty() &&
           flagsRead.empty() && answers < 0;
  }

  /// Counts a loop iteration. Returns whether it is time to let others run.
  bool endsTurn() { return ++iterations % iterationsPerTurn == 0; }

  /// Tells of an atomic read. Returns whether its op has read the flag before.
  bool rereads(Site site, const Flag &flag) {
    return !flagsRead.emplace(site, &flag).second;
  }

  /// The latest test of an mbarrier that failed.
  struct FailedTest {
    int64_t version;
    Site site;
    std::function<std::string()> describe;
  };
  std::optional<FailedTest> failedTest;
  /// For its latest poll: names an op that took away a value that it wanted.
  std::function<std::optional<Note>()> explainPoll;

private:
  static constexpr int64_t iterationsPerTurn = 1024;

  struct Dated {
    Site site;
    int64_t tick;
  };

  void flush(Agent &agent);
  bool canOnlyRepeatRaces(int64_t since) const;

  int64_t iterations = 0;
  std::set<std::pair<Site, const Flag *>> flagsRead;
  int64_t lastEffect = 0;
  std::optional<Test> failed, retried;
  int64_t failedAt = 0;
  /// The last time that it learned anything but the outcome of `failed`.
  int64_t lastLesson = 0;
  /// The last of each op, and those of them whose phase is yet to be observed.
  std::vector<Test> lastShortcuts, shortcuts;

  /// The first read by each op since the last effect.
  std::vector<Dated> reads;
  /// The chooser's last answer for it, the time of the one before, and how many
  /// the chooser had given by then.
  Dated answer = {noSite, 0};
  int64_t answerBefore = 0;
  int64_t answers = -1;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_SPINWATCH_H
