//===- Target.h - The capacities of each architecture -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_TARGET_H
#define MGPU_LIB_RUNTIME_MACHINE_TARGET_H

#include "mgpu/Runtime/Options.h"

#include <array>

namespace mgpu::rt {

struct Target {
  std::string_view name;
  bool hasWgmma;
  int64_t smemBytesPerBlock = 232448;
  int64_t threadsPerBlock = 1024;
  int64_t registersPerBlock = 65536;
  int64_t registersPerThread = 255;
  std::array<int64_t, 3> gridSize = {INT32_MAX, 65535, 65535};
};

inline const Target &getTarget(Arch arch) {
  static constexpr std::array<Target, 2> targets = {{
      {.name = "sm_90a", .hasWgmma = true},
      {.name = "sm_100a", .hasWgmma = false},
  }};
  return targets[static_cast<size_t>(arch)];
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_TARGET_H
