//===- Interpreter.cpp - The C API ----------------------------------------===//

#include "mgpu-c/Interpreter.h"

#include "EventLog.h"
#include "Extensions.h"
#include "Formats.h"
#include "Settings.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Interpreter/Source.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"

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
    program.error = toString(text.takeError());
    return;
  }
  auto files = std::make_shared<SourceMgr>();
  files->AddNewSourceBuffer(std::move(*text), {});
  raw_string_ostream messages(program.error);
  mlir::SourceMgrDiagnosticHandler handler(*files, &program.context, messages);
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
    program->error = toString(found.takeError());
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

static Error execute(MgpuiRun &run, const MgpuiProgram &program,
                     ArrayRef<MgpuiArray> arrays, ArrayRef<const char *> given,
                     rt::Monitor *monitor) {
  if (!program.compiled)
    return createStringError(program.error);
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

  Run done = program.compiled->run(inputs, options);
  Locate locate = [&](rt::Site site) { return done.getPosition(site); };
  run.verdict = rt::getName(done.outcome.verdict);
  run.report = formatJson(done.outcome, locate);
  if (options.records)
    run.timeline = formatTimeline(done.outcome.recording, locate);
  raw_string_ostream lines(run.log);
  log.print(lines, locate);
  run.results = std::move(done.results);
  return Error::success();
}

MgpuiRun *mgpu::createRun(const MgpuiProgram &program,
                          std::span<const MgpuiArray> inputs,
                          std::span<const char *const> options,
                          rt::Monitor *monitor) {
  auto *run = new MgpuiRun;
  run->error = toString(execute(*run, program, {inputs.data(), inputs.size()},
                                {options.data(), options.size()}, monitor));
  return run;
}

const std::string &mgpu::getTimeline(const MgpuiRun &run) {
  return run.timeline;
}

std::string mgpu::appendSuppressions(const std::string &path,
                                     std::vector<std::string> &settings) {
  Expected<std::vector<std::string>> lines = readSuppressions(path);
  if (!lines)
    return json::fixUTF8(toString(lines.takeError()));
  append_range(settings, *lines);
  return "";
}

MgpuiRun *mgpuiRunCreate(const MgpuiProgram *program, const MgpuiArray *inputs,
                         size_t numInputs, const char *const *options,
                         size_t numOptions) {
  return createRun(*program, {inputs, numInputs}, {options, numOptions},
                   /*monitor=*/nullptr);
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
