//===- Call.h - How a run calls its function or kernel ----------*- C++ -*-===//

#ifndef MGPU_INTERPRETER_CALL_H
#define MGPU_INTERPRETER_CALL_H

#include "mgpu/Runtime/Array.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>

namespace mgpu {

/// What one parameter gets, from the inputs of a run.
struct Argument {
  enum Kind : uint8_t { Plain, Struct, TensorMap } kind = Plain;
  /// The first input that it takes. One of rank zero is a scalar.
  size_t input = 0;
  std::vector<Argument> fields = {};
  /// Those of a tensor map. Sizes are in the order of the array's.
  rt::Shape box = {}, steps = {};
  int swizzle = 0;
  bool fillsWithNaN = false;
};

/// What the signature of a kernel or of an `llvm.func` leaves open.
struct Call {
  using Extents = std::array<int64_t, 3>;

  /// Applies "NAME=VALUE", for grid, block, cluster, smem, result or argument.
  /// Returns false for any other name.
  llvm::Expected<bool> set(llvm::StringRef setting);

  /// Takes an input, `struct(A; B)` or `tensormap(A; box=8x64)`, and adds the
  /// text of each input that it names to `inputNames`.
  llvm::Error addArgument(llvm::StringRef text);

  bool describesLaunch() const { return grid || block || cluster || smem; }

  std::optional<Extents> grid, block, cluster;
  std::optional<int64_t> smem;
  /// If there are none, each input is one.
  std::vector<Argument> arguments;
  std::vector<std::string> inputNames;
  /// Only their types and shapes count.
  std::vector<rt::Array> inputs;
  /// The element type of each memref that an `llvm.func` returns.
  std::vector<rt::ElementType> results;
};

} // namespace mgpu

#endif // MGPU_INTERPRETER_CALL_H
