//===- Policy.h - What a cluster can ask of its launch ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_POLICY_H
#define MGPU_LIB_RUNTIME_MODEL_POLICY_H

#include "Check/CrossChecker.h"
#include "Check/LaunchScreen.h"
#include "Explorer/Chooser.h"
#include "Memory/View.h"
#include "Scheduler/Scheduler.h"
#include "System/Fabric.h"

namespace mgpu::rt {

class Agent;

/// When an op can run, and what to say if it never can.
struct Condition {
  std::function<bool()> holds = [] { return true; };
  std::function<std::string()> describe = nullptr;
};

/// How the agents of each cluster take turns.
struct TurnOrder {
  /// Returns the numbers that perturb the turns, if any do.
  std::optional<Random> getRandom(uint32_t stream) const {
    return seed == 0 ? std::nullopt : std::optional(Random(seed, stream));
  }

  uint32_t seed = 0;
  /// Whether agents that start together take their turns from the last.
  bool isReversed = false;
};

/// A way to run a launch. Ops say what they do, and never ask which way it is.
/// The defaults are those of clusters that cannot see each other.
class Policy {
public:
  Policy(const WriteSet &writable, TurnOrder order, LaunchScreen *screen)
      : writable(writable), order(order), screen(screen) {}
  Policy(const Policy &) = delete;
  Policy &operator=(const Policy &) = delete;
  virtual ~Policy() = default;

  /// Whether other clusters take turns on the same host thread.
  virtual bool hasNeighbours() const { return false; }
  /// Whether an earlier cluster has stopped the run.
  virtual bool isCancelled() const { return false; }

  /// Cancels a cluster that has not started, and returns its index.
  virtual std::optional<int64_t> steal(Agent &agent) = 0;

  // Global memory.

  virtual CrossChecker *findCrossChecker() { return nullptr; }
  /// Returns null if no atomic can read `global`.
  virtual FlagTable *findFlags(const Buffer & /*global*/) { return nullptr; }
  /// Returns null if each cluster must keep its own.
  virtual MapReleases *findMapReleases() { return nullptr; }
  /// All clusters with lower numbers have exited.
  virtual ClusterNumber getOldestCluster() const { return 0; }

  /// Takes a reduction to carry out later, or else returns false.
  virtual bool deferReduction(const View & /*target*/, MgpuiReduction,
                              const std::byte * /*tile*/, bool /*flushes*/) {
    return false;
  }
  /// Carries those out, if any of them is of `global`.
  virtual void finishReductions(const Buffer & /*global*/) {}

  /// Lets the loops of other clusters that poll `global` go on.
  virtual void noteChange(const Buffer & /*global*/) {}
  /// Takes an access to any memory.
  virtual void noteAccess(Agent &, const Buffer &, Effect, bool /*isStrong*/) {}
  /// Says that a wait has passed on a flag that these clusters have written.
  virtual void noteWait(Agent &, const std::set<ClusterNumber> &) {}

  // Dependent launches (HB5).

  /// Says that a block may ask for tensor memory after it has let one start.
  virtual void noteLateAllocation() {}
  virtual void awaitLaunchBefore(Agent &) {}

  // Ops whose outcome clocks may not fix.

  /// Blocks until `condition` holds and nothing else can run. A wait that
  /// passes late has the most signals to mistake for the one it means (GL4).
  virtual void awaitCondition(Agent &agent, Step step,
                              const Condition &condition);
  /// Does the same if the order of such ops is being explored.
  virtual void offerStep(Agent &, const std::function<Step()> &,
                         const Condition &) {}
  virtual void noteContended(const FlagName &) {}

  /// For a test of an mbarrier: returns whether to give the unusual outcome.
  virtual bool variesTest(Agent &) { return false; }
  /// Blocks until the agent is woken, or else no other can go on. Returns false
  /// if it does not try that.
  virtual bool outwaitOthers(Agent &) { return false; }
  /// Lets the others go on, if nothing else would.
  virtual void noteFailedTest(Agent &agent);
  /// Says that the op at a site has an outcome which no interleaving gives.
  virtual void noteWeakStep(Site) {}
  /// Says that a loop is back where it was before the answer with this number.
  virtual void noteIdleAnswer(int64_t /*answer*/) {}

  const WriteSet &writable;
  const TurnOrder order;
  /// Null if the shadow judges every access.
  LaunchScreen *const screen;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_POLICY_H
