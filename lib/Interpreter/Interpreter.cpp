//===- Interpreter.cpp - Runs a compiled program --------------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "AdviceRuns.h"
#include "Compile.h"
#include "Errors.h"
#include "FrontEnds.h"
#include "LoggedParts.h"
#include "Repeats.h"
#include "Severity.h"
#include "Targets.h"
#include "mgpu/Runtime/Session.h"

#include "llvm/ADT/ScopeExit.h"

#include <cfenv>
#include <cstring>

using namespace mlir;
using namespace mgpu;

/// The program works on a packed copy of elements smaller than a byte.
static bool needsCopyBack(const Parameter &parameter, const Input &input) {
  return input.use != Input::Use::In && isa<MemRefType>(parameter.type) &&
         rt::getInfo(input.array.type).bits < 8;
}

/// Returns the function's results, and then the arguments to copy back.
static std::vector<rt::Array> call(const CompiledFunction &function,
                                   const Entry &entry, ArrayRef<Input> inputs,
                                   MgpuiContext *host) {
  std::vector<MgpuiRef> refs(inputs.size());
  std::vector<void *> addresses = {static_cast<void *>(&host)};
  for (auto [parameter, input, ref] :
       llvm::zip(entry.arguments, inputs, refs)) {
    bool isBuffer = isa<MemRefType>(parameter.type);
    if (isBuffer)
      ref = input.use == Input::Use::Out
                ? rt::importUnwritten(host, parameter.name, input.array)
                : rt::importArray(host, parameter.name, input.array);
    addresses.push_back(isBuffer ? static_cast<void *>(&ref)
                                 : input.array.data.get());
  }
  std::vector<MgpuiRef> resultRefs(entry.numResults);
  addresses.push_back(resultRefs.data());
  function(addresses.data());

  for (auto [parameter, input, ref] : llvm::zip(entry.arguments, inputs, refs))
    if (needsCopyBack(parameter, input))
      resultRefs.push_back(ref);
  std::vector<rt::Array> results;
  results.reserve(resultRefs.size());
  for (MgpuiRef ref : resultRefs)
    results.push_back(rt::exportArray(host, ref));
  return results;
}

Program::Program(const Entry &entry)
    : entry(entry), compilations(std::make_unique<Compilations>()) {}

Program::~Program() = default;

bool Program::needsValues(size_t index) const {
  return !compilations->get(entry, {.syncOnly = true}).skippedArguments[index];
}

/// The analysis takes the arguments for different arrays.
static bool skipsWhatIsNeeded(const Program &program, ArrayRef<Input> inputs) {
  for (auto [skipped, first] : llvm::enumerate(inputs))
    for (auto [needed, second] : llvm::enumerate(inputs))
      if (!program.needsValues(skipped) && program.needsValues(needed) &&
          overlap(first.array, second.array))
        return true;
  return false;
}

Run Program::run(ArrayRef<Input> inputs, rt::Options options) const {
  if (options.advises)
    return runWithAdvice(*this, entry, inputs, std::move(options),
                         compilations->irMutex);
  // A caller such as XLA may have set this thread to flush subnormals.
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  llvm::scope_exit restore([&] { std::fesetenv(&callers); });

  bool isOverruled = options.syncOnly && skipsWhatIsNeeded(*this, inputs);
  options.syncOnly &= !isOverruled;
  const Compilation *compilation =
      &compilations->get(entry, {options.syncOnly, options.stopsAtNaN});
  Run run{.sites = compilation->sites,
          .entryLocation = entry.function->getLoc()};
  options.vocabulary =
      makeVocabulary(entry, compilation->sites, options.vocabulary.caller);
  filterLogByParts(options);
  options.severities.bind(entry.severities, options.vocabulary.isAt);
  auto judge = [&](std::vector<rt::Finding> findings,
                   std::optional<rt::Check> stoppedBy) {
    rt::Outcome outcome =
        rt::judge(std::move(findings), stoppedBy, options.severities);
    if (options.vocabulary.namesGpu)
      outcome.arch = options.arch;
    rt::spell(outcome, options.vocabulary);
    return outcome;
  };
  for (auto [parameter, input] : llvm::zip(entry.arguments, inputs)) {
    if (!isOverruled || input.array.data || input.array.size() == 0)
      continue;
    run.outcome = judge(
        {{rt::Check::NotModelled, rt::noSite,
          "'" + parameter.name +
              "' has no values, but two other arguments share memory, and "
              "then a run needs the values of all"}},
        rt::Check::NotModelled);
    return run;
  }
  rt::Outcome unmet = judge(
      compilation->unmet[static_cast<size_t>(options.arch)], std::nullopt);
  const std::optional<CompiledFunction> &function = compilation->function;
  if (!function) {
    run.outcome = judge(compilation->obstacles, rt::Check::NotModelled);
    addUnmet(run, std::move(unmet));
    return run;
  }
  // The runtime looks at the stack once a frame is in place, and holds back a
  // quarter of it for that frame and for its own.
  options.maxStack = std::max<int64_t>(
      options.maxStack,
      llvm::alignTo(8 * compilation->frameBytes + 1, 1 << 20));
  run.outcome = rt::explore(
      options,
      [&](MgpuiContext *host) { return call(*function, entry, inputs, host); },
      run.results);
  if (run.outcome.findings.size() > 1 && (entry.frontEnd || hasLanes(entry)))
    mergeRepeats(run);
  addUnmet(run, std::move(unmet));
  if (run.outcome.stoppedBy)
    return run;
  size_t next = entry.numResults;
  for (auto [parameter, input] : llvm::zip(entry.arguments, inputs))
    if (needsCopyBack(parameter, input))
      std::memcpy(input.array.data.get(), run.results[next++].data.get(),
                  input.array.byteSize());
  run.results.resize(entry.numResults);
  return run;
}

Run mgpu::interpret(const Entry &entry, ArrayRef<rt::Array> arguments,
                    const rt::Options &options) {
  std::vector<Input> inputs;
  for (const rt::Array &array : arguments)
    inputs.push_back({array});
  return Program(entry).run(inputs, options);
}
