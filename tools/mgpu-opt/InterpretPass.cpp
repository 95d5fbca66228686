//===- InterpretPass.cpp - Runs the program at the end of a pipeline ------===//

#include "InterpretPass.h"

#include "OutputFiles.h"
#include "mgpu/Interpreter/Arrays.h"
#include "mgpu/Interpreter/Interpreter.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <fstream>

using namespace llvm;
using namespace mgpu;

static Expected<rt::Array> loadArray(const std::string &input,
                                     rt::ElementType type, uint64_t seed) {
  if (isArraySpec(input) && !sys::fs::exists(input))
    return parseArraySpec(input, seed);
  if (sys::fs::is_directory(input))
    return createStringError("it is a directory");
  std::ifstream stream(input, std::ios::binary);
  if (!stream)
    return errorCodeToError(errnoAsErrorCode());
  return readNpy(stream, type);
}

static Expected<std::vector<rt::Array>> loadArguments(const Entry &entry,
                                                      const Flags &flags) {
  std::vector<std::optional<Expected<rt::Array>>> loaded(flags.inputs.size());
  {
    DefaultThreadPool readers(hardware_concurrency(flags.threads));
    for (size_t i = 0; i < loaded.size(); ++i)
      readers.async([&, i] {
        loaded[i].emplace(
            loadArray(flags.inputs[i], entry.arguments[i].elementType, i));
      });
  }
  std::vector<rt::Array> arrays;
  Error errors = Error::success();
  for (auto [parameter, input, array] :
       zip(entry.arguments, flags.inputs, loaded)) {
    if (Error error = *array ? parameter.check(**array) : array->takeError())
      errors = joinErrors(std::move(errors),
                          createStringError("--input=" + input + ": " +
                                            toString(std::move(error))));
    else
      arrays.push_back(std::move(**array));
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

static Error reserveFiles(OutputFiles &files, const Flags &flags) {
  for (const std::string &path : flags.outputs)
    if (Error error = files.reserve(path))
      return error;
  return flags.report.getNumOccurrences() > 0 ? files.reserve(flags.report)
                                              : Error::success();
}

static Error writeFiles(OutputFiles &files, const Flags &flags,
                        const Run &run) {
  for (auto result : zip(flags.outputs, run.results))
    if (Error error =
            files.write(std::get<0>(result), [&](raw_ostream &stream) {
              writeNpy(std::get<1>(result), stream);
            }))
      return error;
  if (!flags.report.empty())
    if (Error error = files.write(flags.report, [&](raw_ostream &stream) {
          stream << formatJson(run.outcome, [&](rt::Site site) {
            return run.getPosition(site);
          });
        }))
      return error;
  return files.commit();
}

static Expected<rt::Verdict>
runModule(mlir::ModuleOp module, const Flags &flags, rt::Options options) {
  Expected<Entry> entry = Entry::find(module, flags.entry);
  if (!entry)
    return entry.takeError();
  if (flags.arch.getNumOccurrences() == 0)
    options.arch = entry->inferArch();
  OutputFiles files;
  if (Error error = checkCounts(*entry, flags))
    return error;
  if (Error error = reserveFiles(files, flags))
    return error;
  Expected<std::vector<rt::Array>> arguments = loadArguments(*entry, flags);
  if (!arguments)
    return arguments.takeError();

  Run run = interpret(*entry, *arguments, options);
  outs().flush();
  run.emitDiagnostics();
  if (Error error = writeFiles(files, flags, run))
    return error;
  errs() << formatSummary(run.outcome, [&](rt::Site site) {
    return run.getPosition(site);
  }) << "\n";
  return run.outcome.verdict;
}

namespace {
class InterpretPass
    : public mlir::PassWrapper<InterpretPass,
                               mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InterpretPass)

  InterpretPass(const Flags &flags, const rt::Options &options,
                std::vector<rt::Verdict> &verdicts)
      : flags(flags), options(options), verdicts(verdicts) {}

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    getInterpreterDialects(registry);
  }

protected:
  void runOnOperation() override {
    markAllAnalysesPreserved();
    Expected<rt::Verdict> verdict = runModule(getOperation(), flags, options);
    if (verdict) {
      verdicts.push_back(*verdict);
      return;
    }
    mlir::emitError(mlir::UnknownLoc::get(&getContext()),
                    toString(verdict.takeError()));
    signalPassFailure();
  }

private:
  const Flags &flags;
  const rt::Options &options;
  std::vector<rt::Verdict> &verdicts;
};
} // namespace

std::unique_ptr<mlir::Pass>
mgpu::createInterpretPass(const Flags &flags, const rt::Options &options,
                          std::vector<rt::Verdict> &verdicts) {
  return std::make_unique<InterpretPass>(flags, options, verdicts);
}
