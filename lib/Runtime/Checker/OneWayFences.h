//===- OneWayFences.h - Proxy fences that come in two halves ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_ONEWAYFENCES_H
#define MGPU_LIB_RUNTIME_CHECKER_ONEWAYFENCES_H

#include "Checker/Moment.h"

#include <map>

namespace mgpu::rt {

/// Keeps one half of each such fence, for whoever follows it to take up. They
/// are too rare to deserve an order of their own in every clock.
template <typename Half>
class OneWayFences {
public:
  void add(const Moment &moment, Half half) {
    byAgent[{moment.cluster, moment.stamp.component}].emplace_back(
        moment, std::move(half));
  }

  /// Calls `use` on the last half of each agent that `follower` is after.
  template <typename Use>
  void forEachPast(const Viewpoint &follower, Order order,
                   const Use &use) const {
    for (const auto &[agent, halves] : byAgent) {
      auto end = std::ranges::partition_point(halves, [&](const auto &half) {
        return follower.isAfter(half.first, order);
      });
      if (end != halves.begin())
        use(std::prev(end)->second);
    }
  }

private:
  std::map<std::pair<ClusterNumber, Component>,
           std::vector<std::pair<Moment, Half>>>
      byAgent;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_ONEWAYFENCES_H
