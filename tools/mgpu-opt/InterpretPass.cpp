//===- InterpretPass.cpp - Runs the program at the end of a pipeline ------===//

#include "InterpretPass.h"

#include "Escape.h"
#include "EventLog.h"
#include "Interruption.h"
#include "Progress.h"
#include "mgpu/Interpreter/Arrays.h"
#include "mgpu/Interpreter/Interpreter.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/WithColor.h"

#include <fstream>

using namespace llvm;
using namespace mgpu;

static Expected<rt::Array> loadArray(const std::string &input,
                                     const Parameter &parameter, uint64_t seed,
                                     bool withValues) {
  if (isArraySpec(input) && !sys::fs::exists(input)) {
    // A size that is far too large is refused before it is filled.
    Expected<rt::Array> outline =
        parseArraySpec(input, seed, /*withValues=*/false);
    if (Error error = outline ? parameter.check(*outline) : outline.takeError())
      return error;
    return parseArraySpec(input, seed, withValues);
  }
  if (sys::fs::is_directory(input))
    return createStringError("it is a directory");
  std::ifstream stream(input, std::ios::binary);
  if (!stream)
    return errorCodeToError(errnoAsErrorCode());
  return readNpy(stream, parameter.elementType, withValues);
}

static Expected<std::vector<Input>>
loadArguments(const Entry &entry, const Program &program, const Flags &flags) {
  std::vector<std::optional<Expected<rt::Array>>> loaded(flags.inputs.size());
  {
    DefaultThreadPool readers(hardware_concurrency(flags.threads));
    for (size_t i = 0; i < loaded.size(); ++i)
      readers.async(
          [&, i, withValues = !flags.syncOnly || program.needsValues(i)] {
            loaded[i].emplace(
                loadArray(flags.inputs[i], entry.arguments[i], i, withValues));
          });
  }
  std::vector<Input> arrays;
  Error errors = Error::success();
  for (auto [parameter, input, array] :
       zip(entry.arguments, flags.inputs, loaded)) {
    if (Error error = *array ? parameter.check(**array) : array->takeError())
      errors = joinErrors(std::move(errors),
                          createStringError("--input=" + input + ": " +
                                            toString(std::move(error))));
    else
      arrays.push_back({std::move(**array)});
  }
  if (errors)
    return errors;
  return arrays;
}

static Error checkCounts(const Entry &entry, const Flags &flags) {
  auto mismatch = [](const char *has, size_t count, const char *noun,
                     size_t given, const char *flag) {
    return createStringError(
        formatv("the function {0} {1} {2}{3}, but {4} is given {5} time{6}",
                has, count, noun, count == 1 ? "" : "s", flag, given,
                given == 1 ? "" : "s")
            .str());
  };
  if (flags.inputs.size() != entry.arguments.size())
    return mismatch("takes", entry.arguments.size(), "argument",
                    flags.inputs.size(), "--input");
  if (!flags.outputs.empty() && flags.outputs.size() != entry.numResults)
    return mismatch("returns", entry.numResults, "result", flags.outputs.size(),
                    "--output");
  return Error::success();
}

/// Returns an output that is also an input, or null.
static const std::string *findUpdatedInput(const Flags &flags) {
  for (const std::string &output : flags.outputs)
    for (const std::string &input : flags.inputs)
      if (sys::fs::is_regular_file(input) && sys::fs::equivalent(input, output))
        return &output;
  return nullptr;
}

static Error reserveFiles(OutputFiles &files, const Flags &flags) {
  const std::string *updated = findUpdatedInput(flags);
  if (updated && flags.syncOnly)
    return createStringError("cannot write '" + *updated +
                             "': it is an input, and --sync-only computes no "
                             "results to replace it with");
  for (const std::string &path : flags.outputs)
    if (Error error = files.reserve(path))
      return error;
  for (const std::string &path : flags.inputs)
    files.protect(path, "an input");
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

static Error writeResults(const Entry &entry, Job &job, const Run &run) {
  const std::string *updated = findUpdatedInput(job.flags);
  if (const char *flaw = findFlaw(entry, job, run.outcome);
      flaw && updated && !run.results.empty()) {
    WithColor::error() << "no result is written, since '"
                       << escapeControls(*updated) << "' is an input and "
                       << flaw << "\n";
    job.withheldResults = true;
    return Error::success();
  }
  for (auto [path, result] : zip(job.flags.outputs, run.results)) {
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

static Error writeFiles(const Entry &entry, Job &job, const Run &run) {
  if (Error error = writeResults(entry, job, run))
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

static Expected<Run> runWatched(const Entry &entry, const Program &program,
                                const Job &job, Interruption &interruption,
                                EventLog &log) {
  Watch watch;
  interruption.follow(&watch.getMonitor());
  scope_exit unfollow([&] { interruption.follow(nullptr); });
  Expected<std::vector<Input>> inputs =
      loadArguments(entry, program, job.flags);
  if (!inputs)
    return inputs.takeError();
  rt::Options options = job.settings.options;
  if (job.flags.arch.getNumOccurrences() == 0)
    options.arch = entry.inferArch();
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
  return program.run(*inputs, options);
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
  Expected<Entry> entry = Entry::find(module, job.flags.entry);
  if (!entry)
    return entry.takeError();
  if (Error error = checkCounts(*entry, job.flags))
    return error;
  if (Error error = reserveFiles(job.files, job.flags))
    return error;

  Program program(*entry);
  Interruption interruption;
  EventLog log;
  Expected<Run> run = runWatched(*entry, program, job, interruption, log);
  if (!run)
    return run.takeError();
  show(job, *run, log);
  if (std::error_code error = outs().error()) {
    outs().clear_error();
    return createStringError("cannot write what the program prints: " +
                             error.message());
  }
  if (!interruption.isPending())
    if (Error error = writeFiles(*entry, job, *run))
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
      mlir::emitError(mlir::UnknownLoc::get(&getContext()), error.message());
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
