//===- Launch.cpp - Runs a grid on all host threads -----------------------===//
//
// Blocks finish in any order, but their results are taken in grid order. Only
// a race between blocks could then make them depend on the number of threads,
// so a launch that has one is run again on a single thread.
//
//===----------------------------------------------------------------------===//

#include "Checker/GridChecker.h"
#include "Machine/Block.h"

#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

using namespace mgpu::rt;

namespace {

struct BlockResult {
  Journal journal;
  GlobalShadows shadows = {};
  ReductionQueue reductions = {};
  bool finished = false;
};

/// One run of a grid.
class GridRun {
public:
  GridRun(Device &device, const Kernel &kernel)
      : journal(device.options), device(device), kernel(kernel),
        blocks(kernel.grid[0] * kernel.grid[1] * kernel.grid[2]) {}

  void run(int64_t threads);

  Journal journal;
  GridChecker checker;
  bool raced = false;
  bool stopped = false;

private:
  void work(Worker &worker);
  BlockResult runBlock(Worker &worker, int64_t index);
  void take(BlockResult result);
  void awaitTurn(int64_t index);

  Device &device;
  const Kernel &kernel;
  const int64_t blocks;
  std::atomic<int64_t> nextToStart = 0;
  std::atomic<int64_t> firstStopped = INT64_MAX;
  std::atomic<bool> outOfMemory = false;

  /// Guards what follows, and the public results.
  std::mutex mutex;
  std::condition_variable taken;
  int64_t nextToTake = 0;
  std::map<int64_t, BlockResult> early;
};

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

BlockResult GridRun::runBlock(Worker &worker, int64_t index) {
  const GridPoint &grid = kernel.grid;
  GridPoint position = {index % grid[0], index / grid[0] % grid[1],
                        index / grid[0] / grid[1]};
  BlockResult result{Journal(device.options)};
  Context setUp(device, worker, result.journal);
  setUp.site = kernel.site;
  setUp.run([&] {
    worker.views.reset(&device.host.views);
    Block block(device, worker, result.journal, kernel,
                {position, [&] { return firstStopped < index; },
                 [&] { awaitTurn(index); }});
    result.finished = block.run();
    result.shadows = block.memoryChecker.takeGlobalShadows();
    result.reductions = std::move(block.reductions);
  });
  return result;
}

void GridRun::take(BlockResult result) {
  // A block after a stopped one ran only by luck. It can still have raced.
  FindingLog races(device.options.severities);
  raced |= checker.addBlock(result.shadows, races);
  if (stopped)
    return;
  journal.findings.absorb(std::move(races));
  journal.findings.absorb(std::move(result.journal.findings));
  result.reductions.apply();
  journal.output += result.journal.output;
  stopped = !result.finished;
}

void GridRun::awaitTurn(int64_t index) {
  std::unique_lock lock(mutex);
  taken.wait(lock, [&] { return nextToTake == index || outOfMemory; });
}

void GridRun::work(Worker &worker) try {
  while (firstStopped == INT64_MAX) {
    int64_t index = nextToStart++;
    if (index >= blocks)
      return;
    BlockResult result = runBlock(worker, index);
    std::unique_lock lock(mutex);
    if (!result.finished && index < firstStopped)
      firstStopped = index;
    early.emplace(index, std::move(result));
    while (auto next = early.extract(nextToTake)) {
      take(std::move(next.mapped()));
      ++nextToTake;
    }
    taken.notify_all();
    // Results must not pile up behind one slow block.
    taken.wait(lock, [&] {
      return std::ssize(early) <= int64_t{4} * device.threads || outOfMemory;
    });
  }
} catch (const std::bad_alloc &) {
  std::scoped_lock lock(mutex);
  outOfMemory = true;
  firstStopped = -1;
  taken.notify_all();
}

void GridRun::run(int64_t threads) {
  {
    std::vector<std::jthread> helpers;
    try {
      for (int64_t i = 1; i < threads; ++i)
        helpers.emplace_back(
            [this, &worker = device.getWorker(i)] { work(worker); });
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
      // Fewer threads give the same result.
    }
    work(device.getWorker(0));
  }
  if (outOfMemory)
    throw std::bad_alloc();
}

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

/// What a block and a launch count for against the step limit.
static constexpr int64_t stepsPerBlock = 10;
static constexpr int64_t stepsPerLaunch = 100;

void mgpui_launch(MgpuiContext *context, int64_t site, MgpuiRegion body,
                  void *captures, const int64_t *grid, int64_t warpgroups,
                  int64_t registers, int64_t smemBytes, const MgpuiRef *written,
                  int64_t numWritten) {
  Context &host = Context::enterHost(context, site);
  Device &device = host.device;
  Kernel kernel{host.site,  body,      captures, {grid[0], grid[1], grid[2]},
                warpgroups, registers, smemBytes};
  checkCapacities(host, kernel);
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

  int64_t threads = std::min<int64_t>(device.threads, blocks);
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
