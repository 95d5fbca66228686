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
  void runUntilSettled(const WriteSet &writable, bool needsTurns,
                       StreamTurn *turn);
  bool mayBeScreened(bool needsTurns, StreamTurn *turn) const;
  int64_t countThreads();
  void keep(ParallelRun &run, bool isOnStream);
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
  /// What a mirrored run takes.
  std::optional<StartOrder> startOrder;
  Plan plan;
  std::optional<LaunchScreen> screen;
  /// Null unless its clusters take turns. With a screen, it has run to its end.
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
  if (needsTurns && !mayBeScreened(needsTurns, turn))
    startResident(writable, turn);
  else
    runUntilSettled(writable, needsTurns, turn);
}

/// A screen needs a launch that can be run again by itself, in the same way.
bool LaunchRun::mayBeScreened(bool needsTurns, StreamTurn *turn) const {
  return kernel.hasLanes() && host.options.screen &&
         kernel.countLanes() <= BlockScreen::maxThreads &&
         kernel.countDevices() == 1 && !steering.chooser &&
         steering.order.seed == 0 && !isDependent &&
         !(kernel.flags & MgpuiLaunchMayOverlap) && !(needsTurns && turn);
}

int64_t LaunchRun::countThreads() {
  // Starting a thread takes longer than a launch of fewer steps.
  constexpr int64_t leastStepsForThreads = 30'000;
  int64_t clusters = kernel.countClusters();
  int64_t cost =
      module.clusterCosts.try_emplace(kernel.site, leastStepsForThreads)
          .first->second;
  return std::min<int64_t>(
      cost * clusters < leastStepsForThreads ? 1 : system.threads, clusters);
}

/// Runs the launch again from its start for as long as a run shows that it
/// needs another way. It may leave a resident run that has yet to start.
void LaunchRun::runUntilSettled(const WriteSet &writable, bool needsTurns,
                                StreamTurn *turn) {
  int64_t clusters = kernel.countClusters(), threads = countThreads();
  bool isScreened = mayBeScreened(needsTurns, turn);
  Checkpoint before(Checkpoint::AllMemory);
  std::optional<Heap::Saving> saving;
  if (clusters > 1 || isScreened)
    saving.emplace(system.heap, before);

  // A listener must hear only the run that counts.
  auto known = steering.plans.extract(*number);
  if (known)
    plan = std::move(known.mapped());
  else
    plan.skipsValues = host.options.syncOnly && !host.takeLaunch;
  const LaunchObserver observer = steering.observer;
  bool rehearses = isScreened && observer.isListening() && !known;
  for (;; Heap::rewind(before)) {
    system.monitor.finishedBlocks = 0;
    steering.observer = rehearses ? LaunchObserver(nullptr) : observer;
    screen.reset();
    if (mayBeScreened(needsTurns, turn))
      screen.emplace(plan, system.budget,
                     clusters * kernel.getClusterSize() * kernel.countLanes(),
                     /*takesGlobalMemory=*/!turn);
    auto isSettled = [&](const Journal &done) {
      if (screen &&
          (steering.observer.isListening() ? screen->isVoid()
                                           : !screen->settle(done.findings)))
        return false;
      return !std::exchange(rehearses, false);
    };
    if (needsTurns) {
      if (!screen)
        steering.observer = observer;
      startResident(writable, turn);
      if (!screen || (resident->resume(), isSettled(resident->journal)))
        break;
      resident = nullptr;
      fabric = nullptr;
      continue;
    }
    // Only a race between clusters could make results depend on the threads.
    if (plan.stage != Plan::Trusting)
      threads = 1;
    ParallelRun run(host, kernel, writable, screen ? &*screen : nullptr);
    run.run(threads);
    // It may be polling, with plain loads, for a cluster that has yet to start.
    needsTurns = run.spun && clusters > 1;
    if ((run.raced && std::exchange(threads, 1) > 1) || needsTurns ||
        !isSettled(run.journal))
      continue;
    keep(run, turn != nullptr);
    break;
  }
  if (!screen)
    return;
  screen->keepWrites();
  for (Allocation *allocation : screen->listSkipped()) {
    // It is about to be poisoned as a whole.
    Span all{0, allocation->byteSize()};
    system.heap.noteWrite(*allocation, {&all, 1});
    allocation->isSkipped = true;
  }
  // Only the launches that a rerun may explain need theirs.
  constexpr size_t mostPlans = 64;
  if (steering.plans.size() < mostPlans || plan.stage != Plan::Trusting)
    steering.plans.emplace(*number, plan);
}

void LaunchRun::keep(ParallelRun &run, bool isOnStream) {
  module.clusterCosts[kernel.site] =
      run.journal.otherSteps / std::max<int64_t>(kernel.countClusters(), 1);
  run.checker.summarize([&](const Access &access, const Span &bytes) {
    if (access.effect != Effect::Read)
      Allocation::of(*access.buffer).written.add(bytes);
    if (isOnStream)
      system.streams.noteAccess(access, bytes, journal.getVerdicts());
  });
  journal.append(std::move(run.journal));
  isStopped = run.stopped;
}

void LaunchRun::startResident(const WriteSet &writable, StreamTurn *turn) {
  if (!fabric)
    fabric = std::make_shared<Fabric>(writable, system.budget);
  fabric->writable = writable;
  std::optional<LaunchSpan> span = fabric->shadow.addLaunch(
      kernel.countClusters() * kernel.countDevices(), turn);
  if (!span)
    host.halt(Check::RunLimit, "cannot follow more than ", clusterOfStreams,
              " clusters that host code has not waited for");
  if (!startOrder) {
    startOrder.emplace();
    if (steering.isMirrored && !steering.mirrors.empty()) {
      startOrder = std::move(steering.mirrors.front());
      steering.mirrors.pop_front();
    }
    // Launches may end in another order than they start in.
    if (!steering.isMirrored)
      mirror = &(host.takeLaunch ? mirrors : steering.mirrors).emplace_back();
  }
  ResidentRun::Start start{fabric,      *span,
                           turn,        isDependent,
                           *startOrder, screen ? &*screen : nullptr};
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
  Status status = resident && !screen ? resident->resume() : Finished;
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
