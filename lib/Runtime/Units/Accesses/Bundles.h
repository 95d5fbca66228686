//===- Bundles.h - One record for the accesses of many lanes ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H

#include "Model/Cluster.h"

namespace mgpu::rt {

// These take plain accesses to the warp's own shared memory. They return false,
// with nothing entered, unless none of those could give a finding.

/// For the accesses of lanes. `leavesAnyUnchanged` says whether a lane stores
/// bytes that are there already.
bool bundleLanes(Warp &warp, const LaneAccesses &accesses,
                 const std::function<bool()> &leavesAnyUnchanged);

/// For an op that the warp runs as one, with a row from each lane.
bool bundleRows(Warp &warp, const LaneAccesses &accesses);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H
