//===- RegisterPool.h - A block's register budgets --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_CONTROL_REGISTERPOOL_H
#define MGPU_LIB_RUNTIME_UNITS_CONTROL_REGISTERPOOL_H

#include "Model/Cluster.h"

namespace mgpu::rt {

/// Runs a setmaxnreg.
void setRegisters(Agent &agent, bool increase, int64_t count);

/// A block's budgets (CAP4). Counts are per thread, and kept for each warp.
class RegisterPool : public UnitState {
public:
  explicit RegisterPool(const Block &block);

  void change(Agent &agent, bool increase, int64_t count);

  int64_t getBudget(const AgentId &agent) const {
    return warps[getIndex(agent)].budget;
  }

private:
  struct Warp {
    int64_t budget;
    /// False while the budget is only the most that a compiler could pick.
    bool isKnown;
  };

  static size_t getIndex(const AgentId &agent) {
    return (agent.warpgroup * warpsPerWarpgroup) + agent.firstWarp();
  }

  void noteTransfer(Agent &agent, int64_t taken);

  void checkGuess(Agent &agent, bool increase, int64_t count);

  /// Returns whether all four warps are known to have made the change before.
  bool followsFellows(Agent &agent);

  std::vector<Warp> warps;
  /// By warp: how many changes it has made by itself, and the last two.
  std::map<size_t, std::pair<int64_t, std::array<Stamp, 2>>> changes;
  /// In registers per lane of one warp.
  int64_t spare = 0;
  WaitList waiters;
  /// The largest count so far, and the least of an increase that lowers a
  /// guess.
  int64_t largest = 0;
  std::optional<std::pair<int64_t, Site>> leastIncrease;
  /// Each agent's first increase.
  std::vector<Event> increases;
  /// A decrease that follows some increase, and so may depend on who got what.
  Site lateDecrease = noSite;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_CONTROL_REGISTERPOOL_H
