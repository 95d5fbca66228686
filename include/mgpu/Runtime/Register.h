//===- Register.h - Names a value of a warp's code --------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_REGISTER_H
#define MGPU_RUNTIME_REGISTER_H

#include <cstdint>

namespace mgpu::rt {

/// A value for each of 32 lanes, side by side. Each has 4 bytes, or else 8, and
/// is extended with zeros.
class Register {
public:
  enum Bank : uint8_t {
    Frame,
    Constants,
    /// Has one register: a digest of the counts of the loops that a lane is in.
    Iterations,
  };
  static constexpr int64_t maxOffset = int64_t{8} << 24;

  /// `offset` is a multiple of 8.
  constexpr Register(Bank bank, int64_t offset, int bits)
      : word(static_cast<uint32_t>(offset << 5 | (bits - 1) << 2 | bank)) {}
  explicit constexpr Register(uint32_t word) : word(word) {}

  constexpr Bank getBank() const { return static_cast<Bank>(word & 3); }
  constexpr int getBits() const { return static_cast<int>(word >> 2 & 63) + 1; }
  constexpr bool isWide() const { return word & 32 << 2; }
  constexpr int64_t getOffset() const { return int64_t{word >> 8} * 8; }

  static constexpr int64_t countBytes(int bits) {
    return bits > 32 ? 256 : 128;
  }

  uint32_t word;
};

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_REGISTER_H
