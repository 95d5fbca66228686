//===- Trial.cpp - Runs modules on one set of inputs ----------------------===//

#include "Trial.h"

#include "Inputs.h"

#include <cmath>
#include <cstring>

using namespace mgpu;

std::string Observation::summarize() const {
  return formatSummary(run.outcome,
                       [&](rt::Site site) { return run.getPosition(site); });
}

llvm::Expected<Trial> Trial::create(const CheckOptions &options) {
  if (double share = options.tolerance.value_or(0);
      share < 0 || std::isnan(share))
    return llvm::createStringError("the tolerance must be at least 0");
  Trial trial;
  trial.entryName = options.entry;
  for (llvm::StringRef setting : options.settings)
    if (llvm::Error error = trial.settings.set(setting))
      return error;
  for (const std::string &input : options.inputs)
    if (llvm::Error error = trial.settings.call.addArgument(input))
      return error;
  if (llvm::Error error = trial.settings.check())
    return error;
  return trial;
}

llvm::Expected<Observation> Trial::run(mlir::ModuleOp module) {
  rt::Options options = settings.options;
  Call &call = settings.call;
  llvm::Expected<Entry> entry =
      findEntry(module, entryName, call, options.threads);
  if (!entry)
    return entry.takeError();
  if (llvm::Error error = loadInputs(*entry, call, options.threads))
    return error;
  std::vector<Input> inputs;
  std::vector<rt::Array> arguments;
  for (const rt::Array &input : call.inputs) {
    std::optional<rt::Array> copy =
        rt::Array::allocate(input.type, input.shape);
    if (!copy)
      return llvm::createStringError(
          "there is no memory for a copy of the inputs");
    std::memcpy(copy->data.get(), input.data.get(), input.byteSize());
    inputs.push_back({arguments.emplace_back(*copy), Input::Use::InOut});
  }
  std::string printed;
  options.print = [&](std::string_view text) { printed += text; };
  options.explains = true;
  if (!settings.hasArch)
    options.arch = entry->inferArch();
  Run run = Program(*entry).run(inputs, options);
  // A later stage may no longer say what they are.
  if (call.results.empty())
    for (const rt::Array &result : run.results)
      call.results.push_back(result.type);
  if (resultShapes.empty())
    for (const rt::Array &result : run.results)
      resultShapes.push_back(result.shape);
  for (auto [shape, result] : llvm::zip(resultShapes, run.results))
    if (!shape.empty() && shape.back() == 2 &&
        llvm::ArrayRef(shape).drop_back() == llvm::ArrayRef(result.shape))
      return llvm::createStringError(
          "its result has lost a last dimension of 2, as lowered complex "
          "numbers do");
  return Observation{std::move(run), std::move(arguments), std::move(printed)};
}
