//===- Launch.cpp - Runs a launch -----------------------------------------===//

#include "Launch/Launch.h"

#include "Launch/ExploredRun.h"
#include "Launch/LaunchLimits.h"
#include "Launch/ParallelRun.h"

using namespace mgpu::rt;

namespace {
/// Picks the way to run a launch, and hands in what comes of it.
class LaunchRun final : public Work {
public:
  /// `fabric` is where it finds the work that it may overlap with, and leaves
  /// its own.
  LaunchRun(Host &host, Kernel kernel, std::shared_ptr<Fabric> &fabric)
      : host(host), system(host.system), steering(host.steering),
        module(*host.module), kernel(std::move(kernel)), fabric(fabric),
        journal(host.options) {}

  Status resume(StreamTurn *turn) override;
  bool insist() override { return resident->insist(); }
  void giveUp() override {
    resident->reportBlocked();
    endResident();
  }
  void cutShort() override;

private:
  void start(StreamTurn *turn);
  bool runInParallel(const WriteSet &writable, bool isOnStream);
  void startResident(const WriteSet &writable, StreamTurn *turn);
  void endResident();
  void print(Journal &into);
  void end();

  Host &host;
  System &system;
  Steering &steering;
  Module &module;
  const Kernel kernel;
  std::shared_ptr<Fabric> &fabric;
  Journal journal;
  /// Absent until it starts.
  std::optional<int64_t> number;
  bool isDependent = false, isStopped = false;
  /// Where it puts the opposite of its order, if anywhere.
  StartOrder *mirror = nullptr;
  /// These two are for a launch that is judged alone.
  std::deque<StartOrder> mirrors;
  std::optional<Checkpoint> checkpoint;
  /// Null unless its clusters take turns.
  std::unique_ptr<ResidentRun> resident;
};
} // namespace

void LaunchRun::start(StreamTurn *turn) {
  number = steering.launches++;
  for (const Buffer *buffer : kernel.written)
    system.outputs.noteWriter(*buffer, kernel.site);
  if (kernel.hasLanes())
    system.outputs.noteWriterOfAddressed(kernel.site);
  if (!steering.observer.startLaunch(system.device, kernel))
    throw Halt();
  ++system.monitor.launches;
  system.monitor.finishedBlocks = 0;
  system.monitor.blocks =
      kernel.countClusters() * kernel.getClusterSize() * kernel.countDevices();

  bool mayDepend = kernel.flags & MgpuiLaunchDependent;
  if (mayDepend && system.streams.hasEverOverlapped())
    journal.choices.add(kernel.site, Reach::None, [] {
      return "a dependent launch is not checked against the launch before in a "
             "program that has streams or tasks";
    });
  isDependent = mayDepend && fabric && !turn;
  if (!isDependent && !turn)
    fabric = nullptr;
  WriteSet writable = fabric ? fabric->writable : system.makeWriteSet();
  writable.hasAddressed |= kernel.hasLanes();
  for (const Buffer *buffer : kernel.written)
    writable.add(*buffer);

  bool needsTurns = isDependent || (kernel.flags & MgpuiLaunchCommunicates) ||
                    (turn && (kernel.flags & MgpuiLaunchReleases)) ||
                    kernel.countDevices() > 1 || steering.chooser ||
                    (steering.order.isReversed && kernel.countClusters() > 1);
  if (needsTurns || !runInParallel(writable, turn != nullptr))
    startResident(writable, turn);
}

/// Only a race between clusters could make results depend on the number of host
/// threads, so a launch that has one is run again on a single thread. Returns
/// false, with nothing done, if the clusters must take turns after all.
bool LaunchRun::runInParallel(const WriteSet &writable, bool isOnStream) {
  int64_t clusters = kernel.countClusters();
  // Starting a thread takes longer than a launch of fewer steps.
  constexpr int64_t leastStepsForThreads = 30'000;
  int64_t &cost =
      module.clusterCosts.try_emplace(kernel.site, leastStepsForThreads)
          .first->second;
  int64_t threads = std::min<int64_t>(
      cost * clusters < leastStepsForThreads ? 1 : system.threads, clusters);
  Checkpoint before(Checkpoint::AllMemory);
  std::optional<Heap::Saving> saving;
  if (clusters > 1)
    saving.emplace(system.heap, before);
  auto rewind = [&] {
    Heap::rewind(before);
    system.monitor.finishedBlocks = 0;
  };
  std::optional<ParallelRun> run;
  run.emplace(host, kernel, writable).run(threads);
  if (run->raced && threads > 1) {
    rewind();
    run.emplace(host, kernel, writable).run(1);
  }
  // It may be polling, with plain loads, for a cluster that has yet to start.
  if (run->spun && saving) {
    rewind();
    return false;
  }
  cost = run->journal.otherSteps / std::max<int64_t>(clusters, 1);
  run->checker.summarize([&](const Access &access, const Span &bytes) {
    if (access.effect != Effect::Read)
      Allocation::of(*access.buffer).written.add(bytes);
    if (isOnStream)
      system.streams.noteAccess(access, bytes, journal.getVerdicts());
  });
  journal.append(std::move(run->journal));
  isStopped = run->stopped;
  return true;
}

void LaunchRun::startResident(const WriteSet &writable, StreamTurn *turn) {
  if (!fabric)
    fabric = std::make_shared<Fabric>(writable);
  fabric->writable = writable;
  std::optional<LaunchSpan> span = fabric->shadow.addLaunch(
      kernel.countClusters() * kernel.countDevices(), turn);
  if (!span)
    host.halt(Check::RunLimit, "cannot follow more than ", clusterOfStreams,
              " clusters that host code has not waited for");
  ResidentRun::Start start{fabric, *span, turn, isDependent};
  if (steering.isMirrored && !steering.mirrors.empty()) {
    start.mirror = std::move(steering.mirrors.front());
    steering.mirrors.pop_front();
  }
  // Launches may end in another order than they start in.
  if (!steering.isMirrored)
    mirror = &(host.takeLaunch ? mirrors : steering.mirrors).emplace_back();
  if (steering.chooser)
    resident = std::make_unique<ExploredRun>(host, kernel, std::move(start));
  else
    resident = std::make_unique<ResidentRun>(host, kernel, std::move(start));
}

Work::Status LaunchRun::resume(StreamTurn *turn) {
  std::optional<Heap::Saving> saving;
  if (!number) {
    if (host.takeLaunch)
      saving.emplace(system.heap, checkpoint.emplace(Checkpoint::AllMemory));
    start(turn);
  }
  Status status = resident ? resident->resume() : Finished;
  saving.reset();
  if (status != Stuck) {
    system.heap.endWrites();
    ++system.hostVersion;
  }
  if (status != Finished)
    checkpoint.reset();
  else if (resident)
    endResident();
  else
    end();
  return status;
}

void LaunchRun::endResident() {
  resident->finish();
  if (mirror && !resident->journal.choices.empty())
    *mirror = resident->getMirror();
  if (resident->hasCompany())
    checkpoint.reset();
  journal.append(std::move(resident->journal));
  isStopped = resident->stopped;
  // Its worker may be needed for reruns.
  resident = nullptr;
  end();
}

void LaunchRun::print(Journal &into) {
  if (host.options.print)
    host.options.print(journal.output);
  into.kernelOutput =
      (31 * into.kernelOutput) + std::hash<std::string>()(journal.output);
  journal.output.clear();
}

void LaunchRun::cutShort() {
  if (!resident)
    return;
  resident->cutShort();
  journal.append(std::move(resident->journal));
  print(host.journal);
  host.journal.findings.launch = number.value_or(0);
  host.journal.append(std::move(journal));
}

void LaunchRun::end() {
  std::optional<Journal> own;
  Journal &into = host.takeLaunch ? own.emplace(host.options) : host.journal;
  print(into);
  if (!isDependent)
    into.atomics = {};
  into.findings.launch = own ? 0 : number.value_or(0);
  into.append(std::move(journal));
  into.atomics.findChoices(into.choices);
  if (own)
    host.takeLaunch({kernel, std::move(*own), isStopped, std::move(mirrors),
                     checkpoint ? &*checkpoint : nullptr});
  if (isStopped)
    throw Halt();
}

void mgpu::rt::submitLaunch(Host &host, Kernel kernel) {
  checkLaunch(host, kernel);
  host.submit(std::make_unique<LaunchRun>(host, std::move(kernel),
                                          host.system.streams.fabric));
}

void mgpu::rt::runAlone(Host &host, Kernel kernel) {
  std::shared_ptr<Fabric> own;
  LaunchRun(host, std::move(kernel), own).resume(nullptr);
}
