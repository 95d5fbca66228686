//===- Arrays.h - Arrays from files and from text ---------------*- C++ -*-===//

#ifndef MGPU_INTERPRETER_ARRAYS_H
#define MGPU_INTERPRETER_ARRAYS_H

#include "mgpu/Runtime/Array.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <istream>

namespace mgpu {

/// Reads a `.npy` file that holds elements of `type`. NumPy stores the types
/// that it does not know as untyped bytes, so the file alone cannot tell. With
/// no `type`, those count as bf16 or as f8E4M3FN.
/// Without `withValues` it reads only the header, and the array has no data.
llvm::Expected<rt::Array> readNpy(std::istream &stream,
                                  std::optional<rt::ElementType> type,
                                  bool withValues = true);

void writeNpy(const rt::Array &array, llvm::raw_ostream &stream);

/// Returns whether `text` looks like "4x8xf32=..." rather than a path.
bool isArraySpec(llvm::StringRef text);

/// Makes the array that "SHAPExTYPE=VALUES" describes. The values are "random",
/// one number for all elements, or one for each with commas between.
/// Without `withValues` they are only checked, and the array has no data.
llvm::Expected<rt::Array> parseArraySpec(llvm::StringRef spec, uint64_t seed,
                                         bool withValues = true);

} // namespace mgpu

#endif // MGPU_INTERPRETER_ARRAYS_H
