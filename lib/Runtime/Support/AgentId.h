//===- AgentId.h - Names an agent in findings -------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_AGENTID_H
#define MGPU_LIB_RUNTIME_SUPPORT_AGENTID_H

#include <array>
#include <cstdint>
#include <ostream>
#include <string>

namespace mgpu::rt {

inline constexpr int warpsPerWarpgroup = 4;
inline constexpr int64_t threadsPerWarp = 32;
inline constexpr int64_t threadsPerWarpgroup =
    warpsPerWarpgroup * threadsPerWarp;

inline constexpr int16_t noDevice = -1;

using GridPoint = std::array<int64_t, 3>;

struct AgentId {
  static constexpr int16_t allWarps = -1;
  static constexpr int8_t allLanes = -1;

  std::array<int32_t, 3> block = {};
  int16_t warpgroup = 0;
  int16_t warp = allWarps;
  /// Set only in a launch on several devices.
  int16_t device = noDevice;
  int8_t lane = allLanes;

  bool isWarpgroup() const { return warp == allWarps; }
  bool isLane() const { return lane != allLanes; }
  /// For a lane: its index in its block.
  int64_t getThread() const {
    return (warpgroup * threadsPerWarpgroup) + (warp * threadsPerWarp) + lane;
  }
  /// The agent is made of the warps in [firstWarp, endWarp) of its warpgroup.
  int firstWarp() const { return isWarpgroup() ? 0 : warp; }
  int endWarp() const { return isWarpgroup() ? warpsPerWarpgroup : warp + 1; }
  int numWarps() const { return endWarp() - firstWarp(); }

  bool sharesWarpWith(const AgentId &other) const {
    return block == other.block && warpgroup == other.warpgroup &&
           firstWarp() < other.endWarp() && other.firstWarp() < endWarp();
  }

  bool operator==(const AgentId &) const = default;
};

// These give fields of a message, which Fields.h explains.

/// It reads "block (0, 0, 0) warpgroup 1 warps 0-3".
std::ostream &operator<<(std::ostream &stream, const AgentId &agent);
/// It reads "device 1 block (0, 0, 0)".
std::string nameBlock(const AgentId &agent);
/// It reads "warpgroup 1" or "warpgroup 1 warp 0 lane 5".
std::string nameInBlock(const AgentId &agent);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_AGENTID_H
