//===- LaunchLimits.cpp - What a launch may ask for -----------------------===//

#include "Launch/LaunchLimits.h"

#include "Model/Cluster.h"
#include "Model/Occupancy.h"
#include "Units/Accesses/Addresses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

static void checkCapacities(Context &host, const Kernel &kernel) {
  const Target &target = host.getTarget();
  auto exceeds = [&](int64_t defect, Check check, int64_t found, int64_t limit,
                     const std::string &what) {
    if (found > limit)
      host.journal.findings.report(
          {check, kernel.site, noSite, defect}, [&](Finding &finding) {
            finding.message = concat("the launch needs ", found, " ", what,
                                     ", but ", target.name, " allows ", limit);
          });
    return found > limit;
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (kernel.grid[axis] < 0)
      host.halt(Check::LaunchCapacity, "the grid's size along ", "xyz"[axis],
                " is ", kernel.grid[axis], ", but must be at least 0");
    if (exceeds(0, Check::LaunchCapacity, kernel.grid[axis],
                target.gridSize[axis], concat("blocks along ", "xyz"[axis])) &&
        kernel.grid[axis] > INT32_MAX)
      throw Halt();
  }
  constexpr int64_t maxWarpgroups = 1024;
  if (kernel.warpgroups > maxWarpgroups) {
    exceeds(1, Check::LaunchCapacity, kernel.warpgroups,
            target.threadsPerBlock / threadsPerWarpgroup,
            "warpgroups in a block");
    host.halt(Check::RunLimit, "cannot simulate more than ", maxWarpgroups,
              " warpgroups in a block");
  }
  exceeds(1, Check::LaunchCapacity, kernel.getThreads(), target.threadsPerBlock,
          "threads in a block");
  // Lanes have the count from `.maxnreg`, which may be all that setmaxnreg can
  // give.
  bool takesAll = kernel.hasLanes() && kernel.registers == mostRegisters;
  if (takesAll || !exceeds(2, Check::LaunchCapacity, kernel.registers,
                           target.registersPerThread, "registers in a thread"))
    exceeds(2, Check::LaunchCapacity,
            roundUpRegisters(kernel.registers) * kernel.getThreads(),
            target.registersPerBlock, "registers in a block");
  exceeds(3, Check::SmemCapacity,
          kernel.smemBytes - kernel.smemPadding - kernel.reservedSmemBytes,
          target.smemBytesPerBlock, "bytes of shared memory in a block");
}

static void checkClusters(Context &host, const Kernel &kernel) {
  const Target &target = host.getTarget();
  for (int axis = 0; axis < 3; ++axis)
    if (kernel.grid[axis] % kernel.cluster[axis] != 0)
      host.halt(Check::ClusterSize, "a cluster of ", join(kernel.cluster, "x"),
                " blocks does not divide a grid of ", join(kernel.grid, "x"));
  int64_t size = kernel.getClusterSize();
  if (size > 1 && !target.hasClusters)
    host.report(Check::ClusterSize, "a cluster has ", size, " blocks, but ",
                target.name, " has no clusters");
  else if (size > target.clusterSize)
    host.report(Check::ClusterSize, "a cluster has ", size, " blocks, but ",
                target.name, " allows ", target.clusterSize);
  else if (size > target.portableClusterSize)
    host.report(Check::UnportableCluster, "a cluster of ", size,
                " blocks needs the opt-in for more than ",
                target.portableClusterSize);
  if (size > Cluster::maxBlocks)
    throw Halt();
}

/// The driver refuses such a launch, even if no block would wait for another.
static void checkResidency(Context &host, const Kernel &kernel) {
  const Device &device = host.system.device;
  int64_t size = kernel.getClusterSize();
  int64_t room = getCapacity(device, kernel, /*atBest=*/true) * size;
  if (kernel.countClusters() * size > room)
    host.halt(Check::LaunchCapacity, "a cooperative launch needs all its ",
              kernel.countClusters() * size, " blocks to be resident, but ",
              device.target.name, " holds at most ", room, " of them on ",
              plural(device.sms, "SM"));
}

void mgpu::rt::checkLaneLaunch(Context &host, const Kernel &kernel,
                               int64_t staticSmem, int64_t dynamicSmem) {
  constexpr GridPoint maxBlock = {1024, 1024, 64};
  constexpr int64_t maxDevices = 1024;
  const Target &target = host.getTarget();
  for (int axis = 0; axis < 3; ++axis) {
    if (kernel.block[axis] < 1 || kernel.block[axis] > maxBlock[axis])
      host.halt(Check::LaunchCapacity, "a block has 1 to ", maxBlock[axis],
                " threads along ", "xyz"[axis], ", found ", kernel.block[axis]);
    if (kernel.cluster[axis] < 1 || kernel.cluster[axis] > Cluster::maxBlocks)
      host.halt(Check::ClusterSize, "a cluster has 1 to ", target.clusterSize,
                " blocks along ", "xyz"[axis], ", found ",
                kernel.cluster[axis]);
  }
  for (int64_t count : kernel.devices)
    if (count < 1 || count > maxDevices)
      host.halt(Check::LaunchCapacity, "a launch takes a count of 1 to ",
                maxDevices, " devices, found ", count);
  // A shared address has room for no more, with the padding.
  constexpr int64_t maxSmem = (int64_t{1} << (rankShift - 1)) - 1024;
  for (int64_t bytes : {staticSmem, dynamicSmem})
    if (bytes < 0 || bytes > maxSmem)
      host.halt(Check::SmemCapacity, "the launch asks for ", bytes,
                " bytes of shared memory in a block, but ", target.name,
                " allows 0 to ", target.smemBytesPerBlock);
}

void mgpu::rt::checkLaunch(Context &host, const Kernel &kernel) {
  // What a block and a launch count for against the step limit.
  constexpr int64_t stepsPerBlock = 10;
  constexpr int64_t stepsPerLaunch = 100;

  checkCapacities(host, kernel);
  checkClusters(host, kernel);
  int64_t blocks = countElements(kernel.grid).value_or(maxElements);
  int64_t limit = host.options.maxSteps / stepsPerBlock / kernel.countDevices();
  if (blocks > limit)
    host.halt(Check::RunLimit, "a grid of ", join(kernel.grid, "x"),
              " blocks exceeds the limit of ", limit, " blocks; raise it with ",
              Term::MaxSteps);
  if (kernel.flags & MgpuiLaunchCooperative)
    checkResidency(host, kernel);
  if (kernel.flags & MgpuiLaunchDependent)
    requireFeature(host, &Target::hasClusters, "a dependent launch");
  host.charge(stepsPerLaunch);
}
