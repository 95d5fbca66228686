//===- Copies.h - TMA, bulk copies and cp.async -----------------*- C++ -*-===//
//
// What the ops of a warpgroup have in common with the instructions of a lane.
// The caller has checked the limits of CopyLimits.h.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_UNITS_COPIES_COPIES_H
#define MGPU_LIB_RUNTIME_UNITS_COPIES_COPIES_H

#include "Units/Barriers/Signals.h"

namespace mgpu::rt {

/// Copies `box` to `target` in each block that `signal` names. The barriers
/// also get the bytes of `dropped` more elements.
void copyIn(Agent &agent, const View &box, const View &target, Engine engine,
            std::optional<uint64_t> fill, const Signal &signal,
            int64_t dropped = 0);

/// Like `copyIn`, for a layout that no view can express. `arrange` turns a tile
/// of `box` into one of `target`.
using Arrange = std::function<void(const std::byte *from, std::byte *to)>;
void copyInArranged(Agent &agent, const View &box, const View &target,
                    uint64_t fill, const Signal &signal,
                    const Arrange &arrange);

/// `source` and `box` have equally many elements.
void copyOut(Agent &agent, const View &source, const View &box, Engine engine,
             MgpuiReduction reduction, MgpuiScope scope = MgpuiScopeDevice);

/// The two halves of `copyOut`. Each read must be followed by one write.
Pool::Lease readForStore(Agent &agent, const View &source, Engine engine,
                         const std::byte *mask = nullptr);
void writeForStore(Agent &agent, const View &box, Engine engine,
                   MgpuiReduction reduction, const std::byte *tile,
                   const std::byte *mask = nullptr,
                   MgpuiScope scope = MgpuiScopeDevice);

/// A tensor store of the part of `shared` for which `box` does not overhang.
void storeInside(Agent &agent, const View &shared, const View &box,
                 MgpuiReduction reduction);

/// A bulk copy from the block's own shared memory, which checks its limits.
void copyToPeer(Agent &agent, View source, View target, const Signal &signal,
                MgpuiReduction reduction = MgpuiReduceNone);

void storeAsync(Agent &agent, const View &target, const std::byte *tile,
                const Signal &signal, MgpuiReduction reduction);

/// A wait leaves at most `pending` groups in flight.
void commitBulkCopies(Agent &agent);
void waitForBulkCopies(Agent &agent, int64_t pending, bool readOnly);
void commitChunks(Agent &agent);
void waitForChunks(Agent &agent, int64_t pending);

/// Starts a cp.async. `fill` is as for `readTile`.
void copyChunks(Agent &agent, const View &box, const View &shared,
                std::optional<uint64_t> fill);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_COPIES_COPIES_H
