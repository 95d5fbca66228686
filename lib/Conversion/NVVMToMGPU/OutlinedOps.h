//===- OutlinedOps.h - Lets LLVM choose an op's instructions ----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_OUTLINEDOPS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_OUTLINEDOPS_H

#include "mgpu/Ptx/Module.h"

#include "mlir/IR/SymbolTable.h"

namespace mgpu {

/// Compiles an op alone, as a function, and calls the PTX in its place. The
/// rest of a kernel keeps the names and bounds that its own ops carry.
class OpOutliner {
public:
  /// An op that LLVM cannot compile becomes an `mgpu.unsupported`.
  void replace(mlir::Operation *op, llvm::StringRef name);

private:
  struct Compiled {
    std::optional<ptx::Module> module;
    std::string error;
  };

  const Compiled &compile(mlir::Operation *op);

  mlir::SymbolTableCollection symbols;
  /// By the text of the function.
  llvm::StringMap<Compiled> known;
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_OUTLINEDOPS_H
