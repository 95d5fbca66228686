//===- Chooser.h - Decides what clocks leave open ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLORER_CHOOSER_H
#define MGPU_LIB_RUNTIME_EXPLORER_CHOOSER_H

#include "Check/Moment.h"

#include <algorithm>
#include <compare>
#include <span>

namespace mgpu::rt {

/// Names a flag, alike in every run.
struct FlagName {
  /// A buffer's number, or a block's negative one.
  int64_t memory;
  int64_t address;

  auto operator<=>(const FlagName &) const = default;
};

/// An op on flags, whose agent waits for its turn.
struct Step {
  /// Steps of one group other than `alone` commute.
  static constexpr int alone = 0, reads = -1;

  std::vector<FlagName> flags;
  /// One of the above, or a family of updates.
  int group;
  /// Whether it can run only at some values of its flag.
  bool canBlock;
  Viewpoint agent;
  Site site;
  /// Counts the steps of a launch, in the order that they began to wait.
  int64_t ticket = 0;

  bool commutesWith(const Step &other) const {
    return (group != alone && group == other.group) ||
           std::ranges::find_first_of(flags, other.flags) == flags.end();
  }
};

/// Steers a run. All else in the run follows from its answers.
class Chooser {
public:
  virtual ~Chooser() = default;

  /// Returns which of the steps runs next. Nothing else can run, and the first
  /// has waited longest.
  virtual size_t pick(std::span<const Step *const> ready) = 0;
  /// Returns one of an op's `count` outcomes. The first is the usual one.
  virtual size_t choose(size_t count) = 0;
  /// May change the order in which clusters start.
  virtual void shuffle(std::vector<int64_t> & /*clusters*/) {}

  /// Says that clocks do not fix the use of a flag.
  virtual void noteContended(const FlagName & /*flag*/) {}
  /// Says that the last answer led a loop back to where it was, or could not be
  /// carried out. Either way, another answer covers the rest of this run.
  virtual void noteIdle() {}
  virtual void noteInfeasible() {}
  /// Says that the op at `site` has an outcome which no interleaving gives.
  virtual void noteWeakStep(Site /*site*/) {}
  virtual void endLaunch() {}
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLORER_CHOOSER_H
