//===- Warpgroup.cpp - Four warps -----------------------------------------===//

#include "Model/Warpgroup.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

Warpgroup::Warpgroup(Block &block, AgentId id)
    : Agent(block, *this, id, nullptr), queues(block, /*isOfLane=*/false),
      wgmmas(GroupQueue::Wgmma, block.rank, cluster.components),
      tmemLoads(GroupQueue::TmemLoads, block.rank, cluster.components),
      tmemStores(GroupQueue::TmemStores, block.rank, cluster.components),
      registerChecker(wgmmas, journal.findings) {
  for (int warp = 0; warp < warpsPerWarpgroup; ++warp)
    goneWarps[warp] = (id.warpgroup * warpsPerWarpgroup) + warp >=
                      cluster.kernel.countWarps();
}

void Warpgroup::runKernel() {
  const Kernel &kernel = cluster.kernel;
  if (kernel.hasLanes())
    runLanes();
  else
    kernel.body(this, kernel.getParameters());
  if (!observer().exit())
    return;
  endAllocations(0);
  hasExited = true;
  // Lanes have left warp by warp.
  if (!kernel.hasLanes())
    block.noteExit(*this);
}

uint32_t Warpgroup::startAllocation(const Buffer &buffer) {
  if (generations.size() <= buffer.ordinal)
    generations.resize(worker.allocations.size());
  return live.emplace_back(&buffer, ++generations[buffer.ordinal]).second;
}

void Warpgroup::endAllocations(size_t kept) {
  for (; live.size() > kept; live.pop_back())
    block.noteScopeEnd(*this, *live.back().first, live.back().second);
}

void Warpgroup::exitScope() {
  endAllocations(scopes.back());
  scopes.pop_back();
}

void Warpgroup::checkConvergence() {
  const Warp &first = *warps.front();
  for (const std::unique_ptr<Warp> &other : warps) {
    auto [mine, theirs] =
        std::ranges::mismatch(first.collectives, other->collectives);
    bool firstRanIt = mine != first.collectives.end();
    bool otherRanOne = theirs != other->collectives.end();
    if (!firstRanIt && !otherRanOne)
      continue;
    Site where = firstRanIt ? mine->first : theirs->first;
    bool sameOp = firstRanIt && otherRanOne && mine->first == theirs->first;
    journal.findings.report(
        {Check::WarpDivergence, where}, [&](Finding &finding) {
          finding.message = concat(
              firstRanIt ? first.id : other->id, " runs this op, but warp ",
              firstRanIt ? other->id.warp : first.id.warp,
              sameOp ? " gives it other operands" : " does not at that point");
          finding.fix = concat(
              "all four warps must run it alike: move it out of the branch",
              cluster.kernel.hasLanes()
                  ? ""
                  : concat(", or out of ", Term::WarpRegion));
        });
    return;
  }
}

void Warpgroup::makeWarps() {
  while (warps.size() < warpsPerWarpgroup) {
    AgentId warp = id;
    warp.warp = static_cast<int16_t>(warps.size());
    warps.push_back(std::make_unique<Warp>(*this, warp));
  }
}

void Warpgroup::forkWarps(MgpuiRegion body, void *captures) {
  makeWarps();
  Clock start;
  getTimeline().release(start);
  budgetJustChanged = false;
  runningWarps = warpsPerWarpgroup;
  for (const std::unique_ptr<Warp> &warp : warps) {
    warp->collectives.clear();
    warp->getTimeline().acquire(start);
    warp->observer().startWarp();
    cluster.spawn(*warp, [&, warp = warp.get()] {
      body(warp, captures);
      warp->observer().endWarp();
      warp->getTimeline().handOver(getTimeline());
      noteWarpEnd();
    });
  }
  await();
  observer().joinWarps();
  budgetJustChanged = false;
  checkConvergence();
}

void Warpgroup::runLanes() {
  const Kernel &kernel = cluster.kernel;
  Clock start;
  getTimeline().release(start);
  for (const std::unique_ptr<Warp> &warp : warps) {
    if (goneWarps[warp->id.warp])
      continue;
    warp->startLanes(start);
    ++runningWarps;
    cluster.spawn(*warp, [&kernel, warp = warp.get()] {
      kernel.body(warp, kernel.getParameters());
    });
  }
  await();
  if (observer().hasEffect())
    checkConvergence();
}
