//===- MGPU.td - The whole mgpu dialect --------------------*- tablegen -*-===//

#ifndef MGPU_DIALECT_MGPU_TD
#define MGPU_DIALECT_MGPU_TD

include "mgpu/Dialect/BarrierOps.td"
include "mgpu/Dialect/ClusterOps.td"
include "mgpu/Dialect/CopyOps.td"
include "mgpu/Dialect/DebugOps.td"
include "mgpu/Dialect/LaneOps.td"
include "mgpu/Dialect/LaunchOps.td"
include "mgpu/Dialect/MemoryOps.td"
include "mgpu/Dialect/MeshOps.td"
include "mgpu/Dialect/SignalOps.td"
include "mgpu/Dialect/Tcgen05Ops.td"
include "mgpu/Dialect/ValueOps.td"
include "mgpu/Dialect/WgmmaOps.td"

#endif // MGPU_DIALECT_MGPU_TD
