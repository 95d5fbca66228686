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

/// One lane, or a *cohort*: lanes in a row that have done the same so far, and
/// so need only one agent. It has the id of the first. Most ops take one lane,
/// and split it off. Running an op for a cohort gives its lanes no order.
class Lane final : public Agent {
public:
  Lane(Warp &warp, AgentId id);

  /// Takes an agent that is a lane.
  static Lane &of(Agent &lane) { return static_cast<Lane &>(lane); }

  LaneMask getLanes() const { return peekTimeline().getLanes(); }
  int countLanes() const { return static_cast<int>(peekTimeline().getWidth()); }

  /// Gives its lanes from that of `rest` on to that agent.
  void splitOff(Lane &rest);
  /// Takes in the lanes of the next cohort, if nothing tells them apart.
  bool takeIn(Lane &next);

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
    /// For each lane from `firstLane` on: its bytes, and then whether each has
    /// been written.
    std::shared_ptr<Pool::Lease> storage;
    int firstLane;
    /// As in an `Allocation`.
    int64_t alignment = INT64_MAX;

    bool operator==(const LocalMemory &) const = default;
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
    placed = 0;
    skipsValues = false;
    op = journal.ops += std::popcount(some);
    journal.steps += std::popcount(some);
    if (journal.steps > journal.nextLook) [[unlikely]]
      checkLimitsFor(some);
  }
  /// Makes some of those lanes the agent of their own part.
  Lane &enterCohort(Lane &cohort) const {
    cohort.site = site;
    cohort.op = op + 1 - std::popcount(entered >> cohort.id.lane);
    cohort.notesPlaces = (placed & cohort.getLanes()) == 0;
    cohort.skipsValues = skipsValues;
    return cohort;
  }
  Lane &enterLane(int index) { return enterCohort(getLane(index)); }
  /// These say that the running op is work, and has an effect, in some lanes.
  void noteWorkOf(LaneMask some, Site at);
  void noteEffectOf(LaneMask some);

  AgentId getIdOf(int lane) const;
  int getIndexInBlock() const {
    return (id.warpgroup * warpsPerWarpgroup) + id.warp;
  }

  /// Whether its lanes have ever been agents.
  bool hasLanes() const { return cohorts != 0; }
  void makeLanes();
  void unfold();
  /// Unfolds its lanes, and leaves no cohort partly in `some`.
  void single(LaneMask some) {
    if (isFolded)
      unfold();
    splitAround(some);
  }
  /// Does the latter alone, if it has lanes.
  void splitAround(LaneMask some) {
    if (LaneMask edges = (some ^ some << 1) & started & ~cohorts;
        edges != 0 && hasLanes())
      splitAt(edges);
  }
  /// Returns a lane as an agent of its own.
  Lane &getLane(int lane) {
    single(getLaneBit(lane));
    return *lanes[lane];
  }
  /// These split none. The second takes those that have any of `some`.
  Lane &getCohort(int lane) const { return *lanes[getFirstInCohort(lane)]; }
  template <typename Use>
  void forEachCohort(LaneMask some, const Use &use) const {
    for (some &= hasLanes() ? started : 0; some != 0;) {
      Lane &cohort = getCohort(getFirstLane(some));
      some &= ~cohort.getLanes();
      use(cohort);
    }
  }
  /// Joins the cohorts that a barrier has made alike again.
  void regroup();

  /// The collective ops that it has run since it last started.
  std::vector<std::pair<Site, uint64_t>> collectives;

  /// Runs its code.
  struct Engine : Recycled {
    Engine() = default;
    Engine(const Engine &) = delete;
    Engine &operator=(const Engine &) = delete;
    virtual ~Engine() = default;
  };
  std::unique_ptr<Engine> engine;

  bool isFolded = true;
  LaneMask live = 0, exited = 0;
  /// The lanes of the running op whose addresses are in the path.
  LaneMask placed = 0;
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

  int getFirstInCohort(int lane) const {
    return std::bit_width(cohorts & ((LaneMask{2} << lane) - 1)) - 1;
  }
  void splitAt(LaneMask edges);

  /// Only the first of each cohort is in use.
  std::vector<std::unique_ptr<Lane>> lanes;
  LaneMask started = 0, cohorts = 0, entered = 0;
  /// The tick of the last effect of a folded lane.
  std::optional<int64_t> foldedEffect;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_WARP_H
