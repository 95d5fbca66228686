//===- ClusterBarrier.h - The barrier of a whole cluster --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_CLUSTERBARRIER_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_CLUSTERBARRIER_H

#include "Model/Cluster.h"

namespace mgpu::rt {

/// Every live warp takes part in every round, so no clock is needed to tell
/// which round an arrival falls in (CL1).
class ClusterBarrier : public UnitState {
public:
  explicit ClusterBarrier(const Cluster &cluster);

  void arrive(Agent &agent, bool relaxed);
  /// For a lane that releases, although its warp is about to arrive relaxed.
  void release(Agent &lane);
  void wait(Agent &agent);
  void noteExit(Agent &agent) override;

  /// For observers.
  const ChannelRef &getChannel();

private:
  /// How many rounds one warp has arrived in, and waited for.
  struct Rounds {
    int64_t arrived = 0, awaited = 0;
  };

  std::span<Rounds> getRounds(const Agent &agent);
  void settle();
  void carryFences(Agent &agent);

  int64_t live = 0, missing = 0;
  int64_t completed = 0;
  std::vector<Rounds> rounds;
  Clock open, last;
  /// By rank: what fences in the scope of a block have released to it.
  std::map<int, Clock> openInBlocks, lastInBlocks;
  /// The exits that the last round, the open one and the next count on.
  std::optional<Clock> lastExits, openExits, nextExits;
  WaitList waiters;
  ChannelRef channel;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_CLUSTERBARRIER_H
