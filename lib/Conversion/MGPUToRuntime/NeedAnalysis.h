//===- NeedAnalysis.h - Which values a finding may depend on ----*- C++ -*-===//
//
// A value is needed if an address, a predicate, a loop bound, an assertion or a
// print may depend on it. A ref stands for the contents of its buffer. An op
// that is not known here needs all its operands, so a new op is slow at worst.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_CONVERSION_MGPUTORUNTIME_NEEDANALYSIS_H
#define MGPU_LIB_CONVERSION_MGPUTORUNTIME_NEEDANALYSIS_H

#include "Opcodes.h"

#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

/// Returns whether `op` only computes its results from its operands.
bool isArithmetic(mlir::Operation *op);

class NeedAnalysis {
public:
  using Values = llvm::SmallVector<mlir::Value>;
  /// Returns the operands that it has accounted for.
  using AddInstruction = llvm::function_ref<Values(NeedAnalysis &, PtxOp)>;

  explicit NeedAnalysis(mlir::ModuleOp module,
                        AddInstruction addInstruction = nullptr);

  bool isNeeded(mlir::Value value) const { return needed.contains(value); }
  void need(mlir::ValueRange values);

  /// Says that `source` is needed if `dependent` is.
  void link(mlir::Value dependent, mlir::Value source) {
    if (source)
      sources[dependent].push_back(source);
  }
  /// Returns `origins`, and all that is made of them.
  llvm::DenseSet<mlir::Value> findDependents(mlir::ValueRange origins) const;

private:
  /// Refs that may have one buffer are needed together.
  void forward(mlir::ValueRange from, mlir::ValueRange to);
  void addArithmetic(mlir::Operation *op);
  void addTerminator(mlir::Operation *op);

  /// These return the operands that they have accounted for.
  Values addControlFlow(mlir::Operation *op);
  Values addMemoryOp(mlir::Operation *op);

  llvm::SetVector<mlir::Value> needed;
  /// How many of those have their sources among them.
  size_t followed = 0;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 2>> sources;
  /// The first view of tensor memory, which any other may alias.
  mlir::Value tensorMemory;
  /// The allocations that name their own address.
  llvm::SmallVector<SmemAllocOp> placed;
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_MGPUTORUNTIME_NEEDANALYSIS_H
