//===- Words.h - Values as the scalars that registers hold ------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_WORDS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_WORDS_H

#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mgpu {

using Words = llvm::SmallVector<mlir::Value>;
using WordTypes = llvm::SmallVector<mlir::Type>;

/// Returns the registers that a value takes: one for a scalar or a pointer,
/// those of its fields for a struct, and one for each element of a vector, or
/// for each 32 bits if its elements are narrower.
std::optional<WordTypes> getWordTypes(mlir::TypeRange types);

/// Returns the types of a struct's fields, none for void, or else the type.
WordTypes getFieldTypes(mlir::Type type);

/// Returns the type in which a function gives these words.
mlir::Type getReturnType(mlir::Builder &builder,
                         llvm::ArrayRef<mlir::Type> words);

/// Returns `text` on one line of modest length.
std::string abridge(llvm::StringRef text);

/// Builds in front of an op, at its location.
class WordBuilder : public mlir::ImplicitLocOpBuilder {
public:
  explicit WordBuilder(mlir::Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}
  WordBuilder(mlir::Location loc, mlir::Block *block)
      : ImplicitLocOpBuilder(loc, block, block->end()) {}

  mlir::Value getInteger(uint64_t value, unsigned bits = 32);
  mlir::Value getZero(mlir::Type type);
  Words getZeros(mlir::TypeRange types);
  mlir::Value negate(mlir::Value predicate);

  /// Keeps the bits of `word`, or as many as fit.
  mlir::Value convert(mlir::Value word, mlir::Type type, bool isSigned = false);
  mlir::Value convert(mlir::Value word, unsigned bits, bool isSigned = false) {
    return convert(word, getIntegerType(bits), isSigned);
  }
  /// Deals the bits of words of one width into words of another, lowest first.
  /// Zeros make up for those that lack.
  Words repack(mlir::ValueRange words, mlir::TypeRange types);

  /// The type of `value` must have word types.
  void split(mlir::Value value, Words &words);
  /// Replaces the results of `op`, and erases it.
  void replace(mlir::Operation *op, mlir::ValueRange words);
  /// Takes the words of one value from the front of `words`.
  mlir::Value join(mlir::Type type, mlir::ValueRange &words);

  PtxOp run(const llvm::Twine &opcode, mlir::ValueRange inputs,
            mlir::TypeRange results);
  /// Returns what `build` does if `condition` holds, or else `otherwise`.
  Words buildIf(mlir::Value condition, mlir::ValueRange otherwise,
                llvm::function_ref<Words()> build);

  /// Reports lanes that come here together with different values.
  void promiseUniform(mlir::Value value);

  /// Reports "`text` is not modelled: reason" when it runs.
  void refuse(llvm::StringRef text, const llvm::Twine &reason);
  /// Puts that in the place of `op`.
  void refuse(mlir::Operation *op, llvm::StringRef text,
              const llvm::Twine &reason);
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_WORDS_H
