//===- Launch.cpp - Runs a launch -----------------------------------------===//

#include "Launch/GridRun.h"
#include "Launch/LaunchLimits.h"
#include "Launch/ResidentRun.h"
#include "Launch/Tracing.h"

using namespace mgpu::rt;

namespace {
using Backups = std::map<const Buffer *, std::shared_ptr<const Backup>>;

/// Keeps what a launch may overwrite.
class Snapshot {
public:
  /// A buffer that is still wholly unwritten needs no copy, and neither does
  /// one that is among the `known`.
  Snapshot(Device &device, const std::vector<Buffer *> &buffers, Backups known);
  void restore() const;

private:
  Device &device;
  std::vector<std::pair<Buffer *, std::shared_ptr<const Backup>>> copies;
};
} // namespace

static int64_t countUnwrittenBytes(const Buffer &buffer) {
  int64_t bytes = 0;
  for (const Span &span : findUnwritten(buffer, {{0, buffer.byteSize()}}))
    bytes += span.bytes * span.count;
  return bytes;
}

Snapshot::Snapshot(Device &device, const std::vector<Buffer *> &buffers,
                   Backups known)
    : device(device) {
  for (Buffer *buffer : buffers) {
    if (buffer->isSkipped)
      continue;
    std::shared_ptr<const Backup> &copy = known[buffer];
    if (!copy && countUnwrittenBytes(*buffer) != buffer->byteSize())
      copy = std::make_shared<Backup>(buffer->data.get(), buffer->byteSize(),
                                      device.budget);
    copies.emplace_back(buffer, copy);
  }
}

void Snapshot::restore() const {
  for (const auto &[buffer, copy] : copies) {
    if (copy)
      copy->copyTo(buffer->data.get());
    else
      device.fillFresh(*buffer);
  }
}

template <typename Checker>
static void endShadows(Device &device, const std::vector<Buffer *> &buffers,
                       const Checker &checker) {
  for (Buffer *buffer : buffers) {
    buffer->writable = false;
    if (buffer->isStale)
      device.poison(*buffer);
    checker.markWritten(*buffer);
    // Nothing has followed the writes.
    if (!device.options.checks)
      buffer->written.reset();
    if (countUnwrittenBytes(*buffer) == 0)
      buffer->written.reset();
  }
}

static void endLaunch(Context &host, Journal journal, bool stopped) {
  if (host.device.options.print)
    host.device.options.print(journal.output);
  host.journal.kernelOutput = (31 * host.journal.kernelOutput) +
                              std::hash<std::string>()(journal.output);
  journal.output.clear();
  host.journal.append(std::move(journal));
  host.journal.atomics.findChoices(host.journal.choices);
  if (stopped)
    throw Halt();
}

static void runCommunicating(Context &host, const Kernel &kernel,
                             const std::shared_ptr<Fabric> &fabric) {
  Device &device = host.device;
  Steering &steering = device.steering;
  StartOrder mirror;
  if (steering.isMirrored && !steering.mirrors.empty()) {
    mirror = std::move(steering.mirrors.front());
    steering.mirrors.pop_front();
  }
  bool overlaps = fabric->nextCluster > 0;
  ResidentRun run(device, kernel, *fabric, std::move(mirror));
  run.run();
  fabric->hasGap = !std::exchange(fabric->hasWaited, false) && overlaps;
  fabric->followsLateAllocation = std::exchange(fabric->allocatesLate, false);
  if (!steering.isMirrored)
    steering.mirrors.push_back(run.journal.choices.empty() ? StartOrder()
                                                           : run.getMirror());
  endShadows(device, fabric->shadowed, fabric->checker);
  if (std::ranges::any_of(fabric->flags, [](const auto &table) {
        return table.second.hasDmaInFlight();
      }))
    run.journal.choices.add(kernel.site, Reach::None, [] {
      return "no wait covers some DMA, which may outlive this kernel";
    });
  device.overlapping = fabric;
  endLaunch(host, std::move(run.journal), run.stopped);
}

/// Only a race between clusters could make results depend on the number of host
/// threads, so a launch that has one is run again on a single thread.
static void runIndependent(Context &host, const Kernel &kernel,
                           const std::vector<Buffer *> &writable,
                           Backups backups) {
  Device &device = host.device;
  int64_t threads = std::min<int64_t>(device.threads, kernel.countClusters());
  std::optional<Snapshot> snapshot;
  if (kernel.countClusters() > 1)
    snapshot.emplace(device, writable, std::move(backups));
  auto result = std::make_unique<GridRun>(device, kernel);
  result->run(threads);
  if (result->raced && snapshot && threads > 1) {
    snapshot->restore();
    device.monitor.finishedBlocks = 0;
    result = std::make_unique<GridRun>(device, kernel);
    result->run(1);
  }
  // It may be polling, with plain loads, for a cluster that has yet to start.
  if (result->spun && snapshot) {
    snapshot->restore();
    device.monitor.finishedBlocks = 0;
    auto fabric = std::make_shared<Fabric>();
    fabric->shadowed = writable;
    return runCommunicating(host, kernel, fabric);
  }
  endShadows(device, writable, result->checker);
  endLaunch(host, std::move(result->journal), result->stopped);
}

/// `written` has every buffer that the kernel might write.
static void runLaunch(Context &host, const Kernel &kernel,
                      std::span<Buffer *const> written) {
  checkLaunch(host, kernel);
  startLaunch(host, kernel, written);
  Monitor &monitor = host.device.monitor;
  ++monitor.launches;
  monitor.finishedBlocks = 0;
  monitor.blocks =
      kernel.countClusters() * kernel.getClusterSize() * kernel.countDevices();

  std::shared_ptr<Fabric> fabric = std::move(host.device.overlapping);
  if (!(kernel.flags & MgpuiLaunchDependent))
    fabric = nullptr;
  Steering &steering = host.device.steering;
  // The launch before has run to its end, so no chooser can hold its ops back.
  if (fabric)
    steering.reachesAll = false;
  else
    host.journal.atomics = {};
  std::vector<Buffer *> writable;
  Backups backups;
  auto shadow = [&](Buffer *buffer) {
    if (!buffer->data || std::exchange(buffer->writable, true))
      return;
    backups[buffer] = steering.arguments.noteWrite(*buffer, host.device.budget);
    writable.push_back(buffer);
  };
  std::ranges::for_each(written, shadow);
  if (!fabric && !(kernel.flags & MgpuiLaunchCommunicates) &&
      kernel.countDevices() == 1 && !steering.chooser)
    return runIndependent(host, kernel, writable, std::move(backups));
  if (!fabric)
    fabric = std::make_shared<Fabric>();
  std::ranges::for_each(fabric->shadowed, shadow);
  fabric->shadowed = std::move(writable);
  runCommunicating(host, kernel, fabric);
}

void mgpui_launch_mesh(MgpuiContext *context, int64_t site, MgpuiRegion body,
                       void *captures, const int64_t *grid, int64_t warpgroups,
                       int64_t registers, int64_t smemBytes,
                       const MgpuiRef *written, int64_t numWritten,
                       const int64_t *cluster, int64_t flags,
                       const int64_t *devices, int64_t meshRank) {
  Context &host = Context::enterHost(context, site);
  std::vector<Buffer *> buffers;
  for (MgpuiRef ref : std::span(written, numWritten))
    buffers.push_back(&host.worker.views.getBuffer(ref));
  runLaunch(host,
            {host.site,
             body,
             captures,
             {grid[0], grid[1], grid[2]},
             warpgroups,
             registers,
             smemBytes,
             {cluster[0], cluster[1], cluster[2]},
             flags,
             {devices, devices + meshRank}},
            buffers);
}

void mgpui_launch_lanes(MgpuiContext *context, int64_t site, MgpuiRegion body,
                        void *captures, const int64_t *sizes,
                        int64_t staticSmem, int64_t dynamicSmem, int64_t flags,
                        int64_t registers) {
  // The conversion has padded `staticSmem` for any greater one.
  constexpr int64_t alignment = 16;
  Context &host = Context::enterHost(context, site);
  Kernel kernel{.site = host.site,
                .body = body,
                .captures = captures,
                .grid = {sizes[0], sizes[1], sizes[2]},
                .registers = registers,
                .cluster = {sizes[6], sizes[7], sizes[8]},
                .flags = flags,
                .block = {sizes[3], sizes[4], sizes[5]}};
  checkLaneLaunch(host, kernel, staticSmem, dynamicSmem);
  kernel.warpgroups =
      (kernel.countWarps() + warpsPerWarpgroup - 1) / warpsPerWarpgroup;
  kernel.smemPadding = dynamicSmem > 0 ? -staticSmem & (alignment - 1) : 0;
  kernel.dynamicSmemStart = staticSmem + kernel.smemPadding;
  kernel.smemBytes = kernel.dynamicSmemStart + dynamicSmem;
  std::vector<Buffer *> buffers;
  buffers.reserve(host.device.addressed.size());
  for (auto [number, buffer] : host.device.addressed)
    buffers.push_back(buffer);
  host.charge(std::ssize(buffers));
  runLaunch(host, kernel, buffers);
}

void mgpui_launch(MgpuiContext *context, int64_t site, MgpuiRegion body,
                  void *captures, const int64_t *grid, int64_t warpgroups,
                  int64_t registers, int64_t smemBytes, const MgpuiRef *written,
                  int64_t numWritten, const int64_t *cluster, int64_t flags) {
  mgpui_launch_mesh(context, site, body, captures, grid, warpgroups, registers,
                    smemBytes, written, numWritten, cluster, flags, nullptr, 0);
}
