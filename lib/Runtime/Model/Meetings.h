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

using Exchange = std::function<void(Agent &, const Meeting &)>;

/// How the lanes that come to an op wait for each other, and what they then do.
struct Gathering {
  enum Kind : uint8_t {
    None,
    /// For the live lanes of a mask, which is the last of its `inputs`. The
    /// warp then runs it. That orders no memory accesses.
    Masked,
    /// The same, but it orders the lanes' accesses and runs nothing.
    WarpBarrier,
    /// For all lanes, after which the warp runs it. What the warp does follows
    /// all that its lanes have done, and precedes all that they do next.
    WholeWarp,
    /// The other lanes catch up as far as they can. The first of those that
    /// have the same first `inputs` runs it for them. That orders nothing.
    Convoy,
  };

  Kind kind = None;
  /// It may block, unless it is `Masked`.
  Exchange run = nullptr;
  int inputs = 0;
  /// If given, any op that has it will do, and not only this very one.
  std::optional<MeetingKey> key = {};
  Quorum quorum = Quorum::AllLanes;
  /// Whether a `WholeWarp` op can do without lanes that were never unfolded.
  bool needsNoLanes = false;
  /// If given, lanes gather only where this holds.
  std::function<bool(const Warp &)> applies = nullptr;
};

/// Adds a party to a meeting.
void join(Meeting &meeting, const Meeting::Party &party);

/// Brings lanes that have given one `mask` to an op that is no convoy. Returns
/// their meeting if it needs no more lanes.
std::optional<Meeting> arrive(Warp &warp, const Gathering &gathering,
                              const Meeting::Party &party, LaneMask mask);

/// Returns a meeting whose missing lanes have all exited.
std::optional<Meeting> takeAbandonedMeeting(Warp &warp);

/// Runs the op at `site` for lanes that have gathered.
void conclude(Warp &warp, Site site, const Gathering &gathering,
              const Meeting &meeting);

/// For a convoy: orders the execution of its lanes, but no accesses.
void closeRanks(Agent &leader, const Meeting &meeting);

/// Says that some lanes exit.
void leaveWarp(Warp &warp, LaneMask lanes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_MEETINGS_H
