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
/// One that `refills` is pipelined after a shift (TC9).
void issueTcgen05Copy(Agent &agent, const View &source, const View &target,
                      bool paired, const Arrangement &arrange,
                      bool refills = false);

/// The bytes of each lane that a shift moves.
inline constexpr int64_t shiftedBytes = 32;

/// Starts to move 32 bytes from `column` on to the lane before, within each
/// quarter of the lanes. The last lane of a quarter keeps its bytes.
void issueTcgen05Shift(Agent &agent, int64_t column, bool paired);

/// Arrives once the agent's MMAs, copies and shifts are done (TC6).
void commitTcgen05(Agent &agent, const Signal &signal);

void fenceTcgen05(Agent &agent, bool isAfterSync);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_TCGEN05_H
