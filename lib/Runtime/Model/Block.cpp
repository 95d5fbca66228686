//===- Block.cpp - One block of a cluster ---------------------------------===//

#include "Model/Block.h"

#include "Model/Cluster.h"
#include "Model/Warp.h"
#include "Units/Accesses/Allocation.h"

using namespace mgpu::rt;

Block::Block(Cluster &cluster, int rank, GridPoint position)
    : cluster(cluster), rank(rank), mbarriers(*this),
      registerPool(cluster.kernel, cluster.device.target), tmem(*this),
      visits(rank, cluster.journal.findings),
      smem(cluster.worker.pool, cluster.kernel.smemBytes) {
  AgentId id;
  if (cluster.kernel.countDevices() > 1)
    id.device = static_cast<int16_t>(cluster.launch.device);
  std::ranges::transform(position, id.block.begin(),
                         [](int64_t i) { return static_cast<int32_t>(i); });
  for (; std::ssize(warpgroups) < cluster.kernel.warpgroups; ++id.warpgroup)
    visits.addStart(
        warpgroups.emplace_back(*this, id).whole.getTimeline().now().stamp);
}

void Block::run(Warpgroup &warpgroup) {
  if (cluster.kernel.hasLanes())
    runLanes(warpgroup);
  else
    cluster.kernel.body(&warpgroup.whole, cluster.kernel.captures);
  if (AgentTrace *trace = warpgroup.whole.getTrace())
    trace->exit();
  if (warpgroup.whole.looksAhead())
    return;
  endAllocations(warpgroup, 0);
  warpgroup.hasExited = true;
  // Lanes have left warp by warp.
  if (!cluster.kernel.hasLanes())
    noteExit(warpgroup.whole);
}

void Block::noteExit(Agent &agent) {
  for (int warp = agent.id.firstWarp(); warp < agent.id.endWarp(); ++warp)
    agent.warpgroup.goneWarps.set(warp);
  agent.getTimeline().release(exitClock);
  mbarriers.noteExit();
  for (NamedBarrier &barrier : namedBarriers)
    barrier.releaseIfAbandoned(*this);
  cluster.barrier.noteExit(agent);
}

bool Block::hasExited() const {
  return std::ranges::all_of(warpgroups, &Warpgroup::hasExited);
}

void Block::checkExit() {
  mbarriers.checkExit();
  cluster.memoryChecker.checkExit(rank, exitClock);
  visits.checkExit(exitClock);
  tmem.checkExit();
}

std::vector<int> Block::getNeighbours(int64_t axes) const {
  const GridPoint &sizes = cluster.kernel.cluster;
  GridPoint own = Kernel::locate(rank, sizes);
  std::vector<int> ranks = {rank};
  int64_t stride = 1;
  for (int axis = 0; axis < 3; stride *= sizes[axis++])
    for (int64_t i = 0; i < sizes[axis] && (axes >> axis & 1); ++i)
      if (i != own[axis])
        ranks.push_back(static_cast<int>(rank + ((i - own[axis]) * stride)));
  return ranks;
}
