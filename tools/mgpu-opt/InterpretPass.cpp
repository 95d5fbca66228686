//===- InterpretPass.cpp - Runs the program at the end of a pipeline ------===//

#include "InterpretPass.h"

#include "Escape.h"
#include "EventLog.h"
#include "Inputs.h"
#include "Interruption.h"
#include "Progress.h"
#include "Sources.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Arrays.h"
#include "mgpu/Interpreter/Interpreter.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mgpu;

namespace {
/// What one `--output` saves.
struct Output {
  std::string path;
  /// That of a result, or of an input after the run.
  size_t index;
  bool isResult;
};

/// The files of one run.
struct Plan {
  Entry entry;
  Call call;
  std::vector<Output> outputs;
};
} // namespace

/// Takes "N" or "N.FIELD", and returns the input that it names.
static Expected<size_t> findSavedInput(StringRef position, const Plan &plan) {
  ArrayRef<Argument> choices = plan.call.arguments;
  const Argument *chosen = nullptr;
  for (StringRef part : split(position, '.')) {
    size_t index = 0;
    if (part.getAsInteger(10, index) || index >= choices.size())
      return createStringError("there is no argument " + position);
    chosen = &choices[index];
    choices = chosen->fields;
  }
  if (!choices.empty())
    return createStringError("argument " + position +
                             " is a struct; name a field, as in " + position +
                             ".0");
  if (!isa<mlir::MemRefType>(plan.entry.arguments[chosen->input].type))
    return createStringError("argument " + position + " is a scalar");
  return chosen->input;
}

static Error planOutputs(Plan &plan, const Flags &flags) {
  size_t results = 0, count = plan.entry.numResults;
  for (StringRef text : flags.outputs) {
    auto [position, path] = text.split(':');
    if (path.empty() || position.empty() || !isDigit(position.front()) ||
        position.find_first_not_of("0123456789.") != StringRef::npos) {
      plan.outputs.push_back({text.str(), results++, true});
      continue;
    }
    Expected<size_t> input = findSavedInput(position, plan);
    if (!input)
      return createStringError("--output=" + text + ": " +
                               toString(input.takeError()));
    plan.outputs.push_back({path.str(), *input, false});
  }
  if (results == 0 || results == count)
    return Error::success();
  return createStringError(
      formatv("the function returns {0} result{1}, but --output is given {2} "
              "time{3}{4}",
              count, count == 1 ? "" : "s", results, results == 1 ? "" : "s",
              count == 0 ? "; --output=N:FILE saves argument N" : "")
          .str());
}

/// Returns an output that is also an input, or null.
static const std::string *findUpdatedInput(const Plan &plan) {
  for (const Output &output : plan.outputs)
    for (StringRef input : map_range(plan.call.inputNames, getInputPath))
      if (sys::fs::is_regular_file(input) &&
          sys::fs::equivalent(input, output.path))
        return &output.path;
  return nullptr;
}

static Error reserveFiles(OutputFiles &files, const Flags &flags,
                          const Plan &plan) {
  const std::string *updated = findUpdatedInput(plan);
  if (updated && flags.syncOnly)
    return createStringError("cannot write '" + *updated +
                             "': it is an input, and --sync-only computes no "
                             "results to replace it with");
  for (const Output &output : plan.outputs)
    if (Error error = files.reserve(output.path))
      return error;
  for (const std::string &input : plan.call.inputNames)
    files.protect(getInputPath(input), "an input");
  for (const auto &[path, format] : flags.listDocuments())
    if (Error error = files.reserve(path))
      return error;
  return Error::success();
}

/// Returns why the results may be something else than the program means to
/// compute, or null.
static const char *findFlaw(const Entry &entry, const Job &job,
                            const rt::Outcome &outcome) {
  if (outcome.verdict == rt::Verdict::Failed)
    return "the run has failed";
  if (any_of(outcome.findings, [](const rt::Finding &finding) {
        return rt::getInfo(finding.check).kind == rt::Kind::UninitializedRead;
      }))
    return "the results may hold unwritten memory";
  rt::Severities severities = job.settings.options.severities;
  severities.bind(entry.severities, nullptr);
  if (!job.settings.options.checks ||
      severities[rt::Check::UnwrittenOutput] == rt::Severity::Ignore ||
      severities[rt::Check::UnwrittenUsed] == rt::Severity::Ignore)
    return "the results were not checked for unwritten memory";
  return nullptr;
}

static bool holdsData(StringRef path) {
  uint64_t size = 0;
  return path != "-" && sys::fs::is_regular_file(path) &&
         !sys::fs::file_size(path, size) && size > 0;
}

static Error writeResults(const Plan &plan, Job &job, const Run &run) {
  if (run.outcome.stoppedBy)
    return Error::success();
  const std::string *updated = findUpdatedInput(plan);
  if (const char *flaw = findFlaw(plan.entry, job, run.outcome);
      flaw && updated) {
    WithColor::error() << "no result is written, since '"
                       << escapeControls(*updated) << "' is an input and "
                       << flaw << "\n";
    job.withheldResults = true;
    return Error::success();
  }
  for (const auto &[path, index, isResult] : plan.outputs) {
    const rt::Array &result =
        (isResult ? run.results : plan.call.inputs)[index];
    if (job.flags.syncOnly && holdsData(path))
      WithColor::warning()
          << "'" << escapeControls(path)
          << "' is left as it was, since --sync-only skips values\n";
    else if (Error error = job.files.write(
                 path, [&](raw_ostream &stream) { writeNpy(result, stream); }))
      return error;
  }
  return Error::success();
}

static Locate getLocate(const Run &run) {
  return [&run](rt::Site site) { return run.getPosition(site); };
}

static Error writeFiles(const Plan &plan, Job &job, const Run &run) {
  if (Error error = writeResults(plan, job, run))
    return error;
  std::vector<std::pair<std::string, Format>> documents =
      job.flags.listDocuments();
  if (documents.empty())
    return Error::success();
  Material material{formatJson(run.outcome, getLocate(run)),
                    report::formatTimeline(report::makeTimeline(
                        run.outcome.recording, getLocate(run)))};
  for (const auto &[path, format] : documents) {
    std::optional<std::string> contents = render(format, material, job.sources);
    if (!contents)
      return createStringError("cannot write '" + path +
                               "': the run's timeline is malformed");
    if (Error error = job.files.write(
            path, [&](raw_ostream &stream) { stream << *contents; }))
      return error;
  }
  return Error::success();
}

static Expected<Run> runWatched(Plan &plan, const Program &program,
                                const Job &job, Interruption &interruption,
                                EventLog &log) {
  Watch watch;
  interruption.follow(&watch.getMonitor());
  scope_exit unfollow([&] { interruption.follow(nullptr); });
  auto isSaved = [&](size_t index) {
    return any_of(plan.outputs, [&](const Output &output) {
      return !output.isResult && output.index == index;
    });
  };
  if (Error error = loadInputs(plan.entry, plan.call, job.flags.threads,
                               [&](size_t index) {
                                 return !job.flags.syncOnly || isSaved(index) ||
                                        program.needsValues(index);
                               }))
    return error;
  std::vector<Input> inputs;
  for (auto [index, array] : enumerate(plan.call.inputs))
    inputs.push_back(
        {array, isSaved(index) ? Input::Use::InOut : Input::Use::In});
  rt::Options options = job.settings.options;
  if (!job.settings.hasArch)
    options.arch = plan.entry.inferArch();
  options.monitor = &watch.getMonitor();
  options.explains = job.explains || !job.flags.listDocuments().empty();
  options.print = [](std::string_view text) {
    std::unique_lock<std::mutex> paused = Watch::pause();
    if (outs().is_displayed())
      outs() << escapeControls(text, "\t\n");
    else
      outs() << text;
  };
  if (job.settings.logs)
    log.listenTo(options);
  return program.run(inputs, options);
}

static void show(const Job &job, const Run &run, const EventLog &log) {
  outs().flush();
  errs().SetBuffered();
  log.print(errs(), getLocate(run));
  errs().SetUnbuffered();
  if (job.explains)
    run.emitExplained();
  else
    run.emitDiagnostics();
  if (job.flags.advise && !run.outcome.advice)
    errs() << "advice: none, since the verdict is not 'verified'\n";
  else if (job.flags.advise && run.outcome.advice->empty())
    errs() << "advice: found nothing to remove or loosen\n";
}

static Expected<rt::Verdict> runModule(mlir::ModuleOp module, Job &job) {
  forEachEmbeddedPtx(module, [&](const std::string &name, StringRef text) {
    job.sources.addProgram(name, text);
  });
  Plan plan{.call = job.settings.call};
  if (Error error =
          findEntry(module, job.flags.entry, plan.call, job.flags.threads)
              .moveInto(plan.entry))
    return error;
  if (Error error = planOutputs(plan, job.flags))
    return error;
  if (Error error = reserveFiles(job.files, job.flags, plan))
    return error;

  Program program(plan.entry);
  Interruption interruption;
  EventLog log;
  Expected<Run> run = runWatched(plan, program, job, interruption, log);
  if (!run)
    return run.takeError();
  show(job, *run, log);
  if (std::error_code error = outs().error()) {
    outs().clear_error();
    return createStringError("cannot write what the program prints: " +
                             error.message());
  }
  if (!interruption.isPending())
    if (Error error = writeFiles(plan, job, *run))
      return error;
  if (!interruption.isPending())
    if (Error error = job.files.commit())
      return error;
  errs() << formatSummary(run->outcome, getLocate(*run)) << "\n";
  return run->outcome.verdict;
}

namespace {
class InterpretPass
    : public mlir::PassWrapper<InterpretPass,
                               mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InterpretPass)

  explicit InterpretPass(Job &job) : job(job) {}

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    getInterpreterDialects(registry);
  }

protected:
  void runOnOperation() override {
    markAllAnalysesPreserved();
    Expected<rt::Verdict> verdict = runModule(getOperation(), job);
    if (verdict) {
      job.verdicts.push_back(*verdict);
      return;
    }
    handleAllErrors(verdict.takeError(), [&](const ErrorInfoBase &error) {
      // A second line has a signature.
      std::string text = error.message();
      auto [reason, signature] = StringRef(text).split("\n  ");
      mlir::InFlightDiagnostic diagnostic =
          mlir::emitError(mlir::UnknownLoc::get(&getContext()), reason);
      if (!signature.empty())
        diagnostic.attachNote() << signature.str();
    });
    signalPassFailure();
  }

private:
  Job &job;
};
} // namespace

std::unique_ptr<mlir::Pass> mgpu::createInterpretPass(Job &job) {
  return std::make_unique<InterpretPass>(job);
}
