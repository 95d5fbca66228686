//===- CallBuilder.h - Emits calls for one op -------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLBUILDER_H
#define MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLBUILDER_H

#include "RuntimeFunction.h"

#include "llvm/ADT/StringMap.h"

#include <variant>

namespace mgpu {

/// Marks the memref ops that hold tiles, which the conversion leaves alone.
inline constexpr llvm::StringLiteral tileAttrName = "mgpu.tile";

/// Returns true for the types that become an `MgpuiRef`.
bool isHandleType(mlir::Type type);

/// What the calls of one module share.
struct ModuleCalls {
  explicit ModuleCalls(mlir::ModuleOp module) : module(module) {}

  mlir::ModuleOp module;
  llvm::SmallVector<mlir::Attribute> sites = {};
  llvm::StringMap<mlir::StringAttr> strings = {};
};

/// An argument of a runtime function. Integers of any width widen to a word.
struct Argument {
  template <typename T>
    requires std::is_convertible_v<T, mlir::Value>
  Argument(T value) : value(static_cast<mlir::Value>(value)) {}

  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Argument(T constant) : value(static_cast<int64_t>(constant)) {}

  /// An operand that may be absent.
  Argument(mlir::Value optional, int64_t otherwise) : value(otherwise) {
    if (optional)
      value = optional;
  }

  std::variant<mlir::Value, int64_t> value;
};

using Arguments = llvm::SmallVector<Argument>;

/// All calls of one builder have the same site. The function that the builder
/// inserts into must have the context as its first argument.
class CallBuilder {
public:
  CallBuilder(ModuleCalls &calls, mlir::OpBuilder &builder, mlir::Location loc)
      : builder(builder), loc(loc), calls(calls) {}

  /// Passes the context and the site, then `arguments`.
  mlir::Value call(const RuntimeFunction &function,
                   llvm::ArrayRef<Argument> arguments = {});

  /// Returns the first two arguments of such a call.
  llvm::SmallVector<mlir::Value> startArguments();

  /// Emits what `body` builds, to run only if `condition` holds or is null.
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  /// A word is an i64 that holds the bits of a scalar, a ref, or the address of
  /// a tensor's elements.
  mlir::Value toWord(const Argument &argument);
  /// Copies the elements of a tensor.
  mlir::Value fromWord(mlir::Value word, mlir::Type type);

  /// Returns the address of words on the function's stack.
  mlir::Value array(llvm::ArrayRef<Argument> words);
  mlir::Value array(llvm::ArrayRef<int64_t> words);
  mlir::Value loadWord(mlir::Value array, int64_t index);
  void storeWord(const Argument &word, mlir::Value array, int64_t index);

  /// Returns the address of a null-terminated string.
  mlir::Value string(llvm::StringRef text);
  mlir::Value null();
  mlir::Value real(double value);
  static rt::ElementType typeCode(mlir::Type shapedOrScalar);

  /// Returns the address of a tile's elements, or null for a null value and for
  /// one that is skipped.
  mlir::Value readTile(mlir::Value tile);
  /// Returns the tile that `fill` writes to the address it is given.
  mlir::Value makeTile(mlir::Type type,
                       llvm::function_ref<void(mlir::Value)> fill);

  mlir::OpBuilder &builder;
  const mlir::Location loc;

private:
  mlir::Block &getEntryBlock() const;
  mlir::Value reserve(size_t count);
  mlir::Value getAddress(mlir::Value array, int64_t index);
  mlir::Value getAddressWord(mlir::Value memref);
  mlir::Value toPointer(mlir::Value word);

  ModuleCalls &calls;
  std::optional<int64_t> site;
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLBUILDER_H
