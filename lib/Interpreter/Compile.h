//===- Compile.h - From a program to machine code ---------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_COMPILE_H
#define MGPU_LIB_INTERPRETER_COMPILE_H

#include "Jit.h"
#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Runtime/Demands.h"

#include <map>
#include <mutex>

namespace mgpu {

/// The options that change the code. Its bytes are part of the cache's key.
struct Mode {
  bool syncOnly = false;
  bool stopsAtNaN = false;

  auto operator<=>(const Mode &) const = default;
};

struct Compilation {
  /// Absent exactly if there are obstacles.
  std::optional<CompiledFunction> function;
  std::vector<rt::Finding> obstacles;
  std::vector<mlir::Location> sites;
  /// For each argument: whether its values do not matter.
  std::vector<bool> skippedArguments;
  uint64_t frameBytes = 0;
  /// What each architecture cannot compile.
  rt::FindingsByArch unmet = {};
};

/// Compiles one entry, in each mode when that is first needed.
class Compilations {
public:
  const Compilation &get(const Entry &entry, Mode mode);

  /// Whoever makes IR in the entry's context holds it.
  std::mutex irMutex;

private:
  std::map<Mode, Compilation> byMode;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_COMPILE_H
