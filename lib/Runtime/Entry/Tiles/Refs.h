//===- Refs.h - From the refs of tile code to barriers ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_TILES_REFS_H
#define MGPU_LIB_RUNTIME_ENTRY_TILES_REFS_H

#include "Units/Barriers/Signals.h"

namespace mgpu::rt {

inline BarrierSlot getBarrier(const Agent &agent, MgpuiRef barriers,
                              int64_t slot) {
  const ViewTable &views = agent.worker.views;
  return {&views.getBuffer(barriers), slot, views.getPeer(barriers)};
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_TILES_REFS_H
