//===- Exploration.h - Runs something in one schedule or many ---*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_EXPLORATION_H
#define MGPU_LIB_RUNTIME_LAUNCH_EXPLORATION_H

#include "Launch/Steering.h"

namespace mgpu::rt {

/// What came of one schedule.
struct Attempt {
  /// Takes in what its steering has learnt. `bytes` are those that a rerun may
  /// have to put back.
  void finish(Steering &steering, int64_t bytes);

  Journal journal;
  std::optional<Check> stoppedBy = {};
  std::vector<Array> results = {};
  std::deque<StartOrder> mirrors = {};
  std::map<int64_t, Plan> plans = {};
  bool reachesAll = true;
  int64_t bytes = 0;
  int64_t work = 0;
  int64_t launches = 0;
};

/// A launch or a whole program, with the memory that it starts from.
class Replayable {
public:
  virtual ~Replayable() = default;

  /// Runs it from its start. Calls `conclude` while the run's buffers exist.
  virtual Attempt run(const Options &options, const Variation &variation,
                      Steering &steering,
                      const std::function<void(const Attempt &)> &conclude) = 0;

  /// Returns whether the latest run has left memory as the first did.
  virtual bool matchesFirstRun() const = 0;

  /// Makes the next run count as the first.
  virtual void forgetRuns() {}
};

/// Runs `subject` once. If it `mayRunAgain`, it then does so for other
/// schedules and to explain findings. Memory is left as the last run leaves it,
/// and `results` are those of the first.
Outcome explore(const Options &options, Replayable &subject, bool mayRunAgain,
                std::vector<Array> &results);

/// Does the same for a first run that is over, and had the seed of `options`.
/// Without a subject, there is no other.
Outcome exploreFrom(const Options &options, Replayable *subject, Attempt first);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_EXPLORATION_H
