//===- Warp.h - A warp and its lanes ----------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_WARP_H
#define MGPU_LIB_RUNTIME_MODEL_WARP_H

#include "Model/Agent.h"
#include "Model/Operands.h"
#include "Model/Uniformity.h"

#include <boost/container/small_vector.hpp>

namespace mgpu::rt {

/// Returns "lane 3" or "lanes 0-7, 16".
std::string describeLanes(LaneMask lanes);

/// Equal for the ops that may meet: a site, or a negative number.
using MeetingKey = int64_t;

/// The lanes of one warp that have come to a collective op.
struct Meeting {
  bool has(int64_t lane) const { return arrived >> lane & 1; }

  /// Takes a lane that it has.
  Operands getOperands(int lane) const {
    const Party *party = parties.data();
    while (!(party->lanes >> lane & 1))
      ++party;
    return party->operands.ofLane(lane);
  }

  /// Returns the input `index`, and reports lanes that disagree on it (LN1).
  uint64_t getUniform(Agent &agent, int index) const;

  template <typename Use>
  void forEach(const Use &use) const {
    for (LaneMask left = arrived; left != 0; left &= left - 1)
      use(getFirstLane(left), getOperands(getFirstLane(left)));
  }

  /// Lanes that have their operands in the same registers.
  struct Party {
    LaneMask lanes;
    Site site;
    Operands operands;
  };

  MeetingKey key = 0;
  /// The mask that its lanes gave, the lanes that it needs, and those it has.
  LaneMask mask = 0, wanted = 0, arrived = 0;
  boost::container::small_vector<Party, 1> parties = {};
};

class Warp;

class Lane final : public Agent {
public:
  Lane(Warp &warp, AgentId id);

  /// Takes an agent that is a lane.
  static Lane &of(Agent &lane) { return static_cast<Lane &>(lane); }

  LaneMask getBit() const { return getLaneBit(id.lane); }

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
  std::vector<LocalMemory> locals;
  /// The shared memory that a copy which starts in it may not leave.
  Span reach = {};
  /// How many lanes it is running an op for, besides itself.
  int companions = 0;

private:
  /// Made when it needs them.
  std::unique_ptr<Queues> queues;
  std::unique_ptr<FenceState> fences;
};

[[noreturn]] void haltOutsideLanes(Context &context);
/// Stops the run unless a lane is running.
Lane &getLane(Context &context);

/// In thread code it is the agent of the ops that all its lanes run as one.
///
/// Its lanes are *folded* into it at the start and after each such op: they
/// have its clock, and nothing of their own to tell. Whatever needs a lane as
/// an agent unfolds them. Those of many warps never are, and so cost nothing.
class Warp final : public Agent {
public:
  Warp(Warpgroup &warpgroup, AgentId id);

  /// Takes a warp or one of its lanes.
  static Warp &of(const Agent &agent);

  void noteCollective(uint64_t operands) override {
    collectives.emplace_back(site, operands);
  }

  /// Starts its lanes after `start`.
  void startLanes(const Clock &start);
  /// Says that its last lane has exited.
  void finish();

  /// Starts an op for some lanes. Each counts for one, as if it ran alone.
  void enterFor(LaneMask some, Site at) {
    site = at;
    entered = some;
    op = journal.ops += std::popcount(some);
    journal.steps += std::popcount(some);
    if (journal.steps > journal.nextLook) [[unlikely]]
      checkLimitsFor(some);
  }
  /// Returns one of those lanes, as the agent of its own part.
  Lane &enterLane(int index) {
    Lane &lane = getLane(index);
    lane.site = site;
    lane.op = op + 1 - std::popcount(entered >> index);
    return lane;
  }
  /// These say that the running op is work, and has an effect, in some lanes.
  void noteWorkOf(LaneMask some, Site at);
  void noteEffectOf(LaneMask some);

  AgentId getIdOf(int lane) const;
  int getIndexInBlock() const {
    return (id.warpgroup * warpsPerWarpgroup) + id.warp;
  }
  Lane &getLane(int lane) {
    if (isFolded)
      unfold();
    return *lanes[lane];
  }
  /// Returns none if they have never been unfolded.
  std::span<const std::unique_ptr<Lane>> getLanes() const { return lanes; }
  void makeLanes();
  void unfold();

  /// The collective ops that it has run since it last started.
  std::vector<std::pair<Site, uint64_t>> collectives;

  /// Runs its code.
  struct Engine {
    Engine() = default;
    Engine(const Engine &) = delete;
    Engine &operator=(const Engine &) = delete;
    virtual ~Engine() = default;
  };
  std::unique_ptr<Engine> engine;

  bool isFolded = true;
  LaneMask live = 0, exited = 0;
  /// The register of `Register::Iterations`.
  std::array<uint64_t, threadsPerWarp> iterations = {};
  /// The sites of its lanes' work since they all last met, and who did each.
  boost::container::small_vector<std::pair<Site, LaneMask>, 8> work;
  /// By the site of work that only lanes did which then missed a collective op:
  /// that op, and those lanes.
  std::map<Site, std::pair<Site, LaneMask>> detours;
  /// Those that still lack a lane.
  std::vector<Meeting> meetings;
  /// The lanes whose last arrival on the cluster barrier releases.
  LaneMask releasersToCluster = 0;
  /// Joins the clocks of the lanes that have exited.
  Clock exits;
  Uniformity uniformity;
  /// By a digest of their registers: the kinds of its latest wmma loads.
  std::set<std::pair<size_t, int64_t>> loadedFragments;

  /// Merges the entries of `work` that have one site.
  void sortWork();

private:
  void checkLimitsFor(LaneMask some);

  std::vector<std::unique_ptr<Lane>> lanes;
  LaneMask entered = 0;
  /// The tick of the last effect of a folded lane.
  std::optional<int64_t> foldedEffect;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_WARP_H
