//===- Jit.h - Machine code, loaded into this process -----------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_JIT_H
#define MGPU_LIB_INTERPRETER_JIT_H

#include "llvm/Support/Error.h"

namespace mgpu {

/// Copies share the code.
class CompiledFunction {
public:
  /// The one function that an object file exports.
  static constexpr llvm::StringLiteral symbol = "mgpu.entry";

  /// Links an object file against the runtime.
  static llvm::Expected<CompiledFunction> load(llvm::StringRef object);

  /// Takes the address of each argument, and then one for all the results.
  void operator()(void **addresses) const { function(addresses); }

private:
  std::shared_ptr<struct LinkedObject> linked;
  void (*function)(void **) = nullptr;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_JIT_H
