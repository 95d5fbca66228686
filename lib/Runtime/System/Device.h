//===- Device.h - The simulated GPU and its capacities ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H
#define MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H

#include "mgpu/Runtime/Options.h"

#include <array>

namespace mgpu::rt {

struct Target {
  std::string_view name;
  int sms;
  bool hasWgmma = false;
  /// tcgen05 and tensor memory, cluster launch control, and the paired,
  /// gathering and padding forms of TMA.
  bool isBlackwell = false;
  bool hasLoadReduce = false;
  int64_t portableClusterSize = 8;
  int64_t clusterSize = 16;
  int64_t smemBytesPerBlock = 232448;
  int64_t smemBytesPerSm = 233472;
  /// What the driver takes for each block.
  int64_t reservedSmemBytes = 1024;
  int64_t threadsPerSm = 2048;
  int64_t threadsPerBlock = 1024;
  int64_t registersPerBlock = 65536;
  int64_t registersPerThread = 255;
  std::array<int64_t, 3> gridSize = {INT32_MAX, 65535, 65535};
};

/// In the order of `Arch`.
inline constexpr std::array<Target, 3> targets = {{
    {.name = "sm_90a", .sms = 132, .hasWgmma = true},
    {.name = "sm_100a", .sms = 148, .isBlackwell = true},
    {.name = "sm_103a", .sms = 148, .isBlackwell = true, .hasLoadReduce = true},
}};

struct Device {
  explicit Device(const Options &options)
      : target(targets[static_cast<size_t>(options.arch)]),
        sms(options.sms > 0 ? options.sms : target.sms) {}

  const Target &target;
  int64_t sms;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H
