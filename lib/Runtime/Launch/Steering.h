//===- Steering.h - What makes one run differ from another ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_STEERING_H
#define MGPU_LIB_RUNTIME_LAUNCH_STEERING_H

#include "Launch/LaunchObserver.h"
#include "Model/Policy.h"

#include <deque>

namespace mgpu::rt {

/// For each device, the order in which its clusters start.
using StartOrder = std::vector<std::vector<int64_t>>;

struct Steering {
  TurnOrder order = {};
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
  LaunchObserver observer{nullptr};
  /// By the number of a launch: the plan that its screen has settled on. A run
  /// that repeats another exactly is given that one's.
  std::map<int64_t, Plan> plans = {};
  /// How many have started.
  int64_t launches = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_STEERING_H
