//===- Meetings.h - Where the lanes of a warp come together -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_MEETINGS_H
#define MGPU_LIB_RUNTIME_MODEL_MEETINGS_H

#include "Model/Warp.h"

namespace mgpu::rt {

/// Returns the key of all ops with this `meaning`.
inline MeetingKey getMeetingKey(const std::string &meaning) {
  return static_cast<MeetingKey>(std::hash<std::string>()(meaning)) | INT64_MIN;
}

/// Whether an op is defined if some lanes of its warp have exited, or never
/// were.
enum class Quorum : uint8_t { AllLanes, LiveLanes };

/// Waits for the live lanes of `mask` to come to an op with this `key`. One of
/// them then calls `run` for all. That orders no memory accesses.
using Exchange = std::function<void(Agent &, const Meeting &)>;
void exchange(Agent &lane, LaneMask mask, MeetingKey key, Operands operands,
              const Exchange &run);

/// Like `exchange`, but orders the lanes' accesses.
void syncLanes(Agent &lane, LaneMask mask);

/// Lets the other lanes of the warp catch up as far as they can. Those that
/// come to this op with the same first `inputs` then run it as one: the first
/// calls `run` for all, which may block. That orders nothing.
void runTogether(Agent &lane, Operands operands, size_t inputs,
                 const Exchange &run);

/// For such a `run`: orders the execution of its lanes, but no accesses.
void closeRanks(Agent &leader, const Meeting &meeting);

/// Waits for all lanes of the warp to come to this very op, and then calls
/// `run` with the warp as the agent. What the warp does follows all that its
/// lanes have done, and precedes all that they do next. `run` may block. With a
/// `key`, any op that has it will do.
void runInWarp(Agent &lane, Operands operands, Quorum quorum,
               const Exchange &run, std::optional<MeetingKey> key = {});

/// For a warp that runs several ops in one meeting: starts the next.
void startNextOp(Agent &warp, Site site);

/// Stops the run if the op needs lanes that the meeting lacks (LN1).
void checkQuorum(Agent &warp, const Meeting &meeting, Quorum quorum);

/// Says that `lane` exits. Returns whether it was the last of its warp.
bool leaveWarp(Lane &lane);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_MEETINGS_H
