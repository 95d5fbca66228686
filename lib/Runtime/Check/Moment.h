//===- Moment.h - Events that any cluster can compare -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_MOMENT_H
#define MGPU_LIB_RUNTIME_CHECK_MOMENT_H

#include "Check/Timeline.h"

namespace mgpu::rt {

struct Moment {
  ClusterNumber cluster;
  Stamp stamp;
};

/// An agent that is about to run an op.
struct Viewpoint {
  const Timeline *timeline;
  ClusterNumber cluster;

  Moment now() const { return {cluster, timeline->now().stamp}; }

  bool isAfter(const Moment &moment, Order order = Visible) const {
    return moment.cluster == cluster ? timeline->isAfter(moment.stamp, order)
                                     : timeline->getHistory().covers(
                                           moment.cluster, moment.stamp, order);
  }
};

/// Moments that some later op must follow. It drops those that another one
/// vouches for, where that is cheap to tell.
class MomentSet {
public:
  void add(const Moment &moment);
  /// Adds the moment of `agent`.
  void add(const Viewpoint &agent);

  bool empty() const { return moments.empty(); }
  bool precedes(const Viewpoint &agent) const;
  bool precedes(const History &past) const;

private:
  std::vector<Moment> moments;
  size_t sizeToCompactAt = 16;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_MOMENT_H
