//===- WarpAccesses.h - The accesses of many lanes at once ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_WARPACCESSES_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_WARPACCESSES_H

#include "Units/Accesses/Addresses.h"

namespace mgpu::rt {

/// A load, a store or a relaxed update, as each lane makes it.
struct WarpAccess {
  StateSpace space;
  /// A power of two.
  int bytes;
  Effect effect;
  Engine engine = Engine::Plain;
  /// For an update, as in a `Treatment`.
  uint16_t family = 0;
  MgpuiScope scope = MgpuiScopeNone;
  /// A lane that goes alone makes this many accesses of it, in a row.
  int parts = 1;
  /// For one such part: where it starts.
  std::optional<int> offset = {};
};

/// Lanes whose accesses need no more checking.
struct ClearedLanes {
  std::byte *at(int lane) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte *>(memory + addresses[lane]);
  }

  LaneMask lanes;
  /// Their bytes lie at the sum of these, on the host.
  uintptr_t memory;
  const int64_t *addresses;
  /// As in `LaneAccesses`.
  bool isDense = false;
  bool isGlobal = false;
};

using MoveLanes = std::function<void(const ClearedLanes &)>;

/// Calls `move` for the lanes that give no finding and need not be judged one
/// by one. Returns the others, whose accesses have not been made. `addresses`
/// is the first of the inputs.
LaneMask accessAtOnce(Warp &warp, LaneMask lanes, Inputs addresses,
                      const WarpAccess &access, const MoveLanes &move);

/// The same for an op of the whole warp that takes a row from each of `lanes`.
/// It makes either all of these accesses, or none.
bool accessRows(Warp &warp, LaneMask lanes, Inputs addresses,
                const WarpAccess &access, const MoveLanes &move);

/// Returns some lanes whose accesses would be aligned, and inside a buffer of
/// the warp's own shared memory.
LaneMask findInSharedMemory(Warp &warp, LaneMask lanes, Inputs addresses,
                            const WarpAccess &access);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_WARPACCESSES_H
