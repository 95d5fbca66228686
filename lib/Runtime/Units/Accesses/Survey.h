//===- Survey.h - Where the addresses of a warp fall ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_SURVEY_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_SURVEY_H

#include "Check/BlockScreen.h"
#include "Model/Operands.h"

namespace mgpu::rt {

/// A buffer, as addresses see it.
struct Window {
  /// The bits of an address that count, and those of its first byte.
  uint64_t mask, origin;
  /// Its place in its memory, and the last offset at which an access fits.
  int64_t base, room;
};

/// Sets the addresses and the pattern of `accesses`, from the first of
/// `inputs`. Keeps only those of its lanes that are inside `window`, and
/// aligned. Returns a digest of their addresses.
uint64_t survey(Inputs inputs, const Window &window, LaneAccesses &accesses);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_SURVEY_H
