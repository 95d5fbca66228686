//===- Interpreter.cpp - The C API ----------------------------------------===//

#include "mgpu-c/Interpreter.h"

#include "Escape.h"
#include "EventLog.h"
#include "Extensions.h"
#include "Formats.h"
#include "Programs.h"
#include "SavedArrays.h"
#include "Settings.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;
using namespace mgpu;

struct MgpuiRun {
  std::string error;
  std::string verdict;
  std::string report;
  std::string output;
  std::string log;
  std::string timeline;
  std::vector<rt::Array> results;
};

static Expected<rt::Array> borrow(const MgpuiArray &given) {
  if (!given.elementType)
    return createStringError("its element type is null");
  if (!given.shape && given.rank > 0)
    return createStringError("its shape is null, but its rank is " +
                             Twine(given.rank));
  std::optional<rt::ElementType> type = rt::parseElementType(given.elementType);
  if (!type)
    return createStringError(Twine("there is no element type '") +
                             given.elementType + "'");
  rt::Array array{*type,
                  {given.shape, given.shape + given.rank},
                  {rt::Bytes(), static_cast<std::byte *>(given.data)}};
  if (!rt::countElements(array.shape))
    return createStringError("its shape is negative or too large");
  return array;
}

/// Takes `inputs` off their caller's memory, which a sync-only run would fill
/// with poison. One whose values are not needed takes none of its own.
static Error detach(const Program &program, MutableArrayRef<Input> inputs,
                    bool guardsOutputs) {
  SmallVector<rt::Array *> all, chosen;
  for (Input &input : inputs)
    all.push_back(&input.array);
  // The run may then have to be a full one.
  bool needsAll = shareMemory(all);
  for (auto [index, input] : enumerate(inputs)) {
    if (input.use != Input::Use::In && !guardsOutputs)
      continue;
    chosen.push_back(&input.array);
    if (input.use == Input::Use::InOut)
      input.use = Input::Use::In;
    if (input.use == Input::Use::In && !needsAll && !program.needsValues(index))
      input.array.data = nullptr;
  }
  return moveToCopies(chosen);
}

/// Changes the arrays that the caller still wants only to real results.
static Expected<Run> runGuarded(const Program &program,
                                MutableArrayRef<Input> inputs,
                                const rt::Options &options,
                                bool guardsOutputs) {
  if (options.syncOnly) {
    if (Error error = detach(program, inputs, guardsOutputs))
      return error;
    return program.run(inputs, options);
  }
  std::vector<Input> saved(inputs.begin(), inputs.end());
  SmallVector<rt::Array *> chosen;
  for (Input &input : saved)
    if (guardsOutputs && input.use == Input::Use::InOut)
      chosen.push_back(&input.array);
  if (Error error = moveToCopies(chosen))
    return error;
  Run done = program.run(inputs, options);
  if (done.outcome.stoppedBy || done.outcome.verdict == rt::Verdict::Failed)
    for (auto [input, before] : zip(inputs, saved))
      if (input.array.data != before.array.data)
        std::memcpy(input.array.data.get(), before.array.data.get(),
                    input.array.byteSize());
  return done;
}

static Error execute(MgpuiRun &run, const MgpuiProgram &program,
                     ArrayRef<MgpuiArray> arrays, ArrayRef<const char *> given,
                     rt::Monitor *monitor, bool guardsOutputs) {
  auto blame = [](size_t index, Error error) {
    return createStringError("argument " + Twine(index) + ": " +
                             toString(std::move(error)));
  };
  Settings settings;
  for (const char *setting : given)
    if (Error error = settings.set(setting))
      return error;
  if (Error error = settings.check())
    return error;
  std::vector<rt::Array> &borrowed = settings.call.inputs;
  std::string key = settings.callText;
  for (auto [index, array] : enumerate(arrays)) {
    if (Error error = borrow(array).moveInto(borrowed.emplace_back()))
      return blame(index, std::move(error));
    key += formatv("{0:$[x]}x{1};", iterator_range(borrowed.back().shape),
                   array.elementType);
  }
  Expected<MgpuiProgram::Loaded> loaded = program.load(settings.call, key);
  if (!loaded)
    return loaded.takeError();
  const Entry &entry = *(*loaded)->entry;
  const Program &compiled = *(*loaded)->compiled;
  rt::Options &options = settings.options;
  if (!settings.hasArch)
    options.arch = entry.inferArch();
  options.print = [&](std::string_view text) { run.output += text; };
  options.monitor = monitor;
  EventLog log;
  if (settings.logs)
    log.listenTo(options);

  if (arrays.size() != entry.arguments.size())
    return createStringError(
        formatv("the function takes {0} argument{1}, found {2}",
                entry.arguments.size(), entry.arguments.size() == 1 ? "" : "s",
                arrays.size())
            .str());
  std::vector<Input> inputs;
  for (auto [index, array] : enumerate(arrays)) {
    if (Error error = entry.arguments[index].check(borrowed[index]))
      return blame(index, std::move(error));
    if (!array.data && borrowed[index].size() > 0 &&
        (!options.syncOnly || compiled.needsValues(index)))
      return createStringError(
          "argument " + Twine(index) + ": it has no values, but " +
          (options.syncOnly
               ? "an address, a predicate or a loop bound depends on"
               : "only a sync-only run can do without") +
          " those of '" + entry.arguments[index].name + "'");
    inputs.push_back({borrowed[index], static_cast<Input::Use>(array.use)});
  }

  Expected<Run> guarded = runGuarded(compiled, inputs, options, guardsOutputs);
  if (!guarded)
    return guarded.takeError();
  Run &done = *guarded;
  Locate locate = [&](rt::Site site) { return done.getPosition(site); };
  run.verdict = rt::getName(done.outcome.verdict);
  run.report = report::formatJson(
      report::makeDocument(done.outcome, locate, options.vocabulary.caller));
  if (options.records)
    run.timeline = report::formatTimeline(
        report::makeTimeline(done.outcome.recording, locate));
  raw_string_ostream lines(run.log);
  log.print(lines, locate);
  run.results = std::move(done.results);
  return Error::success();
}

static MgpuiRun *makeRun(const MgpuiProgram &program,
                         ArrayRef<MgpuiArray> inputs,
                         ArrayRef<const char *> options, rt::Monitor *monitor,
                         bool guardsOutputs) {
  auto *run = new MgpuiRun;
  run->error =
      program.error.empty()
          ? escapeControls(toString(execute(*run, program, inputs, options,
                                            monitor, guardsOutputs)),
                           "\n")
          : program.error;
  return run;
}

MgpuiRun *mgpu::createRun(const MgpuiProgram &program,
                          std::span<const MgpuiArray> inputs,
                          std::span<const char *const> options,
                          rt::Monitor *monitor) {
  return makeRun(program, {inputs.data(), inputs.size()},
                 {options.data(), options.size()}, monitor,
                 /*guardsOutputs=*/false);
}

const std::string &mgpu::getTimeline(const MgpuiRun &run) {
  return run.timeline;
}

std::string mgpu::appendSuppressions(const std::string &path,
                                     std::vector<std::string> &settings) {
  Expected<std::vector<std::string>> lines = readSuppressions(path);
  if (!lines)
    return escapeControls(toString(lines.takeError()));
  append_range(settings, *lines);
  return "";
}

MgpuiRun *mgpuiRunCreate(const MgpuiProgram *program, const MgpuiArray *inputs,
                         size_t numInputs, const char *const *options,
                         size_t numOptions) {
  return makeRun(*program, {inputs, numInputs}, {options, numOptions},
                 /*monitor=*/nullptr, /*guardsOutputs=*/true);
}

const char *mgpuiRunGetError(const MgpuiRun *run) {
  return run->error.empty() ? nullptr : run->error.c_str();
}

const char *mgpuiRunGetVerdict(const MgpuiRun *run) {
  return run->verdict.c_str();
}

const char *mgpuiRunGetReport(const MgpuiRun *run) {
  return run->report.c_str();
}

const char *mgpuiRunGetOutput(const MgpuiRun *run, size_t *size) {
  *size = run->output.size();
  return run->output.c_str();
}

const char *mgpuiRunGetLog(const MgpuiRun *run, size_t *size) {
  *size = run->log.size();
  return run->log.c_str();
}

size_t mgpuiRunGetNumResults(const MgpuiRun *run) {
  return run->results.size();
}

MgpuiArray mgpuiRunGetResult(const MgpuiRun *run, size_t index) {
  if (index >= run->results.size())
    return {};
  const rt::Array &array = run->results[index];
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
  return {rt::getInfo(array.type).name.data(), array.shape.data(),
          array.shape.size(), array.data.get(), MgpuiUseOut};
}

void mgpuiRunDestroy(MgpuiRun *run) { delete run; }
