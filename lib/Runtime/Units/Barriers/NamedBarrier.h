//===- NamedBarrier.h - One of a block's hardware barriers ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_NAMEDBARRIER_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_NAMEDBARRIER_H

#include "Check/RoundChecker.h"
#include "Model/Cluster.h"
#include "Units/OpLimits.h"

namespace mgpu::rt {

class NamedBarrier {
public:
  /// How many threads have voted in a `bar.red`, and how many of them for true.
  struct Votes {
    int64_t cast = 0, ayes = 0;
  };

  /// `votes` has the agent's own, and after the wait those of the whole round.
  void arrive(Agent &agent, int64_t roundThreads, bool waits, Votes *votes);

  /// Comes before a wait in a round of the whole block. If any is `.aligned`,
  /// PTX wants all threads at one instruction (NB1). `lanes` are those of
  /// `warp` that have come.
  void checkSameSite(Agent &warp, uint32_t lanes, bool isAligned);

  /// Ends the round if only threads that have exited are missing (NB4).
  void releaseIfAbandoned(Block &block);

  /// For observers.
  const ChannelRef &getChannel();

  int64_t id = 0;

private:
  void complete(Block &block);

  RoundChecker checker;
  /// The size of the current round, and how much of it has arrived.
  int64_t threads = 0;
  int64_t arrived = 0;
  /// Those of the round's last such wait.
  Site lastSite = noSite;
  uint64_t lastIteration = 0;
  bool wasAligned = false;
  std::vector<Agent *> waiters;
  std::vector<Votes *> voters;
  /// These serve the trace.
  int64_t round = 0;
  ChannelRef channel;
};

/// The `id` is below `namedBarriers`.
NamedBarrier &getNamedBarrier(Block &block, int64_t id);

/// Checks the id and the count, and then arrives on that barrier.
void arriveOnBarrier(Agent &agent, int64_t id, int64_t threads, bool waits,
                     NamedBarrier::Votes *votes = nullptr);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_NAMEDBARRIER_H
