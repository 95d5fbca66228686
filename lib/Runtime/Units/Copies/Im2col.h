//===- Im2col.h - The pixels that an im2col copy takes ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_COPIES_IM2COL_H
#define MGPU_LIB_RUNTIME_UNITS_COPIES_IM2COL_H

#include "Model/Context.h"

namespace mgpu::rt {

/// What a tensor map says of an im2col copy. Its dimensions are the batch, the
/// spatial ones, and the channels.
struct Im2col {
  /// Windows start `step` apart, from `lower` up to `extent + upper`.
  struct Windows {
    int64_t extent, lower, upper, step = 1;
  };

  // These return false after a finding (TMA17). `starts` has an entry for each
  // dimension, and `offsets` for each spatial one.
  bool checkSizes(Context &context) const;
  bool checkCorners(Context &context) const;
  bool checkStart(Context &context, const BufferName &name,
                  const int64_t *starts, const int64_t *offsets) const;

  /// Reports the first limit that a copy between views breaks: those above, and
  /// then those of any tensor copy.
  void checkCopy(Context &context, const View &global, const View &shared,
                 const int64_t *starts, const int64_t *offsets) const;

  /// Cuts the copy into runs of pixels from one row of an image. `copy` gets
  /// where each starts in the tensor and in the box, and its length.
  void forEachRun(const int64_t *starts, const int64_t *offsets,
                  const std::function<void(const int64_t *first, int64_t row,
                                           int64_t count)> &copy) const;

  int rank;
  int64_t pixels, channels;
  /// By dimension. Only the spatial ones count.
  std::array<Windows, maxRank> windows = {};
  /// Whether only the last spatial dimension has corners.
  bool isWide = false;
};

View takeRows(const View &matrix, int64_t first, int64_t count, Site site);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_COPIES_IM2COL_H
