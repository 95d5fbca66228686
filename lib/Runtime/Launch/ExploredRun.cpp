//===- ExploredRun.cpp - Runs a grid as a chooser says --------------------===//

#include "Launch/ExploredRun.h"

using namespace mgpu::rt;

ExploredRun::ExploredRun(Host &host, const Kernel &kernel, Start start)
    : ResidentRun(host, kernel, std::move(start)),
      chooser(*host.steering.chooser) {
  if (!kernel.maySteal())
    for (Progress &own : progress)
      chooser.shuffle(own.order);
}

Work::Status ExploredRun::resume() {
  Work::Status status = ResidentRun::resume();
  chooser.endLaunch();
  // Steps can be put in any order only among clusters of one launch that are
  // resident at once.
  if (hasCompany() ||
      (turns.hasHadSteps() && kernel.flags & MgpuiLaunchCommunicates &&
       kernel.countClusters() > leastRoom))
    host.steering.reachesAll = false;
  return status;
}

std::optional<int64_t> ExploredRun::steal(Agent &agent) {
  // The clusters of a device contend for what is left as they would for a
  // ticket.
  FlagName queue{INT64_MIN, agent.cluster.device};
  chooser.noteContended(queue);
  awaitCondition(
      agent, {{queue}, Step::alone, false, agent.getViewpoint(), agent.site},
      {});
  // Nothing says in which order clusters are handed out.
  Progress &own = progress[agent.cluster.device];
  size_t offers = std::min<int64_t>(kernel.countClusters() - own.dispatched, 3);
  if (offers > 1) {
    auto next = own.order.begin() + own.dispatched;
    std::iter_swap(next, next + static_cast<ptrdiff_t>(chooser.choose(offers)));
    ++answers;
  }
  return ResidentRun::steal(agent);
}

void ExploredRun::noteAccess(Agent &agent, const Buffer &buffer, Effect effect,
                             bool isStrong) {
  agent.spins.noteRead(agent.site, agent.cluster.getTick());
  ResidentRun::noteAccess(agent, buffer, effect, isStrong);
}

void ExploredRun::awaitCondition(Agent &agent, Step step,
                                 const Condition &condition) {
  if (turns.await(agent, std::move(step), /*rank=*/0, condition))
    agent.spins.noteAnswer(agent, ++answers);
}

bool ExploredRun::variesTest(Agent &agent) {
  bool varies = chooser.choose(2) == 1;
  agent.spins.noteAnswer(agent, ++answers);
  return varies;
}
