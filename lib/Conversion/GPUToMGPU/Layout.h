//===- Layout.h - The scalars and the bytes of a type -----------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_LAYOUT_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_LAYOUT_H

#include "mlir/IR/BuiltinTypes.h"

#include <unordered_map>

namespace mgpu {

/// LLVM's numbers for the address spaces of PTX.
enum AddressSpace : uint8_t {
  GenericSpace = 0,
  GlobalSpace = 1,
  SharedSpace = 3,
  ConstantSpace = 4,
  LocalSpace = 5,
  ClusterSpace = 7
};

/// Takes a pointer or a memref.
std::optional<unsigned> getAddressSpace(mlir::Type type);

/// Says which scalars stand for a value. A pointer and an index are an i64, a
/// memref is the fields of its descriptor, and a token is nothing. A vector, a
/// struct and an integer of over 64 bits are their parts in memory's order.
/// A tile or a ref stays what it is.
class ScalarTypes {
public:
  /// Returns nothing if `type` is not modelled.
  std::optional<llvm::ArrayRef<mlir::Type>> find(mlir::Type type);

private:
  using List = std::optional<llvm::SmallVector<mlir::Type>>;
  List expand(mlir::Type type);
  List repeat(mlir::Type type, int64_t count);

  /// Its entries stay in place.
  std::unordered_map<const void *, List> known;
};

/// How NVPTX stores a type.
struct Layout {
  /// Returns nothing for a type without a size, or with an absurd one.
  static std::optional<Layout> get(mlir::Type type);

  /// From one element of an array to the next.
  int64_t bytes = 0;
  int64_t alignment = 1;
  /// Where each field of a struct starts.
  llvm::SmallVector<int64_t> offsets = {};
};

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_LAYOUT_H
