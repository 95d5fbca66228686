//===- BarrierTable.h - The lives of a block's mbarriers --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIERTABLE_H
#define MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIERTABLE_H

#include "Units/Barriers/MBarrier.h"

namespace mgpu::rt {

class BarrierTable : public UnitState {
public:
  explicit BarrierTable(Block &block) : block(block) {}

  /// Returns a live barrier of this table's block, or stops the run.
  MBarrier &use(Agent &agent, const Buffer &array, int64_t slot);

  /// Returns a live one that an init has made, or null.
  const MBarrier *find(const Buffer &array, int64_t slot) const;

  /// See `PhaseChecker::publishInit`.
  void publishInits(Agent &agent, bool isImplied, LaneMask skipping = 0);

  void init(Agent &agent, const Buffer &array, int64_t slot, int64_t arrivals);
  void inval(Agent &agent, const Buffer &array, int64_t slot);

  /// A warpgroup enters and leaves the scope of managed barriers.
  void allocateManaged(Agent &agent, const Buffer &array, uint32_t generation);
  void noteScopeEnd(Agent &agent, const Buffer &array,
                    uint32_t generation) override;

  /// Ends the scopes that only waited for warpgroups that have now exited.
  void noteExit(Agent &agent) override;
  void checkExit() override;

  /// Returns a number that no other barrier of the cluster has had.
  uint32_t takeSerial() { return (made++ * Cluster::maxBlocks) + block.rank; }

private:
  /// One run of an op that allocates managed barriers.
  struct Scope {
    Site site = noSite;
    std::map<int64_t, std::shared_ptr<MBarrier>> barriers = {};
    /// For each warpgroup that has left: its `Holder::allocations` by then.
    std::map<int, int64_t> leavers = {};
  };
  using Scopes = std::map<std::pair<int64_t, uint32_t>, Scope>;

  /// Mosaic GPU would give a warpgroup's next managed barrier the bytes and the
  /// parity of an old one (MB15).
  struct Holder {
    int64_t allocations = 0;
    Site lastAllocation = noSite;
    /// An old barrier of which it missed a phase, and how.
    std::shared_ptr<MBarrier> stale;
    Note missed;
  };

  std::string nameSlot(const Buffer &array, int64_t slot) const;
  void checkRaw(Agent &agent, const Buffer &array, int64_t slot) const;
  std::shared_ptr<MBarrier> &findRaw(Agent &agent, const Buffer &array,
                                     int64_t slot);
  void endIfDeserted(Scopes::iterator scope);
  void checkPhasesSeen(const Scope &scope,
                       const std::shared_ptr<MBarrier> &barrier);
  void reportMissed(Holder &holder);
  void checkAtRest(MBarrier &barrier, Site scope);

  Block &block;
  uint32_t made = 0;
  /// By address. Null after an inval.
  std::map<int64_t, std::shared_ptr<MBarrier>> raw;
  Scopes scopes;
  /// The latest generation of each managed array whose scope has ended.
  std::map<int64_t, uint32_t> ended;
  /// Managed barriers that ended with a phase that nobody had waited for.
  std::vector<std::shared_ptr<MBarrier>> unobserved;
  std::map<int, Holder> holders;
  /// Ended scopes, with the barriers that a late peer may yet signal.
  Scopes abandoned;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_BARRIERS_BARRIERTABLE_H
