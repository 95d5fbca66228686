//===- TensorMapBoxes.h - Moves the boxes of a tensor map -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAPBOXES_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAPBOXES_H

#include "Entry/Instructions/TensorMap.h"
#include "Units/Barriers/Signals.h"

namespace mgpu::rt {

/// A box of a tensor: `counts` elements from `starts` on, at the map's steps.
/// Its rows lie in shared memory one after another, from `firstRow` on.
struct MapBox {
  Indices starts, counts;
  int64_t firstRow = 0;
};

/// Returns the `rows` that one copy takes in shared memory, as one dimension.
/// Stops the run unless they are aligned and in bounds (TMA4, TMA7).
View getSharedRows(Agent &agent, const TensorMap &map, const Pointer &start,
                   int64_t rows);

/// `rows` is what `getSharedRows` has returned.
void loadBox(Agent &agent, const TensorMap &map, const MapBox &box,
             const View &rows, const Signal &signal);
void storeBox(Agent &agent, const TensorMap &map, const MapBox &box,
              const View &rows, MgpuiReduction reduction);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TENSORMAPBOXES_H
