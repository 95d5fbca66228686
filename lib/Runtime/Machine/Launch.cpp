//===- Launch.cpp - A launch and its limits -------------------------------===//
//
// Only a race between clusters could make results depend on the number of host
// threads, so a launch that has one is run again on a single thread.
//
//===----------------------------------------------------------------------===//

#include "Machine/Cluster.h"
#include "Machine/GridRun.h"

#include <cstring>

using namespace mgpu::rt;

namespace {
/// Keeps what a launch may overwrite.
class Snapshot {
public:
  Snapshot(Device &device, const std::vector<Buffer *> &buffers);
  void restore() const;

private:
  Device &device;
  /// A buffer that is still wholly unwritten needs no copy.
  std::vector<std::pair<Buffer *, Bytes>> copies;
};
} // namespace

static int64_t countUnwrittenBytes(const Buffer &buffer) {
  int64_t bytes = 0;
  for (const Span &span : findUnwritten(buffer, {{0, buffer.byteSize()}}))
    bytes += span.bytes * span.count;
  return bytes;
}

Snapshot::Snapshot(Device &device, const std::vector<Buffer *> &buffers)
    : device(device) {
  for (Buffer *buffer : buffers) {
    Bytes copy;
    if (countUnwrittenBytes(*buffer) != buffer->byteSize()) {
      copy = device.budget.allocate(buffer->byteSize());
      std::memcpy(copy.get(), buffer->data.get(), buffer->byteSize());
    }
    copies.emplace_back(buffer, copy);
  }
}

void Snapshot::restore() const {
  for (const auto &[buffer, copy] : copies) {
    if (copy)
      std::memcpy(buffer->data.get(), copy.get(), buffer->byteSize());
    else
      device.fillFresh(*buffer);
  }
}

/// Reports what hardware would refuse, and stops at what cannot be simulated.
static void checkCapacities(Context &host, const Kernel &kernel) {
  const Target &target = host.device.target;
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
  if (!exceeds(2, Check::LaunchCapacity, kernel.registers,
               target.registersPerThread, "registers in a thread"))
    exceeds(2, Check::LaunchCapacity,
            RegisterPool::roundUp(kernel.registers) * kernel.getThreads(),
            target.registersPerBlock, "registers in a block");
  exceeds(3, Check::SmemCapacity, kernel.smemBytes, target.smemBytesPerBlock,
          "bytes of shared memory in a block");
}

static void checkClusters(Context &host, const Kernel &kernel) {
  const Target &target = host.device.target;
  for (int axis = 0; axis < 3; ++axis)
    if (kernel.grid[axis] % kernel.cluster[axis] != 0)
      host.halt(Check::ClusterSize, "a cluster of ", join(kernel.cluster, "x"),
                " blocks does not divide a grid of ", join(kernel.grid, "x"));
  int64_t size = kernel.getClusterSize();
  if (size > target.clusterSize)
    host.report(Check::ClusterSize, "a cluster has ", size, " blocks, but ",
                target.name, " allows ", target.clusterSize);
  else if (size > target.portableClusterSize)
    host.report(Check::UnportableCluster, "a cluster of ", size,
                " blocks needs the opt-in for more than ",
                target.portableClusterSize);
  if (size > Cluster::maxBlocks)
    throw Halt();
}

/// What a block and a launch count for against the step limit.
static constexpr int64_t stepsPerBlock = 10;
static constexpr int64_t stepsPerLaunch = 100;

void mgpui_launch(MgpuiContext *context, int64_t site, MgpuiRegion body,
                  void *captures, const int64_t *grid, int64_t warpgroups,
                  int64_t registers, int64_t smemBytes, const MgpuiRef *written,
                  int64_t numWritten, const int64_t *cluster,
                  int64_t maySteal) {
  Context &host = Context::enterHost(context, site);
  Device &device = host.device;
  Kernel kernel{
      host.site,    body,      captures,  {grid[0], grid[1], grid[2]},
      warpgroups,   registers, smemBytes, {cluster[0], cluster[1], cluster[2]},
      maySteal != 0};
  checkCapacities(host, kernel);
  checkClusters(host, kernel);
  int64_t blocks = countElements(kernel.grid).value_or(maxElements);
  if (blocks > device.options.maxSteps / stepsPerBlock)
    host.halt(Check::RunLimit, "a grid of ", join(kernel.grid, "x"),
              " blocks exceeds the limit of ",
              device.options.maxSteps / stepsPerBlock,
              " blocks; raise it with --max-steps");
  host.charge(stepsPerLaunch);

  std::vector<Buffer *> writable;
  for (MgpuiRef ref : std::span(written, numWritten)) {
    Buffer &buffer = host.worker.views.getBuffer(ref);
    if (buffer.data && !std::exchange(buffer.writable, true))
      writable.push_back(&buffer);
  }

  int64_t threads = std::min<int64_t>(device.threads, kernel.countClusters());
  std::optional<Snapshot> snapshot;
  if (threads > 1)
    snapshot.emplace(device, writable);
  auto result = std::make_unique<GridRun>(device, kernel);
  result->run(threads);
  if (result->raced && snapshot) {
    snapshot->restore();
    result = std::make_unique<GridRun>(device, kernel);
    result->run(1);
  }

  for (Buffer *buffer : writable) {
    buffer->writable = false;
    result->checker.markWritten(*buffer);
    if (countUnwrittenBytes(*buffer) == 0)
      buffer->written.reset();
  }
  host.journal.findings.absorb(std::move(result->journal.findings));
  if (device.options.print)
    device.options.print(result->journal.output);
  if (result->stopped)
    throw Halt();
}
