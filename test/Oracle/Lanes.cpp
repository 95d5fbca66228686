// The ops for which the lanes of a warp wait for each other.

#include "Machine.h"

namespace oracle {

using enum Opcode;

/// The agents that run the agent's next op together.
AgentSet Machine::groupOf(int agent) const {
  const Op &op = nextOp(agent);
  switch (op.code) {
  case WarpSync:
  case Shuffle:
  case Vote:
    return (program.warpOf(agent) & op.args[0]
                                        << (agent - program.laneOf(agent))) |
           1U << agent;
  case Sync:
  case SyncArrive:
  case ClusterArrive:
  case ClusterWait:
    return program.warpOf(agent);
  default:
    return 1U << agent;
  }
}

AgentSet Machine::withoutExited(AgentSet agents) const {
  forEach(agents, [&](int agent) {
    if (state.agents[agent].hasExited)
      agents &= ~(1U << agent);
  });
  return agents;
}

/// Once all of a group have come to the same op, the first steps for all (LN1).
bool Machine::leadsGroup(int agent) const {
  AgentSet group = withoutExited(groupOf(agent));
  bool leads = std::countr_zero(group) == agent;
  forEach(group, [&](int lane) {
    leads &= isAwake(lane) && nextOp(lane).isLike(nextOp(agent));
  });
  return leads;
}

bool Machine::partWarps() {
  bool hasParted = false;
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    if (nextOp(agent).code == Vote && nextOp(agent).has(Modifier::Assumed)) {
      advance(agent);
      hasParted = true;
    }
  }
  return hasParted;
}

/// HB3. By the letter of PTX, only `bar.warp.sync` orders accesses.
void Machine::meetInWarp(int agent) {
  const Op &op = nextOp(agent);
  bool hasMask = op.code == WarpSync || op.code == Shuffle || op.code == Vote;
  if (hasMask && !(op.args[0] >> program.laneOf(agent) & 1))
    fail("barrier-misuse");
  AgentSet group = groupOf(agent);
  AgentSet present = withoutExited(group);
  if (hasMask && present != group && !op.has(Modifier::Assumed))
    state.skippers |= group & ~present;
  shareNews(group, hasMask ? op.code == WarpSync : op.has(Modifier::Assumed));
}

void Machine::shareNews(AgentSet group, bool orders) {
  AgentSet present = withoutExited(group);
  News news;
  forEach(group, [&](int lane) {
    const News &known = state.agents[lane].view.news;
    news |= orders && (present >> lane & 1) ? known : known.relaxed();
  });
  forEach(present, [&](int lane) { state.agents[lane].view.news |= news; });
}

bool Machine::hasMixedOrders(int agent) const {
  bool differs = false;
  forEach(withoutExited(groupOf(agent)), [&](int lane) {
    differs |= nextOp(lane).has(Modifier::Relaxed) !=
               nextOp(agent).has(Modifier::Relaxed);
  });
  return differs;
}

/// The lanes run different instructions, so each releases before they meet.
void Machine::arriveApart(int agent) {
  AgentSet group = groupOf(agent);
  bool orders = nextOp(agent).has(Modifier::Assumed);
  shareNews(group, /*orders=*/false);
  forEach(withoutExited(group), [&](int lane) { runOwnPart(lane); });
  shareNews(group, orders);
}

} // namespace oracle
