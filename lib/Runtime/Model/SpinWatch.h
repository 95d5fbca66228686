//===- SpinWatch.h - Tells a spin from a choice -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_SPINWATCH_H
#define MGPU_LIB_RUNTIME_MODEL_SPINWATCH_H

#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

class Agent;
class MBarrier;

/// A loop iteration is *idle* if it ends with the values that it began with,
/// and its agent has only read. No later op can tell that it ran. Times are
/// ticks of the agent's cluster.
class SpinWatch {
public:
  struct Test {
    Site site;
    const MBarrier *barrier;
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
  void noteFallback(Agent &agent, const MBarrier *barrier, int64_t phase) const;
  void noteObserved(const MBarrier *barrier, int64_t phase);
  /// Says that the chooser has just answered for this agent.
  void noteAnswer(Agent &agent);
  /// Says that a loop has the values that it had at `since`.
  void noteRepeat(Agent &agent, int64_t since);

  /// Makes choices of the failures that nothing has explained.
  void finish(Agent &agent);

private:
  struct Dated {
    Site site;
    int64_t tick;
  };

  void flush(Agent &agent);
  bool canOnlyRepeatRaces(int64_t since) const;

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
