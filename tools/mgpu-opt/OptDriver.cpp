//===- OptDriver.cpp - MLIR's driver, with mgpu's diagnostics -------------===//
//
// MlirOptMain lends out its context only after parsing, which is too late to
// handle the diagnostics of a bad input. So each part is parsed here first, and
// only one that is sound goes on to it.
//
//===----------------------------------------------------------------------===//

#include "OptDriver.h"

#include "Diagnostics.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/ParseUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mgpu;
using llvm::MemoryBuffer;

static void printDiagnostics(MLIRContext &context, VerbosityLevel level,
                             Sources &sources) {
  context.getDiagEngine().registerHandler([level, &sources](Diagnostic &each) {
    if (each.getSeverity() == DiagnosticSeverity::Error ||
        level == VerbosityLevel::ErrorsWarningsAndRemarks ||
        (level == VerbosityLevel::ErrorsAndWarnings &&
         each.getSeverity() == DiagnosticSeverity::Warning))
      printDiagnostic(each, sources, llvm::errs());
  });
}

/// MlirOptMain looks for expected diagnostics even when it verifies none, and
/// prints their lines after the verdict. It takes only those that end a line.
static std::string hideExpectations(StringRef text) {
  std::string hidden;
  for (StringRef line : llvm::split(text, '\n'))
    hidden.append(line).append(line.contains("expected-") ? " //\n" : "\n");
  hidden.pop_back();
  return hidden;
}

/// Returns what MlirOptMain may read, or nothing after an error.
static std::optional<std::string> vet(llvm::MemoryBufferRef text,
                                      const DialectRegistry &registry,
                                      const MlirOptMainConfig &config,
                                      Sources &sources) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects() ||
                                    !config.getIrdlFile().empty());
  printDiagnostics(context, VerbosityLevel::ErrorsOnly, sources);
  auto files = std::make_shared<llvm::SourceMgr>();
  files->AddNewSourceBuffer(MemoryBuffer::getMemBuffer(text), SMLoc());
  FallbackAsmResourceMap resources;
  ParserConfig parser(&context, config.shouldVerifyOnParsing(), &resources);
  OwningOpRef<Operation *> top =
      parseSourceFileForTool(files, parser, !config.shouldUseExplicitModule());
  if (!top)
    return std::nullopt;
  if (!text.getBuffer().contains("expected-"))
    return text.getBuffer().str();
  if (!isBytecode(text))
    return hideExpectations(text.getBuffer());
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  top->print(stream, OpPrintingFlags().enableDebugInfo());
  return hideExpectations(printed);
}

/// Puts empty lines before a part, so that its own keep their numbers.
static std::unique_ptr<MemoryBuffer> isolate(StringRef part,
                                             llvm::MemoryBufferRef whole) {
  StringRef before =
      whole.getBuffer().take_front(part.data() - whole.getBufferStart());
  return MemoryBuffer::getMemBufferCopy(
      std::string(before.count('\n'), '\n').append(part),
      whole.getBufferIdentifier());
}

LogicalResult mgpu::runPipeline(raw_ostream &out,
                                std::unique_ptr<MemoryBuffer> input,
                                DialectRegistry &registry,
                                const MlirOptMainConfig &config,
                                Sources &sources) {
  if (config.shouldVerifyDiagnostics())
    return MlirOptMain(out, std::move(input), registry, config);
  MlirOptMainConfig forPart = config;
  forPart.splitInputFile("").setPassPipelineSetupFn([&](PassManager &passes) {
    printDiagnostics(*passes.getContext(), config.getDiagnosticVerbosityLevel(),
                     sources);
    return config.setupPassPipeline(passes);
  });
  auto runPart = [&](std::unique_ptr<MemoryBuffer> part,
                     const llvm::MemoryBufferRef &whole, raw_ostream &stream) {
    std::optional<std::string> text =
        vet(*isolate(part->getBuffer(), whole), registry, config, sources);
    if (!text)
      return failure();
    return MlirOptMain(
        stream, MemoryBuffer::getMemBuffer(*text, whole.getBufferIdentifier()),
        registry, forPart);
  };
  return splitAndProcessBuffer(std::move(input), runPart, out,
                               config.inputSplitMarker(),
                               config.outputSplitMarker());
}
