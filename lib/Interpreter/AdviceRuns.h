//===- AdviceRuns.h - Runs the programs that advice tries -------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_ADVICERUNS_H
#define MGPU_LIB_INTERPRETER_ADVICERUNS_H

#include "mgpu/Interpreter/Interpreter.h"

#include <mutex>

namespace mgpu {

/// Runs `program`, and fills in `Outcome::advice` if it is verified. The inputs
/// end as that one run leaves them. `irMutex` guards the context of `entry`.
Run runWithAdvice(const Program &program, const Entry &entry,
                  llvm::ArrayRef<Input> inputs, rt::Options options,
                  std::mutex &irMutex);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_ADVICERUNS_H
