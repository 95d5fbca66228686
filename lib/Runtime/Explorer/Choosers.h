//===- Choosers.h - Choosers that need no earlier run -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLORER_CHOOSERS_H
#define MGPU_LIB_RUNTIME_EXPLORER_CHOOSERS_H

#include "Explorer/Chooser.h"
#include "Explorer/Schedule.h"
#include "Support/Random.h"

namespace mgpu::rt {

/// Repeats a run of a `PathSearch`. It takes any path, for any program.
class PathFollower final : public Chooser {
public:
  explicit PathFollower(Path path) : path(std::move(path)) {}

  size_t pick(std::span<const Step *const> ready) override {
    return choose(ready.size());
  }
  size_t choose(size_t count) override;

private:
  Path path;
  uint32_t questions = 0;
};

/// Gives each agent a random priority, runs the highest, and now and then draws
/// that one's again. Unlike a uniform pick, this often keeps one agent back for
/// a long time, which is what most ordering bugs need.
class Sampler final : public Chooser {
public:
  explicit Sampler(uint32_t seed);

  size_t pick(std::span<const Step *const> ready) override;
  size_t choose(size_t count) override { return random.below(count); }
  void shuffle(std::vector<int64_t> &clusters) override;
  void endLaunch() override { priorities.clear(); }

private:
  Random random;
  /// How many steps an agent keeps its priority for, on average.
  uint64_t meanRun;
  std::map<std::pair<ClusterNumber, Component>, uint64_t> priorities;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLORER_CHOOSERS_H
