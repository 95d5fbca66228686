//===- CrossChecker.h - Checks clusters that communicate --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H

#include "Check/CrossShadow.h"

#include <map>

namespace mgpu::rt {

/// For one launch whose clusters communicate: judges each access to global
/// memory against all but those of its own cluster, and against the lives of
/// the devices.
class CrossChecker {
public:
  CrossChecker(CrossShadow &shadow, LaunchSpan launch, int devices,
               bool isStaggered)
      : launch(launch), shadow(shadow), devices(devices),
        isStaggered(isStaggered) {}

  void access(const Timeline &timeline, const Components &components,
              Access access, const Footprint &bytes, bool isWritable,
              Verdicts verdicts);

  void noteStart(int device, ClusterNumber cluster);
  void noteExit(int device, ClusterNumber cluster, const Clock &allAgents);

  /// Reports accesses that the device with the memory has not waited for (GL8).
  void checkExit(FindingLog &log) const;

  /// Returns what the clusters of a launch on a stream knew when they exited.
  History getExits() const;

  const LaunchSpan launch;

private:
  struct DeviceState {
    std::vector<ClusterNumber> clusters;
    History atExit;
    /// The latest access by each op in each agent of the other devices.
    std::map<std::tuple<ClusterNumber, Component, Site>,
             std::pair<Access, Footprint>>
        visits;
  };
  void noteVisit(const Timeline &timeline, const Access &access,
                 const Footprint &bytes, FindingLog &log);

  CrossShadow &shadow;
  std::vector<DeviceState> devices;
  bool isStaggered;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CROSSCHECKER_H
