//===- Kernel.h - What every block of a launch is given ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_KERNEL_H
#define MGPU_LIB_RUNTIME_MODEL_KERNEL_H

#include "Memory/Buffer.h"
#include "Support/AgentId.h"
#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

/// A launch as a record. With global memory as it was, it can be run again.
struct Kernel {
  Site site;
  MgpuiRegion body;
  /// The words that `body` takes.
  std::vector<int64_t> parameters;
  GridPoint grid;
  int64_t warpgroups;
  /// Per thread, or zero if the launch leaves it to the compiler.
  int64_t registers;
  int64_t smemBytes;
  GridPoint cluster;
  /// Combines MgpuiLaunchFlag values.
  int64_t flags;
  /// The shape of the mesh. It is empty for a launch without one.
  Shape devices;

  /// For a launch of lanes: the shape of a block, and where its dynamic shared
  /// memory starts.
  GridPoint block = {};
  int64_t dynamicSmemStart = 0;
  /// The bytes that only align the dynamic shared memory.
  int64_t smemPadding = 0;
  /// The driver's bytes, for a kernel that uses them. They lie just before the
  /// dynamic shared memory, and count among the `smemBytes`.
  int64_t reservedSmemBytes = 0;
  /// Tells it from the other launches of lanes in its program.
  int64_t id = 0;
  /// For a cooperative launch: the address of each device's workspace.
  std::vector<uint64_t> workspaces = {};

  /// For tile code: all the global memory that it might write.
  std::vector<const Buffer *> written = {};

  /// Generated code only reads them.
  void *getParameters() const {
    return const_cast<int64_t *>(parameters.data());
  }
  bool hasLanes() const { return block[0] != 0; }
  int64_t countLanes() const { return block[0] * block[1] * block[2]; }
  int64_t countWarps() const {
    return hasLanes() ? (countLanes() + threadsPerWarp - 1) / threadsPerWarp
                      : warpgroups * warpsPerWarpgroup;
  }
  bool maySteal() const { return flags & MgpuiLaunchSteals; }
  int countDevices() const {
    return static_cast<int>(countElements(devices).value_or(1));
  }
  /// A warp counts in full, even if it lacks lanes.
  int64_t getThreads() const { return countWarps() * threadsPerWarp; }
  int64_t getClusterSize() const {
    return cluster[0] * cluster[1] * cluster[2];
  }
  int64_t countClusters() const {
    return grid[0] * grid[1] * grid[2] / getClusterSize();
  }

  /// Ranks and clusters both count along x first.
  static GridPoint locate(int64_t index, const GridPoint &sizes) {
    return {index % sizes[0], index / sizes[0] % sizes[1],
            index / sizes[0] / sizes[1]};
  }
  GridPoint getFirstBlock(int64_t clusterIndex) const {
    GridPoint first =
        locate(clusterIndex, {grid[0] / cluster[0], grid[1] / cluster[1],
                              grid[2] / cluster[2]});
    return {first[0] * cluster[0], first[1] * cluster[1],
            first[2] * cluster[2]};
  }
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_KERNEL_H
