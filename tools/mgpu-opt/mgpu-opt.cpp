//===- mgpu-opt.cpp - An opt tool that can also run its input -------------===//

#include "Diagnostics.h"
#include "Escape.h"
#include "Flags.h"
#include "InterpretPass.h"
#include "Interruption.h"
#include "OptDriver.h"
#include "OutputFiles.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Source.h"
#include "mgpu/Pipeline/Checks.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mgpu;

namespace {
enum ExitStatus : uint8_t {
  Clean = 0,
  CannotRun = 1,
  Failed = 2,
  Incomplete = 3
};
} // namespace

static ExitStatus refuse(const Twine &reason) {
  llvm::WithColor::error() << escapeControls(reason.str()) << "\n";
  return CannotRun;
}

static llvm::Expected<std::shared_ptr<const Stages>>
checkStages(PassManager &passes, const Flags &flags) {
  if (passes.empty())
    return llvm::createStringError("--interpret-after-each-pass needs passes");
  CheckOptions options{flags.entry, {flags.inputs.begin(), flags.inputs.end()}};
  if (llvm::Error error = flags.listSettings().moveInto(options.settings))
    return error;
  if (flags.tolerance.getNumOccurrences() > 0)
    options.tolerance = flags.tolerance;
  return interpretAfterEachPass(passes, options);
}

static ExitStatus interpretFile(std::unique_ptr<llvm::MemoryBuffer> input,
                                const Flags &flags, DialectRegistry &registry,
                                Sources &sources, OutputFiles &files) {
  llvm::Expected<Settings> settings = flags.getSettings();
  if (!settings)
    return refuse(llvm::toString(settings.takeError()));

  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  if (!given.inputSplitMarker().empty() &&
      (!flags.outputs.empty() || !flags.listDocuments().empty()))
    return refuse("--output and --report describe one run, as does --trace, so "
                  "they cannot be combined with --split-input-file");

  if (given.shouldVerifyDiagnostics()) {
    // Stored tests often leave a result unwritten, and do not expect this.
    rt::Severities defaults;
    defaults.set(rt::getInfo(rt::Check::UnwrittenOutput).rule,
                 rt::Severity::Ignore);
    settings->options.severities.bind(defaults, nullptr);
  }

  Job job{flags, std::move(*settings), !given.shouldVerifyDiagnostics(),
          sources, files};
  MlirOptMainConfig config = given;
  std::vector<std::shared_ptr<const Stages>> pipelines;
  config.setPassPipelineSetupFn([&](PassManager &passes) {
    if (failed(given.setupPassPipeline(passes)))
      return failure();
    if (flags.afterEachPass) {
      auto stages = checkStages(passes, flags);
      if (!stages) {
        refuse(llvm::toString(stages.takeError()));
        return failure();
      }
      pipelines.push_back(*stages);
    }
    if (flags.interpret)
      passes.addPass(createInterpretPass(job));
    return success();
  });
  bool isDone = succeeded(
      runPipeline(llvm::nulls(), std::move(input), registry, config, sources));
  if (config.shouldVerifyDiagnostics())
    return isDone ? Clean : CannotRun;
  if (llvm::any_of(pipelines, [](auto &stages) { return stages->hasFailed; }))
    return Failed;
  if (!isDone)
    return CannotRun;
  for (const auto &stages : pipelines) {
    llvm::errs() << "stages: " << stages->checked << " ran"
                 << (stages->checked > 1 ? " with the same outputs, " : ", ")
                 << stages->skipped << " skipped\n";
    // One alone has been compared with nothing.
    if (stages->checked < 2 && stages->skipped > 0)
      job.verdicts.push_back(rt::Verdict::Incomplete);
  }
  if (llvm::is_contained(job.verdicts, rt::Verdict::Failed))
    return Failed;
  if (job.withheldResults)
    return CannotRun;
  return llvm::is_contained(job.verdicts, rt::Verdict::Incomplete) ? Incomplete
                                                                   : Clean;
}

static ExitStatus transformFile(std::unique_ptr<llvm::MemoryBuffer> input,
                                StringRef outputPath, DialectRegistry &registry,
                                Sources &sources, OutputFiles &files) {
  if (llvm::Error error = files.reserve(outputPath))
    return refuse(llvm::toString(std::move(error)));
  bool isDone = false;
  llvm::Error error = files.write(outputPath, [&](raw_ostream &stream) {
    isDone = succeeded(runPipeline(stream, std::move(input), registry,
                                   MlirOptMainConfig::createFromCLOptions(),
                                   sources));
  });
  if (!error && isDone)
    error = files.commit();
  if (error)
    return refuse(llvm::toString(std::move(error)));
  return isDone ? Clean : CannotRun;
}

/// Returns the program. Notes what may be shown, and what must not be replaced.
static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readProgram(const Flags &flags, Sources &sources, OutputFiles &files) {
  std::string reason;
  std::unique_ptr<llvm::MemoryBuffer> text =
      openInputFile(flags.program, &reason);
  if (!text)
    return llvm::createStringError(reason);
  if (llvm::Error error = prepareSource(std::move(text)).moveInto(text))
    return error;
  if (llvm::Error error = checkDialects(flags.runs() ? text->getBuffer() : ""))
    return error;
  sources.addProgram(text->getBufferIdentifier().str(), text->getBuffer());
  files.protect(flags.program, "the program");
  for (const std::string &path : sources.listFiles())
    files.protect(path, "a source of the program");
  for (const std::string &path : flags.sources) {
    if (std::error_code error = sources.allow(path))
      return llvm::createStringError("--source=" + path + ": " +
                                     error.message());
    files.protect(path, "a source of the program");
  }
  for (const std::string &path : flags.suppressions)
    files.protect(path, "a suppressions file");
  return text;
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registerAllPasses();
  registerAllMGPUPasses();
  Flags flags;
  std::string overview = registerCLIOptions(
      "Runs GPU kernels on a CPU and checks their synchronisation\n", registry);
  std::string complaints;
  llvm::raw_string_ostream complain(complaints);
  bool isUnderstood =
      llvm::cl::ParseCommandLineOptions(argc, argv, overview, &complain);
  llvm::errs() << escapeControls(complaints, "\t\n");
  // This comes first, so that it holds however the command ends.
  OutputFiles files;
  for (const auto &[path, format] : flags.listDocuments())
    files.discardReport(path);
  if (!isUnderstood)
    return CannotRun;
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, flags.program, flags.irOutput, registry));

  bool ignoresInterrupts = Interruption::isIgnored();
  llvm::InitLLVM crashHandlers(argc, argv);
  // LLVM takes the signal even from a job that a shell has shielded from it.
  if (ignoresInterrupts)
    std::signal(SIGINT, SIG_IGN);
  // A write past the limit on a file's size then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  if (const char *noColor = std::getenv("NO_COLOR"); noColor && *noColor)
    llvm::errs().enable_colors(false);
  if (llvm::Error error = flags.checkUnused())
    return refuse(llvm::toString(std::move(error)));
  if (flags.runs() && flags.irOutput != "-")
    return refuse("--interpret prints no IR for -o; results go to --output");
  Sources sources;
  std::unique_ptr<llvm::MemoryBuffer> source;
  if (llvm::Error error = readProgram(flags, sources, files).moveInto(source))
    return refuse(llvm::toString(std::move(error)));
  ExitStatus status = CannotRun;
  runOnDeepStack([&] {
    source = translateToMlir(std::move(source), [&](Diagnostic &diagnostic) {
      printDiagnostic(diagnostic, sources, llvm::errs());
    });
    if (!source)
      return;
    status = flags.runs() ? interpretFile(std::move(source), flags, registry,
                                          sources, files)
                          : transformFile(std::move(source), flags.irOutput,
                                          registry, sources, files);
  });
  return status;
}
