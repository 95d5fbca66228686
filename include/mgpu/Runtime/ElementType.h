//===- ElementType.h - The element types of memory and tiles ----*- C++ -*-===//

#ifndef MGPU_RUNTIME_ELEMENTTYPE_H
#define MGPU_RUNTIME_ELEMENTTYPE_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace mgpu::rt {

/// The values are part of the ABI: add new types at the end.
enum class ElementType : uint8_t {
  I1,
  I4,
  I8,
  I16,
  I32,
  I64,
  U4,
  U8,
  U16,
  U32,
  U64,
  F8E4M3FN,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
  F4E2M1FN,
  F6E2M3FN,
  F6E3M2FN,
  F8E8M0FNU,
};

enum class NumberKind : uint8_t { Bool, Signed, Unsigned, Float };

struct ElementInfo {
  /// As MLIR spells the type.
  std::string_view name;
  NumberKind kind;
  /// The width in device memory, where elements are packed.
  int bits;
  int exponentBits = 0;
  /// Without infinities, a NaN has all the bits of its magnitude set.
  bool hasInfinity = false;
  bool hasNaN = true;

  /// The width in a tile or a host array, where no two elements share a byte.
  int itemBytes() const { return (bits + 7) / 8; }
};

const ElementInfo &getInfo(ElementType type);

/// Returns the type that MLIR spells as `name`. `index` is `i64`.
std::optional<ElementType> parseElementType(std::string_view name);

/// Returns the value of an element's bits. Only 64-bit integers can round.
double decode(ElementType type, uint64_t bits);

/// Rounds `value` to a floating-point type, ties to even. An overflow gives
/// infinity, else NaN, else the largest value, as the type allows.
uint64_t encodeFloat(ElementType type, double value);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_ELEMENTTYPE_H
