//===- Fabric.h - What work that overlaps has in common ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_FABRIC_H
#define MGPU_LIB_RUNTIME_SYSTEM_FABRIC_H

#include "Check/CrossShadow.h"
#include "Check/FlagChecker.h"
#include "Check/OneWayFences.h"
#include "Memory/Allocation.h"

namespace mgpu::rt {

/// The first half of the fence between a write of a tensor map and a copy that
/// reads it (PX10).
struct MapRelease {
  Place place;
  MgpuiScope scope;
  History past;
  /// The only map that it releases, if it is not a fence for all.
  std::optional<uint64_t> map;
};
using MapReleases = OneWayFences<MapRelease>;

/// A launch that has started and not ended.
class Tenant {
public:
  virtual ~Tenant() = default;

  /// Lets the loops that poll `allocation` go on.
  virtual void wake(const Buffer &allocation) = 0;
  /// All its clusters with lower numbers have exited.
  virtual ClusterNumber getOldestResident() const = 0;
};

/// It lasts for one launch whose clusters communicate, for a chain of dependent
/// launches (HB5), or for as long as streams have work that host code has not
/// waited for.
struct Fabric {
  Fabric(WriteSet writable, Budget &budget)
      : writable(writable), shadow(budget) {}

  void noteChange(const Buffer &allocation) const {
    for (Tenant *tenant : tenants)
      tenant->wake(allocation);
  }

  WriteSet writable;
  CrossShadow shadow;
  /// By buffer number.
  std::map<int64_t, FlagTable> flags;
  MapReleases mapReleases;
  /// The oldest first.
  std::vector<Tenant *> tenants;

  /// What the latest launch leaves to one that depends on it.
  struct Legacy {
    /// The number below which all clusters have finished by the time that it
    /// lets the next one start.
    ClusterNumber completedAtTrigger = 0;
    /// Whether it was dependent, and never waited for the one before.
    bool hasGap = false;
    /// Whether it may ask for tensor memory when its dependent has started.
    bool allocatesLate = false;
  } legacy;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_FABRIC_H
