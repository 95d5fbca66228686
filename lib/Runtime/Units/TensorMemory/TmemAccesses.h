//===- TmemAccesses.h - Views and accesses of tensor memory -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TMEMACCESSES_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TMEMACCESSES_H

#include "Units/Accesses/Movement.h"

namespace mgpu::rt {

inline constexpr int64_t lanesPerWarp = tmemLanes / warpsPerWarpgroup;

/// Where an address of tensor memory has its lane.
inline constexpr int tmemLaneShift = 16;

/// How a matrix lies in tensor memory.
struct TmemFormat {
  ElementType type;
  int64_t rows, columns;
  /// The room that an element takes.
  int64_t storageBits;
  MgpuiTmemLayout layout = MgpuiTmemRows;
};

/// Returns a matrix of tile code, or stops the run if it cannot start at
/// `address` (TC1).
View viewTmem(Agent &agent, const char *name, int64_t address,
              const TmemFormat &format);

/// Returns all lanes and columns. Instructions know no matrices, so all their
/// accesses count as ones to this, and never form a union (MEM2).
View viewCells(Agent &agent);

/// Returns the operand of an instruction, or stops the run if it cannot start
/// at `address` (TC1).
View viewTmemOperand(Agent &agent, const char *name, int64_t address,
                     const TmemFormat &format);

/// Reports a warp that loads or stores another's lanes (TC5).
void checkOwnLanes(Agent &warp, const View &view);

/// These start an access, which runs until `waitForTmem` with its effect (TC7).
void loadTmem(Agent &agent, const View &view, std::byte *tile);
void storeTmem(Agent &agent, const View &view, const std::byte *tile);
void waitForTmem(Agent &agent, Effect effect);

/// Says that the op numbered `load` has just run, or that its value is used. A
/// load whose value is used needs no wait (TC7).
void trackTmemLoad(Agent &agent, int64_t load, bool isUsed);

/// The first row of the second half of a matrix of split scales.
inline constexpr int64_t splitScalesHalf = 128;

/// Returns a view of tensor memory as it is or, if it is replicated, as each
/// quarter of the lanes holds it. Of split scales a quarter holds only one
/// half, and the other overhangs.
std::vector<View> getReplicas(const View &view);

/// Returns the lane of a view's first element.
inline int64_t getFirstLane(const View &view) {
  return view.addressOf(view.firstOffset()) / tmemLaneBytes;
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORMEMORY_TMEMACCESSES_H
