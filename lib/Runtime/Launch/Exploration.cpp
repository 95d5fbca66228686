//===- Exploration.cpp - Runs something in one schedule or many -----------===//

#include "Launch/Exploration.h"

#include "Explain/Conclusions.h"
#include "Explorer/Choosers.h"
#include "Explorer/PathSearch.h"
#include "Launch/Variations.h"

#include <numeric>

using namespace mgpu::rt;

/// The default budget. It counts steps, not time, so that verdicts repeat.
static constexpr int64_t defaultMaxSchedules = 1000;
static constexpr int64_t defaultMaxWork = 3'000'000;
/// What setting a run up costs.
static constexpr int64_t workPerRun = 200;
/// What reruns may cost that could only drop an assumption from the list.
static constexpr int64_t maxWorkForPremise = 500'000;
/// Each finding that is explained slows the rerun down.
static constexpr size_t maxExplained = 64;
/// A larger run is not repeated for mere warnings.
static constexpr int64_t maxOpsForWarnings = 200'000;
static constexpr int64_t maxBytesForWarnings = 16 << 20;

void Attempt::finish(Steering &steering, int64_t bytesToPutBack) {
  mirrors = std::move(steering.mirrors);
  plans = std::move(steering.plans);
  reachesAll = steering.reachesAll;
  bytes = bytesToPutBack;
  work = workPerRun + journal.steps + journal.otherSteps + (bytes / 1024);
  launches = steering.launches;
}

namespace {

/// A tracer, and what to do with it while the run's buffers still exist.
struct Listener {
  Tracer &tracer;
  std::function<void(const Attempt &)> conclude;
};

class Exploration {
public:
  Exploration(const Options &options, Replayable *subject, bool mayRunAgain)
      : options(options), subject(subject), mayRunAgain(mayRunAgain),
        first{Journal(options)}, findings(options.severities) {}

  Outcome run();
  Outcome runFrom(Attempt done, const Schedule &schedule);
  std::vector<Array> takeResults() { return std::move(first.results); }

private:
  Attempt attempt(const Schedule &schedule, Chooser *chooser = nullptr,
                  const Listener *listener = nullptr,
                  const Variation &variation = {});
  Attempt attemptFirst(const Schedule &schedule);
  void startWith(Attempt done, const Schedule &schedule);
  /// Returns what repeats `original`, a run of `schedule`, with a variation.
  Vary getVary(const Attempt &original, const Schedule &schedule);
  Difference compare(const Attempt &original, const Attempt &rerun,
                     const Variation &variation) const;
  bool hasSameOutputs(const Attempt &rerun) const;
  /// Takes in a run after the first. Returns whether it ran to its end.
  bool record(const Attempt &rerun, const Schedule &schedule);
  bool hasBudget(int share = 1) const;
  bool isInterrupted() const {
    return options.monitor && options.monitor->isInterrupted;
  }
  void search();
  bool isWorthRerun(const Outcome &outcome,
                    std::span<const Incident> incidents) const;
  /// Runs the reported schedule again. Each finding has an incident.
  void trace(Outcome &outcome, std::span<const Incident> incidents);
  Outcome judgeAndExplain();
  Outcome conclude();

  const Options &options;
  Replayable *const subject;
  const bool mayRunAgain;
  Attempt first;
  Schedule firstSchedule;
  Recording firstRecording;
  /// What a mirrored run takes.
  std::deque<StartOrder> mirrors;
  /// Whether the next run is for its findings alone.
  bool isQuiet = false;

  int64_t schedules = 0;
  /// That of the next run.
  int64_t maxSteps = options.maxSteps;
  /// Of the schedule whose findings are reported.
  int64_t launches = 0;
  bool hasResidents = false, isFirstReported = true;
  /// Of the runs after the first.
  int64_t work = 0;
  FindingLog findings;
  OpenChoices choices;
  std::optional<Schedule> failure;
  bool outputsDiffer = false;
  bool isExhausted = false;
  std::optional<Site> weakStep;
};
} // namespace

Attempt Exploration::attempt(const Schedule &schedule, Chooser *chooser,
                             const Listener *listener,
                             const Variation &variation) {
  Options own = options;
  if (isQuiet) {
    own.print = nullptr;
    own.log = nullptr;
  }
  if (options.monitor) {
    // The rerun that explains a schedule is no new one.
    options.monitor->schedules += (listener && isQuiet) || variation ? 0 : 1;
    options.monitor->launches = 0;
  }
  own.maxSteps = maxSteps;
  // The log is then in order as it comes, and nothing needs to hold it.
  if (own.log)
    own.threads = 1;

  PathFollower follower(schedule.path);
  Sampler sampler(schedule.seed);
  if (!chooser && schedule.kind == Schedule::Guided)
    chooser = &follower;
  if (schedule.kind == Schedule::Sampled)
    chooser = &sampler;
  Steering steering{
      .order = {schedule.seed, schedule.kind == Schedule::Reversed},
      .chooser = chooser,
      .observer = LaunchObserver(listener ? &listener->tracer : nullptr)};
  if (schedule.kind == Schedule::Mirrored) {
    steering.isMirrored = true;
    steering.mirrors = mirrors;
  }
  if (listener && schedules > 0 && isFirstReported)
    steering.plans = first.plans;
  return subject->run(own, variation, steering, [&](const Attempt &done) {
    if (listener)
      listener->conclude(done);
  });
}

static std::optional<Note> findError(const Attempt &attempt,
                                     const Severities &severities) {
  std::vector<Incident> found = attempt.journal.findings.summarize();
  for (const Finding &finding :
       judge({found.begin(), found.end()}, attempt.stoppedBy, severities)
           .findings)
    if (finding.severity == Severity::Error)
      return Note{finding.site, finding.message};
  return std::nullopt;
}

static bool hasError(const FindingLog &log, std::optional<Check> stoppedBy,
                     const Severities &severities) {
  std::vector<Incident> found = log.summarize();
  return judge({found.begin(), found.end()}, stoppedBy, severities).verdict ==
         Verdict::Failed;
}

static bool hasError(const Attempt &attempt, const Severities &severities) {
  return hasError(attempt.journal.findings, attempt.stoppedBy, severities);
}

/// A rerun in which some loop never ends must not take the whole limit.
static int64_t getStepsForRerun(const Attempt &first) {
  return (8 * first.work) + (1 << 20);
}

Attempt Exploration::attemptFirst(const Schedule &schedule) {
  Tracer tracer(options);
  Listener listener{tracer, [&](const Attempt &done) {
                      if (options.records)
                        firstRecording =
                            makeRecording(tracer, done.launches, {});
                    }};
  return attempt(schedule, nullptr,
                 options.records || options.log ? &listener : nullptr);
}

void Exploration::startWith(Attempt done, const Schedule &schedule) {
  first = std::move(done);
  firstSchedule = schedule;
  launches = first.launches;
  hasResidents = schedule.kind != Schedule::Seeded || !first.mirrors.empty();
  isQuiet = true;
  schedules = 1;
  findings = first.journal.findings;
  choices = first.journal.choices;
  if (!hasError(first, options.severities)) {
    Vary vary = getVary(first, firstSchedule);
    judgeUnwrittenReads(findings, options, vary);
    judgePremises(findings, options, first.journal.premises,
                  maxWorkForPremise / first.work, vary);
  }
  if (hasError(findings, first.stoppedBy, options.severities))
    failure = schedule;
}

static bool haveSameBits(const Array &left, const Array &right) {
  return left.shape == right.shape &&
         std::equal(left.data.get(), left.data.get() + left.byteSize(),
                    right.data.get());
}

bool Exploration::hasSameOutputs(const Attempt &rerun) const {
  return subject->matchesFirstRun() &&
         rerun.journal.hostOutput == first.journal.hostOutput &&
         std::ranges::equal(rerun.results, first.results, haveSameBits);
}

Vary Exploration::getVary(const Attempt &original, const Schedule &schedule) {
  if (!mayRunAgain || !options.checks)
    return nullptr;
  return [&](const Variation &variation) -> Rerun {
    if (original.stoppedBy == Check::NotModelled)
      return {Difference::Unknown};
    int64_t usualSteps = std::exchange(
        maxSteps, std::min(options.maxSteps, getStepsForRerun(original)));
    Attempt rerun = attempt(schedule, nullptr, nullptr, variation);
    maxSteps = usualSteps;
    return {compare(original, rerun, variation),
            findError(rerun, options.severities)};
  };
}

Difference Exploration::compare(const Attempt &original, const Attempt &rerun,
                                const Variation &variation) const {
  if (isInterrupted() || (original.stoppedBy && rerun.stoppedBy) ||
      (rerun.stoppedBy == Check::RunLimit && rerun.work <= original.work))
    return Difference::Unknown;
  if (original.stoppedBy || rerun.stoppedBy ||
      hasError(rerun, options.severities))
    return Difference::Path;
  auto countDoubts = [](const Journal &journal) {
    return journal.findings.summarize().size() + !journal.choices.empty();
  };
  if (variation.fill
          ? rerun.journal.path != original.journal.path
          : countDoubts(rerun.journal) > countDoubts(original.journal))
    return Difference::Path;
  if (options.syncOnly)
    return variation.fill ? Difference::Unknown : Difference::None;
  // Which lane is elected decides the order of prints.
  return hasSameOutputs(rerun) &&
                 (!variation.fill ||
                  rerun.journal.kernelOutput == first.journal.kernelOutput)
             ? Difference::None
             : Difference::Output;
}

bool Exploration::record(const Attempt &rerun, const Schedule &schedule) {
  ++schedules;
  work += rerun.work;
  choices.absorb(rerun.journal.choices);
  if (hasError(rerun, options.severities)) {
    // A replay must give the same findings.
    findings = rerun.journal.findings;
    failure = schedule;
    isFirstReported = false;
    launches = rerun.launches;
    hasResidents = true;
    return false;
  }
  findings.addNew(rerun.journal.findings);
  if (rerun.stoppedBy == Check::RunLimit)
    choices.add(noSite, Reach::None, [] {
      return concat(
          "some schedule was cut short, since it ran far longer than the "
          "first; ",
          Term::MaxSchedules, " lets it take all of ", Term::MaxSteps);
    });
  if (rerun.stoppedBy)
    return false;
  outputsDiffer |= !hasSameOutputs(rerun);
  // With outputs that differ the verdict is `passed` at best in any case.
  if (!outputsDiffer)
    judgePremises(findings, options, rerun.journal.premises,
                  rerun.work <= maxWorkForPremise ? 1 : 0,
                  getVary(rerun, schedule));
  if (!rerun.journal.premises.empty() &&
      hasError(findings, std::nullopt, options.severities))
    failure = schedule;
  return !failure;
}

/// Returns whether one more run fits into the given fraction of the budget.
bool Exploration::hasBudget(int share) const {
  if (failure || isInterrupted())
    return false;
  if (options.maxSchedules > 0)
    return schedules * share < options.maxSchedules;
  return schedules * share < defaultMaxSchedules &&
         (work + first.work) * share <= defaultMaxWork;
}

/// Half of the budget is kept for sampling: a search that does not end has
/// varied only the last choices.
void Exploration::search() {
  PathSearch paths;
  bool isWhole = true;
  while (!isExhausted && hasBudget(/*share=*/2)) {
    Attempt rerun = attempt({Schedule::Guided}, &paths);
    isWhole &= record(rerun, {Schedule::Guided, 0, paths.getPath()}) &&
               rerun.reachesAll && !paths.hasGaps;
    work += std::exchange(paths.work, 0);
    if (failure || !paths.advance()) {
      isExhausted = isWhole && choices.canAllBeExplored();
      break;
    }
  }
  weakStep = paths.weakStep;
}

Outcome Exploration::run() {
  Schedule schedule{Schedule::Seeded, options.seed};
  if (!options.replay.empty())
    schedule = Schedule::parse(options.replay).value_or(schedule);
  if (schedule.kind == Schedule::Mirrored && mayRunAgain) {
    // It is defined by the run that it mirrors, which must leave no trace.
    isQuiet = true;
    mirrors = attempt({}).mirrors;
    subject->forgetRuns();
    isQuiet = false;
  }
  return runFrom(attemptFirst(schedule), schedule);
}

Outcome Exploration::runFrom(Attempt done, const Schedule &schedule) {
  startWith(std::move(done), schedule);
  if (failure || first.stoppedBy || !choices.canAnyBeExplored() ||
      !mayRunAgain || !options.replay.empty() || !options.checks)
    return conclude();

  if (options.maxSchedules == 0)
    maxSteps = std::min(maxSteps, getStepsForRerun(first));
  mirrors = first.mirrors;
  // This one is tried whatever it costs, since it finds the most.
  if (options.seed == 0 && options.maxSchedules != 1 &&
      !std::ranges::all_of(first.mirrors, &StartOrder::empty)) {
    record(attempt({Schedule::Mirrored}), {Schedule::Mirrored});
  }
  search();
  for (uint32_t seed = options.seed + 1; !isExhausted && hasBudget(); ++seed) {
    record(attempt({Schedule::Sampled, seed}), {Schedule::Sampled, seed});
  }
  return conclude();
}

bool Exploration::isWorthRerun(const Outcome &outcome,
                               std::span<const Incident> incidents) const {
  if (!mayRunAgain || isInterrupted() || incidents.empty())
    return false;
  if (options.records)
    return true;
  bool isSmall = first.journal.otherOps <= maxOpsForWarnings &&
                 first.bytes <= maxBytesForWarnings;
  for (size_t i = 0; i < incidents.size() && options.explains; ++i)
    if (!incidents[i].sides.empty() && incidents[i].check != Check::RunLimit &&
        (isSmall || outcome.findings[i].severity == Severity::Error))
      return true;
  return false;
}

void Exploration::trace(Outcome &outcome, std::span<const Incident> incidents) {
  Options quiet = options;
  quiet.log = nullptr;
  Tracer tracer(quiet, incidents, launches, /*maySkip=*/!hasResidents);
  Listener listener{tracer, [&](const Attempt &) {
                      std::vector<size_t> positions(incidents.size());
                      std::iota(positions.begin(), positions.end(), 0);
                      if (options.explains) {
                        for (size_t position : positions)
                          explain(tracer, position, outcome.findings[position]);
                        positions = foldConsequences(tracer, outcome.findings);
                      }
                      if (options.records)
                        outcome.recording =
                            makeRecording(tracer, launches, positions);
                    }};
  if (!failure)
    maxSteps = options.maxSteps;
  attempt(failure.value_or(firstSchedule), nullptr, &listener);
}

static void noteUnmarked(Outcome &outcome) {
  std::vector<bool> isMarked(outcome.findings.size());
  for (const Recording::Mark &mark : outcome.recording.marks)
    isMarked[mark.finding] = true;
  if (int64_t count = std::ranges::count(isMarked, false))
    outcome.recording.omissions.push_back(
        concat("No event is marked for ", plural(count, "finding"),
               ", such as those of host code or of another schedule."));
}

Outcome Exploration::judgeAndExplain() {
  std::vector<Incident> found = findings.summarize();
  std::optional<Check> stoppedBy = first.stoppedBy;
  if (!stoppedBy && isInterrupted()) {
    stoppedBy = Check::RunLimit;
    found.push_back({{Check::RunLimit, noSite, "the run was interrupted"}});
  }
  // Stray and racing stores would mostly be reported twice, and undefined
  // values are mostly discarded.
  if (failure)
    std::erase_if(found, [&](const Finding &finding) {
      return (finding.check == Check::UnwrittenOutput ||
              finding.check == Check::UndefinedValue) &&
             judge({finding}, std::nullopt, options.severities).verdict !=
                 Verdict::Failed;
    });
  if (!options.explains)
    for (Incident &incident : found)
      incident.explanation.clear();
  Outcome outcome =
      judge({found.begin(), found.end()}, stoppedBy, options.severities);
  std::erase_if(found, [&](const Finding &finding) {
    return judge({finding}, stoppedBy, options.severities).findings.empty();
  });
  for (size_t i = maxExplained; i < found.size(); ++i)
    if (found[i].check != Check::Deadlock)
      found[i].sides.clear();
  outcome.recording = std::move(firstRecording);
  if (isWorthRerun(outcome, found))
    trace(outcome, found);
  if (options.records)
    noteUnmarked(outcome);
  return outcome;
}

Outcome Exploration::conclude() {
  Outcome outcome = judgeAndExplain();
  outcome.schedules = schedules;
  if (options.vocabulary.namesGpu)
    outcome.arch = options.arch;
  if (failure)
    outcome.replay = failure->getName();
  if (outcome.verdict != Verdict::Passed)
    return outcome;

  std::vector<Note> &doubts = outcome.unverified;
  if (!options.checks)
    doubts.push_back({noSite, "checks are off"});
  else if (!isExhausted)
    doubts.insert(doubts.begin(), choices.getNotes().begin(),
                  choices.getNotes().end());
  else if (weakStep)
    doubts.push_back({*weakStep, "every interleaving ran, but no release and "
                                 "acquire keep this op from a stale value"});
  else if (outputsDiffer || options.syncOnly)
    for (const Note &choice : choices.getNotes())
      doubts.push_back(
          {choice.site,
           concat("no schedule has an error, but the outputs ",
                  outputsDiffer ? "differ: " : "were skipped, and may differ: ",
                  choice.message)});
  if (first.launches == 0)
    doubts.push_back({noSite, "no kernel ran"});
  if (doubts.empty())
    outcome.verdict = Verdict::Verified;
  return outcome;
}

Outcome mgpu::rt::explore(const Options &options, Replayable &subject,
                          bool mayRunAgain, std::vector<Array> &results) {
  Exploration exploration(options, &subject, mayRunAgain);
  Outcome outcome = exploration.run();
  spell(outcome, options.vocabulary);
  results = exploration.takeResults();
  return outcome;
}

Outcome mgpu::rt::exploreFrom(const Options &options, Replayable *subject,
                              Attempt first) {
  Outcome outcome =
      Exploration(options, subject, subject != nullptr)
          .runFrom(std::move(first), {Schedule::Seeded, options.seed});
  spell(outcome, options.vocabulary);
  return outcome;
}
