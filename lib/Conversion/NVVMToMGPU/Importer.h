//===- Importer.h - From a module of PTX to the LLVM dialect ----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_IMPORTER_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_IMPORTER_H

#include "NVVMToMGPU/Registers.h"
#include "NVVMToMGPU/Symbols.h"

#include "mlir/IR/SymbolTable.h"

namespace mgpu {

/// Writes functions as `llvm.func`s of `mgpu.ptx` ops, and variables as
/// globals. A function that is no kernel takes and gives words.
class PtxImporter {
public:
  /// Gives the location of a place in the text.
  using Locate = std::function<mlir::Location(ptx::Position)>;

  PtxImporter(const ptx::Module &module, mlir::SymbolTable &target,
              Locate locateText)
      : module(module), target(target), locateText(std::move(locateText)) {}

  /// Returns the function of that name, or null. `finish` writes its body.
  mlir::LLVM::LLVMFuncOp add(llvm::StringRef name);
  /// Writes all that the added functions reach.
  void finish();

private:
  mlir::Location locate(uint32_t origin, int depth = 0);
  mlir::LLVM::LLVMFuncOp getFunction(size_t index);
  mlir::LLVM::GlobalOp getGlobal(size_t index);
  mlir::Value getAddress(WordBuilder &builder, const ptx::Operand &symbol,
                         bool isGeneric);
  void writeRelocations(size_t index);
  void declareKernel(mlir::LLVM::LLVMFuncOp op, const ptx::Function &kernel,
                     const ptx::PlainBody &plain);
  void writeFunction(size_t index);

  const ptx::Module &module;
  mlir::SymbolTable &target;
  Locate locateText;
  llvm::MapVector<size_t, mlir::LLVM::LLVMFuncOp> functions;
  llvm::MapVector<size_t, mlir::LLVM::GlobalOp> globals;
  /// The addresses of the current function's own memory.
  llvm::DenseMap<size_t, mlir::Value> frame;
  llvm::DenseMap<uint32_t, mlir::LocationAttr> origins;
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_IMPORTER_H
