//===- MemoryChecker.h - Checks one cluster's accesses ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H

#include "Check/CrossChecker.h"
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

  /// Returns whether no lane of a bundle would get a finding, or be a replica
  /// if some have `unchanged` bytes. Only then may it be entered.
  bool admits(const Access &bundle, bool unchanged);
  void enter(Access bundle);

  /// Checks a write to tensor memory, but does not record it.
  void probe(const Timeline &timeline, Access access, const Footprint &bytes);

  /// Reports a block's work on its own memory that none of its agents has
  /// waited for (CL4). `allAgents` joins their final clocks.
  void checkExit(int rank, const Clock &allAgents);

  GlobalShadows takeGlobalShadows() { return std::move(global); }

private:
  Shadow &getShadow(const Access &access);

  Components &components;
  FindingLog &log;
  OpenChoices &choices;
  const WriteSet &writable;
  CrossChecker *others;
  std::map<int, Shadow> shared, tensor;
  GlobalShadows global;
  ShadowLedger ledger;
  uint64_t accesses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
