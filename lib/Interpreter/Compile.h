//===- Compile.h - From a program to machine code ---------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_COMPILE_H
#define MGPU_LIB_INTERPRETER_COMPILE_H

#include "Jit.h"
#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

struct Compilation {
  /// Absent exactly if there are obstacles.
  std::optional<CompiledFunction> function;
  std::vector<rt::Finding> obstacles;
  std::vector<mlir::Location> sites;
};

Compilation compile(const Entry &entry);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_COMPILE_H
