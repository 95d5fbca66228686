// Named barriers and the cluster barrier.

#include "Machine.h"

namespace oracle {

/// An exit that stands in for an arrival counts as a relaxed one.
News Machine::releasedByExit(int agent) const {
  return state.agents[agent].view.news.relaxed();
}

/// The agent arrives for its warp, all of whose lanes have come or exited.
void Machine::arriveNamed(int agent) {
  const Op &op = nextOp(agent);
  int block = program.blockOf(agent);
  int id = op.args[0];
  int count = op.args[1];
  NamedBarrierState &barrier = state.named[block * namedBarriersPerBlock + id];
  // NB1, NB3.
  if ((barrier.arrived >> agent & 1) ||
      (barrier.arrived && barrier.count != count))
    fail("barrier-misuse");
  barrier.count = count;
  barrier.arrived |= program.warpOf(agent);
  forEach(program.warpOf(agent), [&](int lane) {
    if (state.agents[lane].hasExited)
      return barrier.gathering |= releasedByExit(lane);
    barrier.gathering |= release(lane, op, true).near;
    if (op.code == Opcode::Sync)
      state.agents[lane].isAsleep = true;
    else
      advance(lane);
  });
  settleNamed(block, id);
}

void Machine::settleNamed(int block, int id) {
  NamedBarrierState &barrier = state.named[block * namedBarriersPerBlock + id];
  int first = block * program.blockSize;
  int end = first + program.blockSize;
  int warps = 0;
  bool canGrow = false;
  bool hasLatecomer = false;
  for (int agent = first; agent < end; ++agent) {
    if (barrier.arrived >> agent & 1) {
      warps += program.laneOf(agent) == 0 ? 1 : 0;
    } else if (!state.agents[agent].hasExited) {
      canGrow = true;
      const Op &op = nextOp(agent);
      hasLatecomer |=
          op.args[0] == id && canRun(agent) &&
          (op.code == Opcode::Sync || op.code == Opcode::SyncArrive);
    }
  }
  // NB4 releases a round that only exited agents could fill.
  bool isFull = warps == barrier.count;
  bool isAbandoned =
      !canGrow && !program.isForked && barrier.count <= program.warpsPerBlock();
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
  barrier.gathering.add(program.blockOf(agent),
                        release(agent, op, !op.has(Modifier::Relaxed)));
  settleCluster();
}

void Machine::waitCluster(int agent, const Op &op) {
  ClusterBarrierState &barrier = state.cluster;
  if (!(barrier.released >> agent & 1))
    fail("barrier-misuse");
  barrier.released &= ~(1U << agent);
  acquire(agent, op, true, barrier.completed.readFrom(program.blockOf(agent)));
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
      barrier.gathering.forAll |= releasedByExit(agent);
  barrier = {.gathering = {},
             .completed = barrier.gathering,
             .arrived = 0,
             .released = barrier.arrived};
}

} // namespace oracle
