//===- OneWayFences.h - Proxy fences that come in two halves ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ONEWAYFENCES_H
#define MGPU_LIB_RUNTIME_CHECK_ONEWAYFENCES_H

#include "Check/Moment.h"

#include <map>

namespace mgpu::rt {

/// Keeps one half of each such fence, for whoever follows it to take up. They
/// are too rare to deserve an order of their own in every clock.
template <typename Half>
class OneWayFences {
public:
  /// A half makes its agent's earlier ones needless only if they have the same
  /// scope and address.
  void add(const Moment &moment, Half half, int scope = 0,
           uint64_t address = 0) {
    series[{moment.cluster, moment.stamp.component, scope, address}]
        .emplace_back(moment, std::move(half));
  }

  /// Calls `use` on the last half of each series that `follower` is after.
  template <typename Use>
  void forEachPast(const Viewpoint &follower, Order order,
                   const Use &use) const {
    for (const auto &[key, halves] : series) {
      auto end = std::ranges::partition_point(halves, [&](const auto &half) {
        return follower.isAfter(half.first, order);
      });
      if (end != halves.begin())
        use(std::prev(end)->second);
    }
  }

private:
  std::map<std::tuple<ClusterNumber, Component, int, uint64_t>,
           std::vector<std::pair<Moment, Half>>>
      series;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ONEWAYFENCES_H
