//===- mgpu-opt.cpp - An opt tool that can also run its input -------------===//

#include "Flags.h"
#include "InterpretPass.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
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
  llvm::WithColor::error() << reason << "\n";
  return CannotRun;
}

/// Drops a byte-order mark, which MLIR's lexer would take for a token.
static std::unique_ptr<llvm::MemoryBuffer>
withoutByteOrderMark(std::unique_ptr<llvm::MemoryBuffer> input) {
  StringRef text = input->getBuffer();
  if (!text.consume_front("\xEF\xBB\xBF"))
    return input;
  return llvm::MemoryBuffer::getMemBufferCopy(text,
                                              input->getBufferIdentifier());
}

static ExitStatus interpretFile(StringRef path, const Flags &flags,
                                DialectRegistry &registry) {
  llvm::Expected<rt::Options> options = flags.getOptions();
  if (!options)
    return refuse(llvm::toString(options.takeError()));
  options->print = [](std::string_view text) { llvm::outs() << text; };

  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  if (!given.inputSplitMarker().empty() &&
      (!flags.outputs.empty() || !flags.report.empty()))
    return refuse("--output and --report describe one run, so they cannot be "
                  "combined with --split-input-file");
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(path, &error);
  if (!input)
    return refuse(error);

  std::vector<rt::Verdict> verdicts;
  MlirOptMainConfig config = given;
  config.setPassPipelineSetupFn([&](PassManager &passes) {
    if (failed(given.setupPassPipeline(passes)))
      return failure();
    passes.addPass(createInterpretPass(flags, *options, verdicts));
    return success();
  });
  if (failed(MlirOptMain(llvm::nulls(), withoutByteOrderMark(std::move(input)),
                         registry, config)))
    return CannotRun;
  if (config.shouldVerifyDiagnostics())
    return Clean;
  if (llvm::is_contained(verdicts, rt::Verdict::Failed))
    return Failed;
  return llvm::is_contained(verdicts, rt::Verdict::Incomplete) ? Incomplete
                                                               : Clean;
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registerAllPasses();
  registerMGPUPasses();
  Flags flags;
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv,
      "Runs GPU kernels on a CPU and checks their synchronisation\n", registry);
  if (!flags.interpret) {
    if (llvm::Error error = flags.checkUnused())
      return refuse(llvm::toString(std::move(error)));
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  }
  llvm::InitLLVM crashHandlers(argc, argv);
  if (output != "-")
    return refuse("--interpret prints no IR for -o; results go to --output");
  return interpretFile(input, flags, registry);
}
