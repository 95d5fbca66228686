//===- NamedBarrier.h - One of a block's hardware barriers ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_NAMEDBARRIER_H
#define MGPU_LIB_RUNTIME_MACHINE_NAMEDBARRIER_H

#include "Checker/RoundChecker.h"
#include "Machine/Agent.h"

namespace mgpu::rt {

class NamedBarrier {
public:
  static constexpr int64_t count = 16;

  void arrive(Agent &agent, int64_t barrierId, int64_t roundThreads,
              bool waits);

  /// Ends the round if only threads that have exited are missing (NB4).
  void releaseIfAbandoned(Block &block);

private:
  void complete();
  void traceArrival(Agent &agent, int64_t barrierId, bool waits);

  RoundChecker checker;
  int64_t id = 0;
  /// The size of the current round, and how much of it has arrived.
  int64_t threads = 0;
  int64_t arrived = 0;
  std::vector<Agent *> waiters;
  /// These serve the trace.
  int64_t round = 0;
  ChannelRef channel;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_NAMEDBARRIER_H
