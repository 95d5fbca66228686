//===- Adapter.h - A function of arrays around any callee -------*- C++ -*-===//
//
// A run starts in a `func.func` of scalars and row-major memrefs. An adapter is
// such a function, written to call or to launch something else.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_INTERPRETER_ADAPTER_H
#define MGPU_LIB_INTERPRETER_ADAPTER_H

#include "mgpu/Interpreter/Call.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace mgpu {

/// Builds the body of a new adapter.
class AdapterBuilder : public mlir::ImplicitLocOpBuilder {
public:
  AdapterBuilder(mlir::ModuleOp module, mlir::FunctionOpInterface callee);

  /// Names it after the callee's parameter at `index`, if there is one.
  mlir::Value addParameter(mlir::Type type, std::optional<unsigned> index);
  /// Returns memrefs, which it makes of values of other types.
  llvm::Expected<mlir::func::FuncOp> finish(mlir::ValueRange results);

  mlir::Type getType(rt::ElementType type);
  mlir::Value getNumber(mlir::Type type, int64_t number);
  /// Keeps the bits of `value`.
  mlir::Value reinterpret(mlir::Value value, mlir::Type type);

  mlir::FunctionOpInterface callee;

private:
  mlir::func::FuncOp adapter;
};

/// Returns whether a run cannot start in `function` itself.
bool needsAdapter(mlir::func::FuncOp function);

/// For one that takes or gives tensors, layouts or complex numbers, or that
/// gives scalars.
llvm::Expected<mlir::func::FuncOp> adaptFunction(mlir::func::FuncOp function);

/// For a kernel, or for host code in the `llvm` dialect. An error shows the
/// signature.
llvm::Expected<mlir::func::FuncOp> adaptToCall(mlir::ModuleOp module,
                                               mlir::FunctionOpInterface callee,
                                               bool isKernel, const Call &call);

/// Returns a value for each of the callee's parameters.
llvm::Expected<llvm::SmallVector<mlir::Value>>
buildArguments(AdapterBuilder &b, const Call &call, bool isKernel);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_ADAPTER_H
