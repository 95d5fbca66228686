//===- Bundles.h - One record for the accesses of many lanes ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H

#include "Model/Cluster.h"

namespace mgpu::rt {

/// Enters plain accesses to the block's shared memory in the shadow, with one
/// record for each row of lanes whose bytes adjoin. `unchanged` says that some
/// lane stores what is there already. Returns false, with nothing
/// entered, if they must be judged one by one.
bool enterBundles(Warp &warp, const LaneAccesses &accesses, bool unchanged);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_BUNDLES_H
