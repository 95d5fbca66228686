//===- MemoryChecker.h - Checks one cluster's accesses ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H

#include "Check/CrossChecker.h"
#include "Check/Sweep.h"
#include "Memory/Allocation.h"

#include <map>

namespace mgpu::rt {

using ClusterCell = ShadowCell<FewAccesses>;
using Shadow = RegionMap<ClusterCell>;

/// The shadows of global buffers, by buffer number.
using GlobalShadows = std::map<int64_t, Shadow>;

/// The shared allocations that a warpgroup can reach, with their generations.
using LiveAllocations = std::vector<std::pair<const Buffer *, uint32_t>>;

void reportUnwritten(FindingLog &log, Site site, const std::string &reader,
                     const Buffer &buffer, const Footprint &bytes);

/// Finds races, missing proxy fences and reads of the wrong contents.
class MemoryChecker {
public:
  /// `others` is null unless the launch's clusters communicate.
  MemoryChecker(Components &components, Verdicts verdicts,
                const WriteSet &writable, CrossChecker *others, Budget &budget)
      : components(components), log(verdicts.findings),
        choices(verdicts.choices), writable(writable), others(others),
        ledger(budget) {}

  bool seesOtherClusters() const { return others != nullptr; }

  /// Checks and records an access that `timeline` issues now. Returns the bytes
  /// that it reads although its allocation has never written them.
  Footprint access(const Timeline &timeline, Access access,
                   const Footprint &bytes, const LiveAllocations &live);

  /// Who makes the accesses of a step.
  struct Makers {
    const Timeline &warp;
    /// None if the warp itself does.
    LaneMask lanes = 0;
    /// Returns whether one of them stores bytes that are there already.
    const std::function<bool()> *leavesAnyUnchanged = nullptr;
  };
  /// Takes a step into a bundle, unless some lane could get a finding or be a
  /// replica. `whole` is the record that the step would have alone.
  bool sweep(const Access &whole, const Bundle::Step &step, Makers makers);
  /// Makes the next step start a new bundle.
  void endSweep() {
    if (openSweep.isOpen())
      enterSweep();
  }

  /// Checks a write to tensor memory, but does not record it.
  void probe(const Timeline &timeline, const Access &access,
             const Footprint &bytes);

  /// Reports a block's work on its own memory that none of its agents has
  /// waited for (CL4). `allAgents` joins their final clocks.
  void checkExit(int rank, const Clock &allAgents);

  GlobalShadows takeGlobalShadows() { return std::move(global); }

private:
  Shadow &getShadow(const Access &access);
  /// Returns whether the makers may take all of a cell, or else if `step` is
  /// given, their bytes of that.
  bool admits(const Access &whole, const ClusterCell &cell, Makers makers,
              const Bundle::Step *step);
  /// Returns whether they may take all of a step's bytes, and marks that.
  bool clear(const Access &whole, const Bundle::Step &step,
             const StepBytes &bytes, Makers makers);
  void enterSweep();

  Components &components;
  FindingLog &log;
  OpenChoices &choices;
  const WriteSet &writable;
  CrossChecker *others;
  std::map<int, Shadow> shared, tensor;
  GlobalShadows global;
  Sweep openSweep;
  /// For reads and for writes: the last cell that it was cleared for.
  std::array<const ClusterCell *, 2> clearedCells = {};
  ShadowLedger ledger;
  uint64_t accesses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
