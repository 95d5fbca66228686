//===- Lanes.h - Sets of the lanes of one warp ------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_LANES_H
#define MGPU_LIB_RUNTIME_SUPPORT_LANES_H

#include "Support/AgentId.h"

#include <bit>

namespace mgpu::rt {

using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask{0};

constexpr LaneMask getLaneBit(int lane) { return LaneMask{1} << lane; }
constexpr int getFirstLane(LaneMask lanes) { return std::countr_zero(lanes); }

/// The loop over a whole warp stands apart, so that it can be vectorised.
template <typename Use>
[[gnu::always_inline]] inline void forEachLane(LaneMask lanes, const Use &use) {
  if (lanes == allLanes) {
    for (int lane = 0; lane < threadsPerWarp; ++lane)
      use(lane);
    return;
  }
  for (; lanes != 0; lanes &= lanes - 1)
    use(getFirstLane(lanes));
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_LANES_H
