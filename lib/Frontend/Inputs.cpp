//===- Inputs.cpp - The arrays that a command line names ------------------===//

#include "Inputs.h"

#include "mgpu/Interpreter/Arrays.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <fstream>

using namespace llvm;
using namespace mgpu;

StringRef mgpu::getInputPath(StringRef input) {
  auto [type, path] = input.split('=');
  return path.ends_with(".npy") && rt::parseElementType(type) &&
                 !sys::fs::exists(input)
             ? path
             : input;
}

/// `parameter` may be null.
static Expected<rt::Array> loadArray(StringRef input,
                                     const Parameter *parameter, uint64_t seed,
                                     bool withValues) {
  StringRef path = getInputPath(input);
  if (path == input && isArraySpec(input) && !sys::fs::exists(input)) {
    // A size that is far too large is refused before it is filled.
    Expected<rt::Array> outline =
        parseArraySpec(input, seed, /*withValues=*/false);
    if (!outline)
      return outline;
    if (Error error = parameter ? parameter->check(*outline) : Error::success())
      return error;
    return parseArraySpec(input, seed, withValues);
  }
  if (sys::fs::is_directory(path))
    return createStringError("it is a directory");
  std::ifstream stream(path.str(), std::ios::binary);
  if (!stream)
    return errorCodeToError(errnoAsErrorCode());
  std::optional<rt::ElementType> type;
  if (path != input)
    type = rt::parseElementType(input.split('=').first);
  else if (parameter)
    type = parameter->elementType;
  return readNpy(stream, type, withValues);
}

/// `entry` may be null.
static Error loadAll(const Entry *entry, Call &call, int threads,
                     function_ref<bool(size_t)> needsValues) {
  std::vector<std::optional<Expected<rt::Array>>> loaded(
      call.inputNames.size());
  {
    DefaultThreadPool readers(hardware_concurrency(threads));
    for (size_t i = 0; i < loaded.size(); ++i)
      readers.async([&, i, withValues = !needsValues || needsValues(i)] {
        loaded[i].emplace(loadArray(call.inputNames[i],
                                    entry ? &entry->arguments[i] : nullptr, i,
                                    withValues));
      });
  }
  std::vector<rt::Array> arrays;
  Error errors = Error::success();
  for (auto [i, array] : enumerate(loaded)) {
    Error error = array->takeError();
    if (!error && entry)
      error = entry->arguments[i].check(**array);
    if (error)
      errors = joinErrors(std::move(errors),
                          createStringError("--input=" + call.inputNames[i] +
                                            ": " + toString(std::move(error))));
    else
      arrays.push_back(std::move(**array));
  }
  if (!errors)
    call.inputs = std::move(arrays);
  return errors;
}

Expected<Entry> mgpu::findEntry(mlir::ModuleOp module, StringRef name,
                                Call &call, int threads) {
  Expected<bool> needsInputs = Entry::needsInputs(module, name, call);
  if (!needsInputs)
    return needsInputs.takeError();
  if (*needsInputs && call.inputs.empty())
    if (Error error = loadAll(nullptr, call, threads, nullptr))
      return error;
  Expected<Entry> entry = Entry::find(module, name, call);
  if (!entry || entry->arguments.size() == call.inputNames.size())
    return entry;
  size_t count = entry->arguments.size(), given = call.inputNames.size();
  return createStringError(
      formatv("the function takes {0} argument{1}, but --input is given {2} "
              "time{3}",
              count, count == 1 ? "" : "s", given, given == 1 ? "" : "s")
          .str());
}

Error mgpu::loadInputs(const Entry &entry, Call &call, int threads,
                       function_ref<bool(size_t)> needsValues) {
  if (call.inputs.empty())
    return loadAll(&entry, call, threads, needsValues);
  for (auto [parameter, input] : zip(entry.arguments, call.inputs))
    if (Error error = parameter.check(input))
      return error;
  return Error::success();
}
