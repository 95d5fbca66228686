//===- Environment.h - What environment variables choose --------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_ENVIRONMENT_H
#define MGPU_LIB_INTERPRETER_ENVIRONMENT_H

#include "llvm/Support/Error.h"

namespace mgpu {

struct Cpu {
  std::string name;
  /// Such as "+avx2,-amx-tile", on top of what the name implies.
  std::string features;
};

/// docs/cache.md describes the variables.
struct Environment {
  static llvm::Expected<Environment> read();

  Cpu cpu;
  /// Empty if there is no place for one.
  std::string cacheFolder;
  /// Zero switches the cache off.
  uint64_t cacheBytes;
};

/// Returns how many levels deep a program may nest.
llvm::Expected<int64_t> readNestingLimit();
std::string describeNestingLimit(int64_t limit);

/// Makes LLVM's target for this machine available.
void initializeHostTarget();

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_ENVIRONMENT_H
