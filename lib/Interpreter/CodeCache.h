//===- CodeCache.h - Compiled programs, in memory and on disk ---*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_CODECACHE_H
#define MGPU_LIB_INTERPRETER_CODECACHE_H

#include "DiskCache.h"
#include "Environment.h"
#include "Jit.h"
#include "mgpu/Runtime/Demands.h"

#include <vector>

namespace mgpu {

/// A compiled program, with no tie to an MLIR context.
struct Code {
  CompiledFunction function;
  /// For each site: the position of its location among those of the program.
  std::vector<uint32_t> sites;
  std::vector<bool> skippedArguments;
  uint64_t frameBytes;
  rt::FindingsByArch unmet;
};

/// The place of one program in the process's cache and in the user's.
class CacheSlot {
public:
  /// `program` must hold all that the code depends on, except for the CPU and
  /// the build of the compiler.
  CacheSlot(const Environment &environment, llvm::StringRef program);

  std::optional<Code> find() const;

  /// `object` is the file that `code.function` was loaded from.
  void fill(const Code &code, llvm::StringRef object) const;

private:
  void remember(const Code &code, uint64_t bytes) const;

  CacheKey key;
  uint64_t maxBytes;
  DiskCache disk;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_CODECACHE_H
