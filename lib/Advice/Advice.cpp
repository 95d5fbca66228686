//===- Advice.cpp - Confirms advice by reruns -----------------------------===//

#include "mgpu/Advice/Advice.h"

#include "Relaxation.h"

using namespace mlir;
using namespace mgpu;

namespace {
class Advisor {
public:
  Advisor(ModuleOp original, rt::Language frontEnd, rt::Options given,
          RunTrial rerun);

  std::vector<AdviceStep> advise();

private:
  bool isAsGood(ModuleOp module, bool syncOnly) const;
  Relaxation search(bool syncOnly) const;

  ModuleOp original;
  rt::Language frontEnd;
  rt::Options options;
  RunTrial rerun;
  /// How often each warning of the unedited program occurs.
  DenseMap<std::pair<rt::Check, Location>, int64_t> warnings;
};
} // namespace

Advisor::Advisor(ModuleOp original, rt::Language frontEnd, rt::Options given,
                 RunTrial rerun)
    : original(original), frontEnd(frontEnd), options(std::move(given)),
      rerun(rerun) {
  options.print = nullptr;
  options.log = nullptr;
  options.records = options.stopsAtNaN = options.explains = false;
  // What the user has silenced must not hide what an edit breaks.
  options.severities = {};
}

static auto countWarnings(const TrialRun &run) {
  DenseMap<std::pair<rt::Check, Location>, int64_t> counts;
  for (const rt::Finding &finding : run.outcome.findings)
    counts[{finding.check, run.getLocation(finding.site)}] += finding.count;
  // An edit must not lean on an assumption either.
  for (auto [info, site] : run.outcome.assumptions)
    counts.try_emplace({info->check, run.getLocation(site)}, 1);
  return counts;
}

bool Advisor::isAsGood(ModuleOp module, bool syncOnly) const {
  if (options.monitor && options.monitor->isInterrupted)
    return false;
  rt::Options own = options;
  own.syncOnly = syncOnly;
  TrialRun run = rerun(module, own);
  return run.outcome.verdict == rt::Verdict::Verified &&
         llvm::all_of(countWarnings(run),
                      [&](const auto &warning) {
                        return warning.second <= warnings.lookup(warning.first);
                      }) &&
         (syncOnly || run.hasSameValues);
}

Relaxation Advisor::search(bool syncOnly) const {
  auto judge = [&](ModuleOp module) { return isAsGood(module, syncOnly); };
  auto listReached = [&](ModuleOp module) {
    rt::Options own = options;
    own.syncOnly = true;
    own.maxSchedules = 1;
    std::vector<std::string> messages;
    for (rt::Finding &finding : rerun(module, own).outcome.findings)
      if (finding.check == rt::Check::NotModelled)
        messages.push_back(std::move(finding.message));
    return messages;
  };
  return relaxSync(original, frontEnd, {judge, listReached});
}

std::vector<AdviceStep> Advisor::advise() {
  rt::Options own = options;
  own.syncOnly = true;
  TrialRun unedited = rerun(original, own);
  // Where schedules are explored, only their outputs show that they agree.
  if (unedited.outcome.verdict != rt::Verdict::Verified && !options.syncOnly) {
    warnings = countWarnings(rerun(original, options));
    return search(/*syncOnly=*/false).steps;
  }
  warnings = countWarnings(unedited);
  Relaxation found = search(/*syncOnly=*/true);
  if (!found.result || options.syncOnly ||
      isAsGood(*found.result, /*syncOnly=*/false))
    return std::move(found.steps);
  return search(/*syncOnly=*/false).steps;
}

std::vector<AdviceStep> mgpu::findAdvice(ModuleOp module, rt::Language frontEnd,
                                         rt::Options options, RunTrial run) {
  return Advisor(module, frontEnd, std::move(options), run).advise();
}
