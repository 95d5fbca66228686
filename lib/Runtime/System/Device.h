//===- Device.h - The simulated GPU and its capacities ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H
#define MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H

#include "mgpu/Runtime/Options.h"

#include <array>

namespace mgpu::rt {

struct Target {
  std::string_view name;
  int sms;
  /// Clusters, and all else that came with sm_90 and has stayed, such as TMA.
  bool hasClusters = true;
  bool hasWgmma = false;
  /// Cluster launch control, and the gathering and padding forms of TMA.
  bool isBlackwell = false;
  /// tcgen05 and tensor memory, and the paired and scattering forms of TMA.
  bool hasTcgen05 = false;
  bool hasLoadReduce = false;
  int64_t portableClusterSize = 8;
  int64_t clusterSize = 16;
  int64_t smemBytesPerBlock = 232448;
  int64_t smemBytesPerSm = 233472;
  /// What the driver takes for each block.
  int64_t reservedSmemBytes = 1024;
  int64_t blocksPerSm = 32;
  int64_t threadsPerSm = 2048;
  int64_t threadsPerBlock = 1024;
  int64_t registersPerBlock = 65536;
  int64_t registersPerThread = 255;
  std::array<int64_t, 3> gridSize = {INT32_MAX, 65535, 65535};
};

/// In the order of `Arch`. The counts of SMs are those of an A100, an RTX 4090,
/// an H100, a B200, a B300 and an RTX 5090.
inline constexpr std::array<Target, archNames.size()> targets = {{
    {.name = getName(Arch::Sm80),
     .sms = 108,
     .hasClusters = false,
     .clusterSize = 1,
     .smemBytesPerBlock = 166912,
     .smemBytesPerSm = 167936},
    {.name = getName(Arch::Sm89),
     .sms = 128,
     .hasClusters = false,
     .clusterSize = 1,
     .smemBytesPerBlock = 101376,
     .smemBytesPerSm = 102400,
     .blocksPerSm = 24,
     .threadsPerSm = 1536},
    {.name = getName(Arch::Sm90a), .sms = 132, .hasWgmma = true},
    {.name = getName(Arch::Sm100a),
     .sms = 148,
     .isBlackwell = true,
     .hasTcgen05 = true},
    {.name = getName(Arch::Sm103a),
     .sms = 148,
     .isBlackwell = true,
     .hasTcgen05 = true,
     .hasLoadReduce = true},
    {.name = getName(Arch::Sm120a),
     .sms = 170,
     .isBlackwell = true,
     .smemBytesPerBlock = 101376,
     .smemBytesPerSm = 102400,
     .blocksPerSm = 24,
     .threadsPerSm = 1536},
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
