//===- SpinWatch.h - Tells a spin from a choice -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_SPINWATCH_H
#define MGPU_LIB_RUNTIME_MACHINE_SPINWATCH_H

#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

class Agent;
class MBarrier;

/// A loop iteration is *idle* if it ends with the values that it began with,
/// and its agent has only read. A run is as good without it. Times are ticks of
/// the agent's cluster.
class SpinWatch {
public:
  struct Test {
    Site site;
    const MBarrier *barrier;
    int64_t phase;

    bool operator==(const Test &) const = default;
  };

  void noteEffect(int64_t tick) { lastEffect = tick; }
  /// Tells of a test whose outcome clocks do not fix. It leaves no choice if
  /// its failure is all that an idle iteration learns, and its retry then
  /// passes.
  void noteTest(Agent &agent, const Test &test, bool passes);
  /// Says that the chooser has just answered for this agent.
  void noteAnswer(Agent &agent);
  /// Says that a loop has the values that it had at `since`.
  void noteRepeat(Agent &agent, int64_t since);

  /// Makes a choice of the failure that no idle iteration has explained.
  void flush(Agent &agent);

private:
  int64_t lastEffect = 0;
  std::optional<Test> failed, retried;
  int64_t failedAt = 0;
  /// The last time that an earlier failure was flushed.
  int64_t lastChoice = 0;
  /// When the chooser last answered for it, and how often it had by then.
  int64_t answeredAt = 0;
  int64_t answers = -1;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_SPINWATCH_H
