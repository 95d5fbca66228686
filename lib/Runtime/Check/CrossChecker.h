//===- CrossChecker.h - Checks clusters that communicate --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H

#include "Check/AccessList.h"
#include "Check/Conflict.h"

#include <map>

namespace mgpu::rt {

/// Judges each access to global memory against those of the other clusters, as
/// it happens. A cluster's `MemoryChecker` judges it against that cluster's.
class CrossChecker {
public:
  /// Returns the parts of `bytes` that no cluster had written.
  Footprint access(const Timeline &timeline, const Components &components,
                   Access access, const Footprint &bytes, FindingLog &log);

  /// Starts a launch, whose clusters have numbers from `first` on.
  void startLaunch(ClusterNumber first, int devices, bool isStaggered);
  void noteStart(int device, ClusterNumber cluster);
  void noteExit(int device, ClusterNumber cluster, const Clock &allAgents);

  /// Reports accesses that the device with the memory has not waited for (GL8).
  void checkExit(FindingLog &log) const;

  /// Notes in `buffer` which of its bytes have been written.
  void markWritten(Buffer &buffer) const;

private:
  struct Cell {
    /// A plain write, and its replicas (LN3).
    AccessList write;
    /// The reads and atomics since, in a list for each op and device.
    std::vector<AccessList> others;
    /// As in a `ShadowCell`.
    std::shared_ptr<const Cell> displaced;

    bool isWritten() const;
    /// Returns an atomic read that is past and that saw `earlier`, or null.
    const Access *
    findWitness(const Access &earlier,
                const std::function<bool(const Access &)> &isPast) const;
    bool operator==(const Cell &) const = default;
  };
  struct Visit;

  struct DeviceState {
    std::vector<ClusterNumber> clusters;
    History atExit;
    /// The latest access by each op in each agent of the other devices.
    std::map<std::tuple<ClusterNumber, Component, Site>,
             std::pair<Access, Footprint>>
        visits;
  };
  bool wasObserved(const Access &write, const Footprint &bytes,
                   const History &by) const;
  void noteVisit(const Timeline &timeline, const Access &access,
                 const Footprint &bytes, FindingLog &log);

  std::map<int64_t, RegionMap<Cell>> shadows;
  std::vector<DeviceState> devices;
  ClusterNumber firstOfLaunch = 0;
  bool isStaggered = false;
  uint64_t accesses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H
