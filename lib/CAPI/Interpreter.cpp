//===- Interpreter.cpp - The C API ----------------------------------------===//

#include "mgpu-c/Interpreter.h"

#include "Diagnostics.h"
#include "Escape.h"
#include "EventLog.h"
#include "Extensions.h"
#include "Formats.h"
#include "SavedArrays.h"
#include "Settings.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Interpreter/Source.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

#include <cstring>

using namespace llvm;
using namespace mgpu;

static const mlir::DialectRegistry &getRegistry() {
  static const mlir::DialectRegistry registry = [] {
    mlir::DialectRegistry dialects;
    registerDialects(dialects);
    return dialects;
  }();
  return registry;
}

struct MgpuiProgram {
  mlir::MLIRContext context{getRegistry(),
                            mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::unique_ptr<Entry> entry;
  std::unique_ptr<Program> compiled;
  std::string error;
};

struct MgpuiRun {
  std::string error;
  std::string verdict;
  std::string report;
  std::string output;
  std::string log;
  std::string timeline;
  std::vector<rt::Array> results;
};

static void parse(MgpuiProgram &program, StringRef source, StringRef name) {
  Expected<std::unique_ptr<MemoryBuffer>> text =
      prepareSource(MemoryBuffer::getMemBufferCopy(source, name));
  if (!text) {
    program.error = escapeControls(toString(text.takeError()));
    return;
  }
  Sources sources;
  sources.addProgram(name.str(), (*text)->getBuffer());
  auto files = std::make_shared<SourceMgr>();
  files->AddNewSourceBuffer(std::move(*text), {});
  raw_string_ostream messages(program.error);
  mlir::ScopedDiagnosticHandler handler(
      &program.context, [&](mlir::Diagnostic &diagnostic) {
        printDiagnostic(diagnostic, sources, messages);
      });
  program.module =
      mlir::parseSourceFile<mlir::ModuleOp>(files, &program.context);
}

MgpuiProgram *mgpuiProgramCreate(const char *source, size_t size,
                                 const char *name, const char *entry) {
  auto *program = new MgpuiProgram;
  runOnDeepStack([&] { parse(*program, {source, size}, name); });
  if (!program->module)
    return program;
  Expected<Entry> found = Entry::find(*program->module, entry);
  if (!found) {
    program->error = escapeControls(toString(found.takeError()));
    return program;
  }
  program->entry = std::make_unique<Entry>(std::move(*found));
  program->compiled = std::make_unique<Program>(*program->entry);
  return program;
}

const char *mgpuiProgramGetError(const MgpuiProgram *program) {
  return program->compiled ? nullptr : program->error.c_str();
}

bool mgpuiProgramNeedsValues(const MgpuiProgram *program, size_t index) {
  return !program->compiled || index >= program->entry->arguments.size() ||
         program->compiled->needsValues(index);
}

void mgpuiProgramDestroy(MgpuiProgram *program) { delete program; }

static Expected<Input> borrow(const MgpuiArray &given,
                              const Parameter &parameter) {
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
  if (Error error = parameter.check(array))
    return error;
  return Input{array, static_cast<Input::Use>(given.use)};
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
  const Entry &entry = *program.entry;
  Settings settings{{.arch = entry.inferArch()}};
  for (const char *setting : given)
    if (Error error = settings.set(setting))
      return error;
  if (Error error = settings.check())
    return error;
  rt::Options &options = settings.options;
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
    Expected<Input> input = borrow(array, entry.arguments[index]);
    if (!input)
      return createStringError("argument " + Twine(index) + ": " +
                               toString(input.takeError()));
    if (!array.data && input->array.size() > 0 &&
        (!options.syncOnly || program.compiled->needsValues(index)))
      return createStringError(
          "argument " + Twine(index) + ": it has no values, but " +
          (options.syncOnly
               ? "an address, a predicate or a loop bound depends on"
               : "only a sync-only run can do without") +
          " those of '" + entry.arguments[index].name + "'");
    inputs.push_back(std::move(*input));
  }

  Expected<Run> guarded =
      runGuarded(*program.compiled, inputs, options, guardsOutputs);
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
      program.compiled
          ? escapeControls(toString(execute(*run, program, inputs, options,
                                            monitor, guardsOutputs)))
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
