//===- MemoryChecker.h - Checks one cluster's accesses ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H

#include "Check/Conflict.h"
#include "Check/CrossChecker.h"

#include <map>

namespace mgpu::rt {

/// What a new access to some bytes must come after.
struct ShadowCell {
  Access write;
  /// The reads and atomics since, less those that a later one vouches for.
  /// Also the replicas of `write`: stores of the same bytes, by the same
  /// instruction in other lanes of its warpgroup (LN3).
  std::vector<Access> others;
  /// If a lane made `write`: what that had to come after, as a replica must.
  std::shared_ptr<const ShadowCell> displaced = {};

  template <typename Use>
  void forEach(const Use &use) const {
    if (write)
      use(write);
    for (const Access &other : others)
      use(other);
  }

  bool operator==(const ShadowCell &) const = default;
};

using Shadow = RegionMap<ShadowCell>;

/// The shadows of global buffers, by buffer number.
using GlobalShadows = std::map<int64_t, Shadow>;

/// The shared allocations that a warpgroup can reach, with their generations.
using LiveAllocations = std::vector<std::pair<const Buffer *, uint32_t>>;

/// Returns the parts of `bytes` that were unwritten when the launch began.
Footprint findUnwritten(const Buffer &global, const Footprint &bytes);

void reportUnwritten(FindingLog &log, Site site, const std::string &reader,
                     const Buffer &buffer, const Footprint &bytes);

/// Finds races, missing proxy fences and reads of the wrong contents.
class MemoryChecker {
public:
  /// `others` is null unless the launch's clusters communicate.
  MemoryChecker(Components &components, FindingLog &log, CrossChecker *others)
      : components(components), log(log), others(others) {}

  /// Checks and records an access that `timeline` issues now. Returns the bytes
  /// that it reads although its allocation has never written them.
  Footprint access(const Timeline &timeline, Access access,
                   const Footprint &bytes, const LiveAllocations &live);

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
  CrossChecker *others;
  std::map<int, Shadow> shared, tensor;
  GlobalShadows global;
  uint64_t accesses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_MEMORYCHECKER_H
