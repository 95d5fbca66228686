//===- Differences.h - Compares the outputs of two runs ---------*- C++ -*-===//

#ifndef MGPU_LIB_PIPELINE_DIFFERENCES_H
#define MGPU_LIB_PIPELINE_DIFFERENCES_H

#include "mgpu/Runtime/Array.h"

#include "llvm/ADT/StringRef.h"

namespace mgpu {

/// These return a clause about the first difference, which follows the name of
/// what is compared. A pass may round floats in another way, so they need only
/// be near.
std::optional<std::string> findDifference(const rt::Array &before,
                                          const rt::Array &after,
                                          std::optional<double> tolerance);
/// Threads may print their lines in any order, and addresses do not count.
std::optional<std::string> findDifference(llvm::StringRef before,
                                          llvm::StringRef after,
                                          std::optional<double> tolerance);

} // namespace mgpu

#endif // MGPU_LIB_PIPELINE_DIFFERENCES_H
