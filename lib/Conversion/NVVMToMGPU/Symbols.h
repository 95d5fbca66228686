//===- Symbols.h - Replaces PTX's variables by registers --------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_SYMBOLS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_SYMBOLS_H

#include "NVVMToMGPU/FlowGraph.h"
#include "mgpu/Ptx/Module.h"

namespace mgpu::ptx {

/// Returns the bits of the words in which a function takes or gives a value.
/// Those of a variable depend only on its size, since a caller may give it
/// another type.
Numbers listWordBits(const Module &module, const Body &body,
                     llvm::ArrayRef<Operand> values);

/// A body that names no variable, and whose calls pass only words.
struct PlainBody {
  /// A register that must hold an address at the start.
  struct Address {
    unsigned number;
    /// A variable or a function.
    Operand symbol;
    bool isGeneric;
  };

  Body body;
  /// The registers that take the words of each parameter. A kernel's parameter
  /// has none if it lies in memory.
  std::vector<Numbers> parameters;
  Numbers results;
  std::vector<Address> addresses;
  /// The registers that must hold zero at the start.
  Numbers zeros;
};

PlainBody replaceSymbols(const Module &module, const Function &function);

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_SYMBOLS_H
