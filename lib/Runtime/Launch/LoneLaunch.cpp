//===- LoneLaunch.cpp - Explores and explains one launch ------------------===//

#include "Launch/LoneLaunch.h"

#include "Launch/Exploration.h"
#include "Launch/Launch.h"

using namespace mgpu::rt;

namespace {
class LoneLaunch final : public Replayable {
public:
  LoneLaunch(Host &host, const EndedLaunch &launch)
      : system(host.system), module(*host.module), kernel(launch.kernel),
        checkpoint(*launch.start), saving(system.heap, checkpoint) {
    for (const Defect &read : launch.journal.findings.listUnwrittenReads())
      if (Allocation *allocation = system.heap.findNumber(read.buffer))
        readUnwritten.insert(allocation);
  }

  Attempt run(const Options &options, const Variation &variation,
              Steering &steering,
              const std::function<void(const Attempt &)> &conclude) override;

  bool matchesFirstRun() const override { return checkpoint.matchesResults(); }

private:
  System &system;
  Module &module;
  const Kernel &kernel;
  Checkpoint &checkpoint;
  Heap::Saving saving;
  std::set<Allocation *> readUnwritten;
};
} // namespace

Attempt LoneLaunch::run(const Options &options, const Variation &variation,
                        Steering &steering,
                        const std::function<void(const Attempt &)> &conclude) {
  Attempt done{Journal(options)};
  Setting setting{system, options, variation};
  Host host(setting, steering, module, done.journal);
  auto refill = [&](bool varies) {
    for (Allocation *allocation : readUnwritten)
      if (std::optional<uint8_t> fill = variation.findFill(allocation->number))
        system.heap.refill(*allocation, varies ? fill : std::nullopt);
  };
  if (!host.run([&] {
        checkpoint.keepResults(system.budget);
        Heap::rewind(checkpoint);
        refill(/*varies=*/true);
        runAlone(host, kernel);
        refill(/*varies=*/false);
      }))
    done.stoppedBy = done.journal.findings.getLatest();
  done.finish(steering, checkpoint.countBytes());
  conclude(done);
  return done;
}

Outcome mgpu::rt::judgeAlone(Host &host, EndedLaunch launch) {
  std::optional<LoneLaunch> subject;
  if (launch.start)
    subject.emplace(host, launch);
  Attempt first{std::move(launch.journal)};
  if (launch.wasStopped)
    first.stoppedBy = first.journal.findings.getLatest();
  Steering own{.mirrors = std::move(launch.mirrors), .launches = 1};
  first.finish(own, launch.start ? launch.start->countBytes() : 0);
  Outcome outcome = exploreFrom(host.options, subject ? &*subject : nullptr,
                                std::move(first));
  if (launch.start && launch.start->hasResults())
    Heap::restoreResults(*launch.start);
  return outcome;
}
