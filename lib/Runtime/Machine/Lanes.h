//===- Lanes.h - The lanes of a warp, and where they meet -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_LANES_H
#define MGPU_LIB_RUNTIME_MACHINE_LANES_H

#include "Machine/Agent.h"
#include <list>

namespace mgpu::rt {

/// One lane's registers for an instruction. Inputs are extended with zeros.
struct Operands {
  const uint64_t *in;
  uint64_t *out;
};

using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask{0};

/// The lanes of one warp that have come to a collective op.
struct Meeting {
  bool has(int64_t lane) const { return arrived >> lane & 1; }
  /// Returns the input `index`, and reports lanes that disagree on it (LN1).
  uint64_t getUniform(Agent &agent, int index) const;

  template <typename Use>
  void forEach(const Use &use) const {
    for (int lane = 0; lane < threadsPerWarp; ++lane)
      if (has(lane))
        use(lane, operands[lane]);
  }

  /// Equal for the ops that may meet.
  int64_t key = 0;
  LaneMask wanted = 0, arrived = 0;
  std::array<Operands, threadsPerWarp> operands;
};

/// Whether an op is defined if some lanes of its warp have exited, or never
/// were.
enum class Quorum : uint8_t { AllLanes, LiveLanes };

/// Stops the run if host code is running.
Agent &getLane(Context &context);

/// Waits for the live lanes of `mask` to come to an op with this `name`. One of
/// them then calls `run` for all. That orders no memory.
using Exchange = std::function<void(Agent &, const Meeting &)>;
void exchange(Agent &lane, LaneMask mask, std::string_view name,
              Operands operands, const Exchange &run);

/// Like `exchange`, but orders the lanes' accesses.
void syncLanes(Agent &lane, LaneMask mask);

/// Waits for all lanes of the warp to come to this very op, and then calls `run`
/// with the warp as the agent. What the warp does follows all that its lanes
/// have done, and precedes all that they do next. `run` may block.
void runInWarp(Agent &lane, Operands operands, Quorum quorum,
               const Exchange &run);

/// Returns the lanes of the warp that have not exited.
LaneMask getLiveLanes(const Agent &lane);

/// Runs the kernel in each lane of a warpgroup, and returns when all have
/// exited.
void runLanes(Warpgroup &warpgroup);

/// What the lanes of one warp have in common.
struct WarpLanes {
  explicit WarpLanes(Agent &warp) : warp(warp) {}

  Agent &warp;
  std::deque<Agent> lanes;
  LaneMask live = 0;
  /// Those that still lack a lane.
  std::list<Meeting> meetings;
  /// Joins the clocks of the lanes that have exited.
  Clock exits;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_LANES_H
