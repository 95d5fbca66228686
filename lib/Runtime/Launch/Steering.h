//===- Steering.h - What makes one run differ from another ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_STEERING_H
#define MGPU_LIB_RUNTIME_LAUNCH_STEERING_H

#include "Explorer/Chooser.h"
#include "Support/FindingLog.h"
#include "Support/Random.h"
#include "System/Arguments.h"

#include <deque>

namespace mgpu::rt {

class Outputs;
class Tracer;

/// For each device, the order in which its clusters start.
using StartOrder = std::vector<std::vector<int64_t>>;

/// A choice of the simulation that only a rerun can show not to matter.
enum class Premise : uint8_t {
  LowestLaneElected,
  CommitPassesOn,
  OwnRows,
  LanesRunTogether,
  LowestColumns,
  FragmentLayout,
  OpaqueBits,
};

/// Those that a run has made, each with its first op.
using Premises = std::map<Premise, Site>;

/// Changes what PTX leaves open, to tell whether a program depends on it.
struct Variation {
  /// What each byte of unwritten memory holds.
  std::optional<uint8_t> fill = {};
  /// If set, the fill changes only for this read.
  std::optional<Defect> read = {};
  std::optional<Premise> dropped = {};
  /// How many lanes `elect.sync` goes back from the lowest, round the warp.
  int electionShift = 0;

  explicit operator bool() const { return fill || dropped; }
};

struct Steering {
  /// Returns the numbers that perturb the turns of agents, if any do.
  std::optional<Random> getRandom(uint32_t stream) const {
    return seed == 0 ? std::nullopt : std::optional(Random(seed, stream));
  }

  Arguments &arguments;
  Outputs &outputs;
  uint32_t seed = 0;
  /// If set, the run is *steered*: one host thread runs all, and each op whose
  /// outcome clocks may not fix asks this.
  Chooser *chooser = nullptr;
  /// An order for each launch whose clusters communicate, or an empty one if
  /// that launch left no choice. A mirrored run takes these, and any other
  /// makes them.
  std::deque<StartOrder> mirrors = {};
  bool isMirrored = false;
  /// Cleared by a launch of which the chooser cannot reach every schedule.
  bool reachesAll = true;
  /// May be null.
  Tracer *tracer = nullptr;
  /// How many have started.
  int64_t launches = 0;
  Variation variation = {};
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_STEERING_H
