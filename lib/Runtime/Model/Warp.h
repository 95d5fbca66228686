//===- Warp.h - A warp and its lanes ----------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_WARP_H
#define MGPU_LIB_RUNTIME_MODEL_WARP_H

#include "Model/Agent.h"
#include "Model/LoopNest.h"
#include "Model/Uniformity.h"

#include <list>

namespace mgpu::rt {

using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask{0};

/// Returns "lane 3" or "lanes 0-7, 16".
std::string describeLanes(LaneMask lanes);

/// One lane's registers for an instruction. Inputs are extended with zeros.
struct Operands {
  const uint64_t *in;
  uint64_t *out;
};

/// Equal for the ops that may meet: a site, or a negative number.
using MeetingKey = int64_t;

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

/// Thrown to end the running lane.
struct LaneExit {};

class Warp;

class Lane final : public Agent {
public:
  Lane(Warp &warp, AgentId id);

  /// Takes an agent that is a lane.
  static Lane &of(Agent &lane) { return static_cast<Lane &>(lane); }

  LaneMask getBit() const { return LaneMask{1} << id.lane; }

  void noteWork() override;
  Queues &getQueues() override;
  Queues *findQueues() override { return queues.get(); }
  std::span<FenceState> getFences() override;
  std::span<FenceState> findFences() override {
    return {fences.get(), fences ? 1U : 0U};
  }

  /// Says that all lanes which run this op together must give the same `value`.
  void promiseUniform(uint64_t value);

  struct LocalMemory {
    Site site;
    const char *name;
    int64_t bytes;
    /// Its bytes, and then whether each has been written.
    Pool::Lease storage;
    /// As in an `Allocation`.
    int64_t alignment = INT64_MAX;
  };

  Warp &warp;
  LoopNest loops;
  std::vector<LocalMemory> locals;
  /// The shared memory that a copy which starts in it may not leave.
  Span reach = {};
  /// How many lanes it is running an op for, besides itself.
  int companions = 0;
  /// The sites of its work since its whole warp last met.
  std::vector<Site> work;

private:
  /// Made when it needs them.
  std::unique_ptr<Queues> queues;
  std::unique_ptr<FenceState> fences;
};

/// Stops the run unless a lane is running.
Lane &getLane(Context &context);

/// In tile code it has a fiber. In thread code it has none: the lane that
/// completes a collective op runs that as the warp, while the others wait.
class Warp final : public Agent {
public:
  Warp(Warpgroup &warpgroup, AgentId id);

  /// Takes a warp or one of its lanes.
  static Warp &of(const Agent &agent);

  void noteCollective(uint64_t operands) override {
    collectives.emplace_back(site, operands);
  }

  /// Makes its lanes, which follow `start`.
  void addLanes(const Clock &start);
  /// Lets it act while `lane` does not.
  void runOn(const Lane &lane) { borrowFiber(lane); }
  /// Says that its last lane has exited.
  void finish();

  /// The collective ops that it has run since it last started.
  std::vector<std::pair<Site, uint64_t>> collectives;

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
