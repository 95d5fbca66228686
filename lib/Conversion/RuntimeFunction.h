//===- RuntimeFunction.h - MLIR's view of the runtime's ABI -----*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_RUNTIMEFUNCTION_H
#define MGPU_LIB_CONVERSION_RUNTIMEFUNCTION_H

#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/ElementType.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace mgpu {

/// An entry point, with the signature that ABI.h declares for it.
class RuntimeFunction {
public:
  template <typename Signature>
  static RuntimeFunction get(llvm::StringRef name) {
    return get(name, static_cast<Signature *>(nullptr));
  }

  /// Calls it, and declares it in `module` if need be. Returns null for void.
  mlir::Value call(mlir::OpBuilder &builder, mlir::Location loc,
                   mlir::ModuleOp module, mlir::ValueRange arguments) const;

private:
  enum class Slot : uint8_t { Void, Word, Double, Pointer };

  template <typename T>
  static constexpr Slot getSlot() {
    static_assert(std::is_void_v<T> || std::is_pointer_v<T> ||
                  std::is_same_v<T, double> || std::is_same_v<T, int64_t>);
    if (std::is_void_v<T>)
      return Slot::Void;
    if (std::is_pointer_v<T>)
      return Slot::Pointer;
    return std::is_same_v<T, double> ? Slot::Double : Slot::Word;
  }

  template <typename Result, typename... Parameters>
  static RuntimeFunction get(llvm::StringRef name, Result (*)(Parameters...)) {
    static constexpr std::array slots = {getSlot<Result>(),
                                         getSlot<Parameters>()...};
    return {name, slots};
  }

  RuntimeFunction(llvm::StringRef name, llvm::ArrayRef<Slot> slots)
      : name(name), slots(slots) {}

  llvm::StringRef name;
  /// The result, then the parameters.
  llvm::ArrayRef<Slot> slots;
};

/// Names an entry point, so that a misspelling does not compile.
#define MGPUI(name)                                                            \
  ::mgpu::RuntimeFunction::get<decltype(mgpui_##name)>("mgpui_" #name)

/// Returns the runtime's code for an element type, if it has one.
std::optional<rt::ElementType> getElementType(mlir::Type type);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_RUNTIMEFUNCTION_H
