//===- Block.cpp - One block of a cluster ---------------------------------===//

#include "Model/Block.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

Block::Block(Cluster &cluster, int rank, GridPoint position)
    : cluster(cluster), rank(rank), visits(rank, cluster.journal.findings),
      smem(cluster.worker.pool, cluster.kernel.smemBytes) {
  AgentId id;
  if (cluster.kernel.countDevices() > 1)
    id.device = static_cast<int16_t>(cluster.device);
  std::ranges::transform(position, id.block.begin(),
                         [](int64_t i) { return static_cast<int32_t>(i); });
  for (; std::ssize(warpgroups) < cluster.kernel.warpgroups; ++id.warpgroup)
    visits.addStart(
        warpgroups.emplace_back(*this, id).getTimeline().now().stamp);
  const Kernel &kernel = cluster.kernel;
  if (kernel.hasLanes())
    addSmem("smem", kernel.site, kernel.dynamicSmemStart,
            kernel.smemBytes - kernel.dynamicSmemStart);
  // Its number must be neither a site nor that of a global allocation.
  if (int64_t bytes = kernel.reservedSmemBytes)
    addSmem("reserved smem", kernel.site + (int64_t{1} << 31),
            kernel.dynamicSmemStart - bytes, bytes);
  if (LaunchScreen *launch = cluster.policy.screen)
    screen.emplace(*launch, cluster.worker.pool, cluster.number,
                   cluster.kernel.smemBytes);
}

void Block::addSmem(const char *name, int64_t number, int64_t address,
                    int64_t bytes) {
  auto [entry, isNew] = cluster.worker.dynamicSmem.try_emplace({number, bytes});
  if (isNew)
    entry->second = {.name = name,
                     .number = number,
                     .space = Space::Shared,
                     .type = ElementType::I8,
                     .shape = {bytes},
                     .address = address};
  addressable.push_back(&entry->second);
}

std::byte *Block::getTmem() {
  if (!tmem.data()) {
    tmem = cluster.worker.pool.lease(tmemLanes * tmemLaneBytes);
    // Accesses outside any allocation go on after their finding.
    std::fill_n(tmem.data(), tmemLanes * tmemLaneBytes, std::byte{0});
  }
  return tmem.data();
}

void Block::noteExit(Agent &agent) {
  for (int warp = agent.id.firstWarp(); warp < agent.id.endWarp(); ++warp)
    agent.warpgroup.goneWarps.set(warp);
  agent.getTimeline().release(exitClock);
  tellUnits(&UnitState::noteExit, agent);
  cluster.noteExit(agent);
}

bool Block::hasExited() const {
  return std::ranges::all_of(warpgroups, &Warpgroup::hasExited);
}

void Block::checkExit() {
  tellUnits(&UnitState::checkExit);
  cluster.memoryChecker.checkExit(rank, exitClock);
  visits.checkExit(exitClock);
  columns.checkExit(cluster.journal.findings);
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
