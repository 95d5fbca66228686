//===- Warpgroup.h - Four warps ---------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_WARPGROUP_H
#define MGPU_LIB_RUNTIME_MODEL_WARPGROUP_H

#include "Check/MemoryChecker.h"
#include "Check/RegisterChecker.h"
#include "Check/WgmmaJoinChecker.h"
#include "Model/Warp.h"

#include <boost/container/static_vector.hpp>

#include <bitset>

namespace mgpu::rt {

/// It runs tile code itself, or lets its warps or their lanes run.
class Warpgroup final : public Agent {
public:
  Warpgroup(Block &block, AgentId id);

  /// Runs the kernel to its end, on its own fiber.
  void runKernel();

  /// Runs `body` in each warp, and returns when all have finished.
  void forkWarps(MgpuiRegion body, void *captures);

  /// Says that one of its warps has finished.
  void noteWarpEnd() {
    if (--runningWarps == 0)
      wake();
  }

  /// Starts one more life of a shared allocation, and returns its generation.
  uint32_t startAllocation(const Buffer &buffer);
  /// Returns which run of its op made the shared allocation that the warpgroup
  /// reaches through `buffer`.
  uint32_t getGeneration(const Buffer &buffer) const {
    return generations[buffer.ordinal];
  }
  const LiveAllocations &getLiveAllocations() const { return live; }

  /// The allocations between these two end with the second.
  void enterScope() { scopes.push_back(live.size()); }
  void exitScope();

  // What it has in common with its warps.
  Queues queues;
  GroupQueue wgmmas, tmemLoads, tmemStores;
  RegisterChecker registerChecker;
  WgmmaJoinChecker joinChecker;
  std::unordered_map<const Buffer *, Pool::Lease> registers;
  /// For each warp, once any has run an atomic or a fence.
  std::vector<FenceState> fences;

  /// Set by setmaxnreg, and cleared when the four warps next synchronise.
  bool budgetJustChanged = false;
  bool hasExited = false;
  /// The warps that have exited, or that the block lacks.
  std::bitset<warpsPerWarpgroup> goneWarps;

  /// Tile code has none until they first run.
  boost::container::static_vector<std::unique_ptr<Warp>, warpsPerWarpgroup>
      warps;
  void makeWarps();

private:
  void runLanes();
  /// Reports warps that have run different collective ops (WG1).
  void checkConvergence();
  /// Ends all but the oldest `kept` live allocations.
  void endAllocations(size_t kept);

  int runningWarps = 0;
  LiveAllocations live;
  /// How many allocations were live at the start of each open scope.
  std::vector<size_t> scopes;
  /// How often it has run each allocating op, by `Buffer::ordinal`.
  std::vector<uint32_t> generations;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_WARPGROUP_H
