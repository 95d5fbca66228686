//===- Warp.h - The lanes of a warp, and where they meet --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_WARP_H
#define MGPU_LIB_RUNTIME_MODEL_WARP_H

#include "Model/Agent.h"
#include "Model/Uniformity.h"

#include <list>

namespace mgpu::rt {

using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask{0};

/// Equal for the ops that may meet: a site, or a negative number.
using MeetingKey = int64_t;

/// Returns the key of all ops with this `meaning`.
inline MeetingKey getMeetingKey(const std::string &meaning) {
  return static_cast<MeetingKey>(std::hash<std::string>()(meaning)) | INT64_MIN;
}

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

  MeetingKey key = 0;
  /// The mask that its lanes gave, the lanes that it needs, and those it has.
  LaneMask mask = 0, wanted = 0, arrived = 0;
  /// That of the loops of its first lane, and whether another's differs.
  uint64_t iteration = 0;
  bool isStaggered = false;
  std::array<Operands, threadsPerWarp> operands;
};

/// Whether an op is defined if some lanes of its warp have exited, or never
/// were.
enum class Quorum : uint8_t { AllLanes, LiveLanes };

/// Stops the run unless a lane is running.
Agent &getLane(Context &context);

/// Thrown to end the running lane.
struct LaneExit {};

/// Returns "lane 3" or "lanes 0-7, 16".
std::string describeLanes(LaneMask lanes);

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

/// Says that all lanes which run this op together must give the same `value`.
void promiseUniform(Agent &lane, uint64_t value);

/// Lets every other lane that is ready run first.
void takeTurns(Agent &lane);

/// Returns the lanes of the warp that have not exited.
LaneMask getLiveLanes(const Agent &lane);

/// Runs the kernel in each lane of a warpgroup, and returns when all have
/// exited.
void runLanes(Warpgroup &warpgroup);

class Lane : public Agent {
public:
  Lane(WarpLanes &warp, AgentId id);

  /// Says that the running op has an effect, or accesses memory.
  void noteWork();

  struct LocalMemory {
    Site site;
    const char *name;
    int64_t bytes;
    /// Its bytes, and then whether each has been written.
    Pool::Lease storage;
    /// As in a `Buffer`.
    int64_t alignment = INT64_MAX;
  };

  WarpLanes &fellows;
  std::vector<LocalMemory> locals;
  /// The shared memory that a copy which starts in it may not leave.
  Span reach = {};
  /// How many lanes it is running an op for, besides itself.
  int companions = 0;
  /// The sites of its work since its whole warp last met.
  std::vector<Site> work;
};

/// What the lanes of one warp have in common.
struct WarpLanes {
  explicit WarpLanes(Agent &warp) : warp(warp) {}

  Agent &warp;
  std::deque<Lane> lanes;
  LaneMask live = 0;
  /// The lanes that have exited, and those of them whose `work` is not empty.
  LaneMask exited = 0, exitedAfterWork = 0;
  /// By the site of work that only lanes did which then missed a collective op:
  /// that op, and those lanes.
  std::map<Site, std::pair<Site, LaneMask>> detours;
  /// Those that still lack a lane, and those that are kept for reuse.
  std::list<Meeting> meetings, spare;
  /// Those of `runTogether` that are still open.
  std::list<Meeting> convoys;
  /// The lanes that are in a meeting of any kind.
  LaneMask parked = 0;
  /// The lanes that an exit has woken to conclude their meetings.
  LaneMask leaders = 0;
  /// The lanes whose last arrival on the cluster barrier releases.
  LaneMask releasersToCluster = 0;
  /// Joins the clocks of the lanes that have exited.
  Clock exits;
  Uniformity uniformity;
  /// By a digest of their registers: the kinds of its latest wmma loads.
  std::set<std::pair<size_t, int64_t>> loadedFragments;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_WARP_H
