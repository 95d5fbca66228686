//===- Wgmma.h - Hopper's tensor core ---------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMA_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMA_H

#include "Model/Agent.h"
#include "Units/Accesses/Movement.h"

namespace mgpu::rt {

/// Queues a wgmma of a warpgroup or a warp. The event has the stamp of its
/// completion.
Event issueWgmma(Agent &agent);

/// For a warp that goes on to read its own rows of `a` (WG4).
void noteOtherRows(Agent &warp, const View &a, Mover reader);

/// Checks and runs a wgmma whose accumulator has a buffer.
void runWgmma(Agent &agent, const View &a, const View &b, const View &acc,
              bool accumulates, bool saturates);

void fenceWgmma(Agent &agent);
void commitWgmmas(Agent &agent);
void waitForWgmmas(Agent &agent, int64_t pending);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_WGMMA_H
