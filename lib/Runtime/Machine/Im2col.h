//===- Im2col.h - The pixels that an im2col copy takes ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_IM2COL_H
#define MGPU_LIB_RUNTIME_MACHINE_IM2COL_H

#include "Machine/Context.h"

namespace mgpu::rt {

/// The operands of `mgpu.tma.im2col`.
struct Im2col {
  View global, shared;
  /// One entry for each dimension of `global`.
  const int64_t *starts;
  /// One entry for each but the first and the last.
  const int64_t *offsets, *lower, *upper;

  /// Reports the first limit that the copy breaks (TMA17, and then those of any
  /// tensor copy).
  void checkLimits(Context &context) const;

  /// Cuts the copy into runs of pixels that are neighbours in one row of an
  /// image. `copy` gets where each starts in `global`, and its part of
  /// `shared`.
  void forEachRun(
      Site site,
      const std::function<void(const int64_t *, const View &)> &copy) const;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_IM2COL_H
