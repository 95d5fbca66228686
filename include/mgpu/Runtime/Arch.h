//===- Arch.h - The GPUs that mgpu simulates --------------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_ARCH_H
#define MGPU_RUNTIME_ARCH_H

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace mgpu::rt {

enum class Arch : uint8_t { Sm80, Sm89, Sm90a, Sm100a, Sm103a, Sm120a };

/// In the order of `Arch`.
inline constexpr std::array<std::string_view, 6> archNames = {
    "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_103a", "sm_120a"};

constexpr std::string_view getName(Arch arch) {
  return archNames[static_cast<size_t>(arch)];
}

/// Takes a name in any letter case, with or without its suffix.
std::optional<Arch> parseArch(std::string_view name);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_ARCH_H
