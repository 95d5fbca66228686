//===- Fences.h - Memory and proxy fences -----------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ATOMICS_FENCES_H
#define MGPU_LIB_RUNTIME_UNITS_ATOMICS_FENCES_H

#include "Model/Agent.h"

namespace mgpu::rt {

void fenceMemory(Agent &agent, Semantics semantics);
/// `spaces` combines MgpuiFenceFlag values.
void fenceAsyncProxy(Agent &agent, int64_t spaces);
/// Returns whether a cohort can run that fence and get no order from it.
bool canFenceAsOne(Agent &cohort);
void fenceAliases(Agent &agent);

/// The two halves of a memory fence with `.sync_restrict`. The first covers the
/// block's own shared memory, and the second the cluster's (MB8).
void releaseShared(Agent &agent);
void acquireShared(Agent &agent);

/// The same for a one-way proxy fence, which takes both (PX4).
void releaseToAsyncProxy(Agent &agent);
void acquireForAsyncProxy(Agent &agent);

/// The same for the fence between a write of a tensor map and a copy that reads
/// it (PX10).

void releaseTensorMaps(Agent &agent, MgpuiScope scope,
                       std::optional<uint64_t> map = {});
void acquireTensorMap(Agent &agent, uint64_t address, MgpuiScope scope);
/// Must precede the access by which a copy reads the map at `address`.
/// Returns whether its block has acquired the map.
bool prepareMapRead(Agent &agent, uint64_t address);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ATOMICS_FENCES_H
