//===- ScalarBuilder.h - Builds ops on scalars ------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_SCALARBUILDER_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_SCALARBUILDER_H

#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mgpu {

using Scalars = llvm::SmallVector<mlir::Value>;

unsigned countBits(mlir::TypeRange scalars);

/// Folds as it builds, since most of a descriptor's arithmetic is constant.
class ScalarBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// Goes to the start of an empty function, where its constants will be.
  void enterFunction(mlir::Block *entry);

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value integer(int64_t value, unsigned bits = 64);
  Scalars zeros(mlir::TypeRange types);
  /// Returns values that may hold anything. `what` follows "... takes ".
  Scalars undefined(mlir::TypeRange types, llvm::StringRef what);

  mlir::Value add(mlir::Value left, mlir::Value right);
  mlir::Value multiply(mlir::Value left, mlir::Value right);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value left,
                      mlir::Value right);
  mlir::Value select(mlir::Value condition, mlir::Value yes, mlir::Value no);
  mlir::Value resize(mlir::Value integer, unsigned bits, bool isSigned = false);
  mlir::Value toIndex(mlir::Value integer);

  /// Cuts the bits of `from`, lowest first, into `types`. Missing bits are
  /// zero.
  Scalars repack(mlir::ValueRange from, mlir::TypeRange types);

  Scalars ptx(const llvm::Twine &opcode, mlir::ValueRange inputs,
              mlir::TypeRange outputs = {});
  Scalars callExtern(llvm::StringRef callee, mlir::ValueRange inputs,
                     mlir::TypeRange outputs = {}, mlir::StringAttr text = {});

  /// Stops a run with `message` unless `condition` holds.
  void require(mlir::Value condition, const llvm::Twine &message);

  /// Stops a run that gets here, as `incomplete`.
  void refuse(const llvm::Twine &reason) {
    UnsupportedOp::create(*this, getStringAttr(reason), mlir::UnitAttr());
  }

  /// Keeps a run that gets here from being verified.
  void leaveOpen(const llvm::Twine &reason);

  /// Gives what `body` returns if `condition` holds, and else `otherwise`.
  Scalars when(mlir::Value condition, llvm::function_ref<Scalars()> body,
               mlir::ValueRange otherwise = {});
  /// Calls `body` inside a nest of loops, with their indices.
  void forEachIndex(mlir::ValueRange sizes,
                    llvm::function_ref<void(mlir::ValueRange)> body);

private:
  /// Some bits of an integer.
  struct Field {
    mlir::Value whole;
    unsigned start, bits;
  };

  mlir::Value bitcast(mlir::Value value, mlir::Type type);
  mlir::Value extract(const Field &field);
  mlir::Value join(llvm::ArrayRef<Field> fields, unsigned bits);

  mlir::Block *entry = nullptr;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  /// These undo a packing or an unpacking with no op, so that a register that
  /// only passes through a vector stays one value.
  llvm::DenseMap<mlir::Value, Field> extracted;
  llvm::DenseMap<mlir::Value, Scalars> joined;
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_SCALARBUILDER_H
