//===- Fabric.h - What communicating clusters share -------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_FABRIC_H
#define MGPU_LIB_RUNTIME_LAUNCH_FABRIC_H

#include "Check/CrossChecker.h"
#include "Check/FlagChecker.h"
#include "Units/Atomics/Fences.h"

namespace mgpu::rt {

/// It lasts for one launch, or for a chain of launches that overlap (HB5).
struct Fabric {
  CrossChecker checker;
  /// By buffer number.
  std::map<int64_t, FlagTable> flags;
  /// The buffers that have a shadow.
  std::vector<Buffer *> shadowed;
  ClusterNumber nextCluster = 0;
  /// The number below which all clusters have finished by the time that the
  /// latest launch lets the next one start.
  ClusterNumber completedAtTrigger = 0;
  /// Whether this launch has waited for the one before, and whether that one
  /// was dependent and did not.
  bool hasWaited = false, hasGap = false;
  /// Whether this launch, and the one before, may ask for tensor memory when
  /// its dependent has started.
  bool allocatesLate = false, followsLateAllocation = false;
  MapReleases mapReleases;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_FABRIC_H
