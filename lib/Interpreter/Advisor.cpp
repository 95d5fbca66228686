//===- Advisor.cpp - Confirms advice by reruns ----------------------------===//

#include "Advisor.h"

#include "Errors.h"
#include "Lanes.h"
#include "mgpu/Transforms/Relaxation.h"

#include <cstring>

using namespace mlir;
using namespace mgpu;

static bool haveSameBits(const rt::Array &a, const rt::Array &b) {
  return a.shape == b.shape &&
         (!a.data || !b.data ||
          std::memcmp(a.data.get(), b.data.get(), a.byteSize()) == 0);
}

namespace {
/// The contents of the inputs at one time.
class Snapshot {
public:
  /// Shares what it can with `earlier`. Returns nothing if memory runs out.
  static std::optional<Snapshot> take(ArrayRef<Input> inputs,
                                      const Snapshot *earlier = nullptr) {
    Snapshot snapshot;
    for (auto [index, input] : llvm::enumerate(inputs)) {
      rt::Array copy = input.array;
      if (earlier && haveSameBits(earlier->arrays[index], copy)) {
        copy = earlier->arrays[index];
      } else if (copy.data) {
        copy.data = rt::allocateBytes(copy.byteSize());
        if (!copy.data)
          return std::nullopt;
        std::memcpy(copy.data.get(), input.array.data.get(), copy.byteSize());
      }
      snapshot.arrays.push_back(std::move(copy));
    }
    return snapshot;
  }

  /// An input that no run has changed is not written, and so may be read-only.
  void restore(ArrayRef<Input> inputs) const {
    for (auto [saved, input] : llvm::zip(arrays, inputs))
      if (!haveSameBits(saved, input.array))
        std::memcpy(input.array.data.get(), saved.data.get(), saved.byteSize());
  }

  bool matches(ArrayRef<Input> inputs) const {
    return llvm::equal(arrays, inputs, [](auto &saved, const Input &input) {
      return haveSameBits(saved, input.array);
    });
  }

private:
  std::vector<rt::Array> arrays;
};

class Advisor {
public:
  Advisor(const Entry &entry, ArrayRef<Input> inputs, rt::Options given,
          const Run &first, const Snapshot &before, const Snapshot &after);

  std::vector<Relaxation::Step> advise();

private:
  Run rerun(ModuleOp module, const rt::Options &own) const;
  bool isAsGood(ModuleOp module, bool syncOnly) const;
  Relaxation search(bool syncOnly) const;

  const Entry &entry;
  ModuleOp original;
  ArrayRef<Input> inputs;
  rt::Options options;
  const Run &first;
  const Snapshot &before, &after;
  /// How often each warning of the unedited program occurs.
  DenseMap<std::pair<rt::Check, Location>, int64_t> warnings;
};
} // namespace

Advisor::Advisor(const Entry &entry, ArrayRef<Input> inputs, rt::Options given,
                 const Run &first, const Snapshot &before,
                 const Snapshot &after)
    : entry(entry), original(entry.function->getParentOfType<ModuleOp>()),
      inputs(inputs), options(std::move(given)), first(first), before(before),
      after(after) {
  options.print = nullptr;
  options.log = nullptr;
  options.records = options.stopsAtNaN = options.explains = false;
  // What the user has silenced must not hide what an edit breaks.
  options.severities = {};
}

static bool shareMemory(ArrayRef<Input> inputs) {
  for (auto [index, input] : llvm::enumerate(inputs))
    for (const Input &earlier : inputs.take_front(index))
      if (overlap(earlier.array, input.array))
        return true;
  return false;
}

Run Advisor::rerun(ModuleOp module, const rt::Options &own) const {
  Entry edited = entry;
  edited.function =
      module.lookupSymbol(SymbolTable::getSymbolName(entry.function));
  edited.severities = {};
  Program program(edited);
  std::vector<Input> needed = inputs;
  if (own.syncOnly && !shareMemory(inputs))
    for (auto [index, input] : llvm::enumerate(needed))
      if (!program.needsValues(index) &&
          isa<MemRefType>(entry.arguments[index].type))
        input.array.data = nullptr;
  before.restore(needed);
  return program.run(needed, own);
}

static bool isInterrupted(const rt::Options &options) {
  return options.monitor && options.monitor->isInterrupted;
}

static auto countWarnings(const Run &run) {
  DenseMap<std::pair<rt::Check, Location>, int64_t> counts;
  for (const rt::Finding &finding : run.outcome.findings)
    counts[{finding.check, run.getLocation(finding.site)}] += finding.count;
  // An edit must not lean on an assumption either.
  for (auto [info, site] : run.outcome.assumptions)
    counts.try_emplace({info->check, run.getLocation(site)}, 1);
  return counts;
}

bool Advisor::isAsGood(ModuleOp module, bool syncOnly) const {
  if (isInterrupted(options))
    return false;
  rt::Options own = options;
  own.syncOnly = syncOnly;
  Run run = rerun(module, own);
  return run.outcome.verdict == rt::Verdict::Verified &&
         llvm::all_of(countWarnings(run),
                      [&](const auto &warning) {
                        return warning.second <= warnings.lookup(warning.first);
                      }) &&
         (syncOnly || (after.matches(inputs) &&
                       llvm::equal(run.results, first.results, haveSameBits)));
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
  return relaxSync(original, {judge, listReached});
}

std::vector<Relaxation::Step> Advisor::advise() {
  rt::Options own = options;
  own.syncOnly = true;
  Run unedited = rerun(original, own);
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

static rt::Advice::Action convert(Relaxation::Action action) {
  switch (action) {
  case Relaxation::Action::Remove:
    return rt::Advice::Remove;
  case Relaxation::Action::Loosen:
    return rt::Advice::Loosen;
  case Relaxation::Action::DropAutoBarriers:
    return rt::Advice::DropAutoBarriers;
  case Relaxation::Action::KeepAutoBarriers:
    return rt::Advice::KeepAutoBarriers;
  }
  llvm_unreachable("unknown action");
}

static Run giveUp(Run run, std::string reason) {
  run.outcome.findings.push_back(
      {rt::Check::RunLimit, rt::noSite, std::move(reason)});
  run.outcome.findings.back().severity =
      rt::getInfo(rt::Check::RunLimit).severity;
  run.outcome.verdict = rt::Verdict::Incomplete;
  return run;
}

Run mgpu::runWithAdvice(const Program &program, const Entry &entry,
                        ArrayRef<Input> inputs, rt::Options options,
                        std::mutex &irMutex) {
  options.advises = false;
  std::optional<Snapshot> before = Snapshot::take(inputs);
  Run run = program.run(inputs, options);
  if (run.outcome.verdict != rt::Verdict::Verified)
    return run;
  if (hasLanes(entry))
    return giveUp(std::move(run),
                  "advice is not modelled for kernels that run lane by lane");
  std::optional<Snapshot> after =
      before ? Snapshot::take(inputs, &*before) : std::nullopt;
  if (!after)
    return giveUp(std::move(run), "advice needs a copy of the arguments, and "
                                  "there is not enough memory");

  std::scoped_lock lock(irMutex);
  std::vector<Relaxation::Step> steps =
      Advisor(entry, inputs, options, run, *before, *after).advise();
  after->restore(inputs);
  if (isInterrupted(options))
    return giveUp(std::move(run), "the search for advice was interrupted");
  run.outcome.advice.emplace();
  for (Relaxation::Step &step : steps) {
    run.outcome.advice->push_back({convert(step.action),
                                   static_cast<rt::Site>(run.sites.size()),
                                   std::move(step.message)});
    run.sites.push_back(step.location);
  }
  return run;
}
