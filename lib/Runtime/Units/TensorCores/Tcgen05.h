//===- Tcgen05.h - Blackwell's tensor core ----------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05_H

#include "Units/Barriers/Signals.h"
#include "Units/TensorCores/Tcgen05Limits.h"

namespace mgpu::rt {

/// Checks an MMA and starts it. Its views are of the agent's own block.
void issueTcgen05Mma(Agent &agent, const Tcgen05Mma &mma);

/// Turns a tile of a copy's source into one of its target.
using Arrangement = std::function<Pool::Lease(const std::byte *source)>;

/// Starts a copy to tensor memory. Without `arrange`, the views have one shape.
void issueTcgen05Copy(Agent &agent, const View &source, const View &target,
                      bool paired, const Arrangement &arrange);

/// Arrives once the agent's MMAs and copies are done (TC6).
void commitTcgen05(Agent &agent, const Signal &signal);

void fenceTcgen05(Agent &agent, bool isAfterSync);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05_H
