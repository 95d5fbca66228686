// Named barriers and the cluster barrier.

#include "Machine.h"

namespace oracle {

News Machine::releasedBy(int agent, const Op &op) const {
  const AgentState &self = state.agents[agent];
  if (!op.has(Modifier::Relaxed))
    return self.view.news;
  News news = self.view.news.relaxed();
  news |= self.published;
  return news;
}

/// An exit that stands in for an arrival counts as a relaxed one.
News Machine::releasedByExit(int agent) const {
  return state.agents[agent].view.news.relaxed();
}

void Machine::arriveNamed(int agent, const Op &op) {
  int block = program.blockOf(agent);
  int id = op.args[0];
  int count = op.args[1];
  NamedBarrierState &barrier = state.named[block * namedBarriersPerBlock + id];
  // NB1, NB3.
  if ((barrier.arrived >> agent & 1) ||
      (barrier.arrived && barrier.count != count))
    fail("barrier-misuse");
  barrier.count = count;
  barrier.arrived |= 1U << agent;
  barrier.gathering |= state.agents[agent].view.news;
  settleNamed(block, id);
}

void Machine::settleNamed(int block, int id) {
  NamedBarrierState &barrier = state.named[block * namedBarriersPerBlock + id];
  int first = block * program.blockSize;
  int end = first + program.blockSize;
  bool canGrow = false;
  bool hasLatecomer = false;
  for (int agent = first; agent < end; ++agent) {
    if ((barrier.arrived >> agent & 1) || state.agents[agent].hasExited)
      continue;
    canGrow = true;
    const Op &op = nextOp(agent);
    hasLatecomer |= op.args[0] == id &&
                    (op.code == Opcode::Sync || op.code == Opcode::SyncArrive);
  }
  // NB4 releases a round that only exited agents could fill.
  bool isFull = std::popcount(barrier.arrived) == barrier.count;
  bool isAbandoned =
      !canGrow && !program.isForked && barrier.count <= program.blockSize;
  if (!barrier.arrived || !(isFull || isAbandoned))
    return;
  // One step sooner, the latecomer would have been in this round (NB3).
  if (hasLatecomer)
    fail("phase");
  for (int agent = first; agent < end && !isFull; ++agent)
    if (!(barrier.arrived >> agent & 1))
      barrier.gathering |= releasedByExit(agent);

  for (int agent = first; agent < end; ++agent) {
    AgentState &sleeper = state.agents[agent];
    if (!sleeper.isAsleep || nextOp(agent).args[0] != id)
      continue;
    sleeper.isAsleep = false;
    sleeper.view.news |= barrier.gathering;
    advance(agent);
  }
  barrier = {};
}

/// CL1.
void Machine::arriveCluster(int agent, const Op &op) {
  ClusterBarrierState &barrier = state.cluster;
  if ((barrier.arrived | barrier.released) >> agent & 1)
    fail("barrier-misuse");
  barrier.arrived |= 1U << agent;
  barrier.gathering |= releasedBy(agent, op);
  settleCluster();
}

void Machine::waitCluster(int agent) {
  ClusterBarrierState &barrier = state.cluster;
  if (!(barrier.released >> agent & 1))
    fail("barrier-misuse");
  barrier.released &= ~(1U << agent);
  state.agents[agent].view.news |= barrier.completed;
}

void Machine::settleCluster() {
  ClusterBarrierState &barrier = state.cluster;
  if (!barrier.arrived)
    return;
  for (int agent = 0; agent < program.numAgents(); ++agent)
    if (!(barrier.arrived >> agent & 1) && !state.agents[agent].hasExited)
      return;
  for (int agent = 0; agent < program.numAgents(); ++agent)
    if (!(barrier.arrived >> agent & 1))
      barrier.gathering |= releasedByExit(agent);
  barrier = {.gathering = {},
             .completed = barrier.gathering,
             .arrived = 0,
             .released = barrier.arrived};
}

} // namespace oracle
