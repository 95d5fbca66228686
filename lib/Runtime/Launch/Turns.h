//===- Turns.h - Agents that wait until nothing else can run ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_TURNS_H
#define MGPU_LIB_RUNTIME_LAUNCH_TURNS_H

#include "Model/Policy.h"

#include <functional>
#include <map>

namespace mgpu::rt {

/// Holds the agents of one launch at the ops whose order can matter.
class Turns {
public:
  explicit Turns(Chooser *chooser) : chooser(chooser) {}

  /// Blocks until `resume` picks the agent. Without a chooser, the lowest
  /// `rank` goes first. Returns false if the agent only looks ahead.
  bool await(Agent &agent, Step step, int rank, const Condition &condition);
  /// Blocks until the agent is woken, or else no other can go on.
  void awaitOthers(Agent &agent);

  /// Wakes one agent and returns it, or null if none can go on.
  Agent *resume();

  bool hasWaiters() const { return !waiters.empty(); }
  bool hasHadSteps() const { return tickets > 0; }

private:
  struct Waiter {
    Agent *agent;
    Step step;
    const Condition *condition;
  };
  using Waiters = std::multimap<int, Waiter>;

  Waiters::iterator pick();

  Chooser *chooser;
  Waiters waiters;
  std::vector<Agent *> sleepers;
  int64_t tickets = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_TURNS_H
