//===- CompiledOps.h - The ops that a compiler would keep -------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_COMPILEDOPS_H
#define MGPU_LIB_INTERPRETER_COMPILEDOPS_H

#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mgpu {

/// One call of a function, as a compiler that inlines it knows its values.
class Frame {
public:
  /// `call` is null if nothing is known of the arguments.
  Frame(mlir::Operation *function, mlir::Operation *call, Frame *caller)
      : function(function), call(call), caller(caller) {}

  /// Returns the value of an integer that is a constant. `i1` is 0 or 1.
  std::optional<int64_t> getConstant(mlir::Value value);
  /// Returns the values that an integer can have.
  mlir::ConstantIntRanges getRange(mlir::Value value, int depth = 0);
  /// Returns whether `value` depends on an instruction or on an input.
  bool varies(mlir::Value value);

  /// Follows an argument out to the caller that defines it.
  std::pair<mlir::Value, Frame *> resolve(mlir::Value value);

  mlir::Operation *const function;
  /// The launch that the call is inside, if any.
  mlir::Operation *launch = nullptr;

private:
  /// Returns whether only a run gives `value` to the function.
  bool isParameter(mlir::Value value) const;
  std::optional<mlir::ConstantIntRanges> inferRange(mlir::Value value,
                                                    int depth);

  mlir::Operation *call;
  Frame *caller;
  llvm::DenseMap<mlir::Value, mlir::ConstantIntRanges> ranges;
};

/// Takes an op, its frame, and the launch that it is inside, if any.
using VisitOp = llvm::function_ref<void(mlir::Operation *op, Frame &frame,
                                        mlir::Operation *launch)>;

/// Visits the ops of `entry` and of what it calls or launches, except in
/// branches that constants rule out. An op may be visited for several calls.
void forEachCompiledOp(mlir::Operation *entry, VisitOp visit);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_COMPILEDOPS_H
