//===- Im2col.cpp - The pixels that an im2col copy takes ------------------===//

#include "Units/Copies/Im2col.h"

#include "Memory/Footprint.h"
#include "Units/Copies/CopyLimits.h"

using namespace mgpu::rt;

static constexpr int maxSpatialRank = 3;
static constexpr int64_t maxPixels = 1024;
static constexpr int64_t maxChannels = 256;
/// The spatial dimensions share this many bits of each corner, and of offsets.
static constexpr int sharedBits = 16;

View mgpu::rt::takeRows(const View &matrix, int64_t first, int64_t count,
                        Site site) {
  std::array<int64_t, 2> starts = {first, 0};
  std::array<int64_t, 2> sizes = {count, matrix[1].extent};
  return matrix.slice({starts.data(), sizes.data()}, site);
}

template <typename... Parts>
static bool fail(Context &context, Check check, const Parts &...message) {
  context.report(check, message...);
  return false;
}

bool Im2col::checkSizes(Context &context) const {
  if (rank < 3 || rank > maxSpatialRank + 2)
    return fail(context, Check::Im2colLimit,
                "an im2col copy takes a source of rank 3 to ",
                maxSpatialRank + 2, ", found ", rank);
  if (pixels > maxPixels || channels > maxChannels)
    return fail(context, Check::Im2colLimit, "an im2col copy takes at most ",
                maxPixels, " pixels of ", maxChannels, " channels, found ",
                pixels, " of ", channels);
  return true;
}

static bool checkSides(Context &context, const View &global,
                       const View &shared) {
  if (global[global.rank - 1].stride != 1)
    return fail(context, Check::Im2colLayout,
                "an im2col copy needs the channels of '", global.buffer->name,
                "' to be contiguous");
  if (!shared.overhangs() && !isRowMajor(shared))
    return fail(context, Check::Im2colLayout,
                "an im2col copy stores whole pixels one after another, but "
                "this view of '",
                shared.buffer->name, "' has gaps or tiles that split them");
  return true;
}

static int64_t getRange(const Im2col &walk) {
  return int64_t{1} << (sharedBits / (walk.isWide ? 1 : walk.rank - 2));
}

bool Im2col::checkCorners(Context &context) const {
  int64_t range = getRange(*this);
  for (int d = 1; d < rank - 1; ++d) {
    auto [extent, lower, upper, step] = windows[d];
    for (int64_t corner : {lower, upper})
      if (corner < -range / 2 || corner >= range / 2)
        return fail(context, Check::Im2colLimit, "at rank ", rank,
                    " the corners of an im2col copy are ", -range / 2, " to ",
                    (range / 2) - 1, ", found ", corner, " in dimension ", d);
    if (lower >= extent + upper)
      return fail(
          context, Check::Im2colLimit,
          "the corners of this im2col copy leave no window in dimension ", d,
          ": they span ", lower, ":", extent + upper);
  }
  return true;
}

bool Im2col::checkStart(Context &context, const BufferName &name,
                        const int64_t *starts, const int64_t *offsets) const {
  int64_t range = getRange(*this);
  for (int d = 1; d < rank - 1; ++d) {
    int64_t offset = offsets[d - 1];
    if (offset < 0 || offset >= range)
      return fail(context, Check::Im2colLimit, "at rank ", rank,
                  " the offsets of an im2col copy are 0 to ", range - 1,
                  ", found ", offset, " in dimension ", d);
    auto [extent, lower, upper, step] = windows[d];
    if (starts[d] < lower || starts[d] >= extent + upper)
      return fail(context, Check::Im2colStart, "windows start at ", lower, ":",
                  extent + upper, " in dimension ", d, " of '", name, "', but ",
                  context.who(), " starts at ", starts[d]);
  }
  return true;
}

void Im2col::checkCopy(Context &context, const View &global, const View &shared,
                       const int64_t *starts, const int64_t *offsets) const {
  if (!checkSizes(context) || !checkSides(context, global, shared) ||
      !checkCorners(context) ||
      !checkStart(context, global.buffer->name, starts, offsets))
    return;
  // The remaining limits are those of a box of one pixel.
  checkTensorCopy(context, global, starts,
                  takeRows(shared, 0, 1, context.site));
}

/// Keeps sums from overflowing. What it changes is outside any buffer anyway.
static int64_t tame(int64_t index) {
  constexpr int64_t bound = INT64_MAX / 8;
  return std::clamp(index, -bound, bound);
}

void Im2col::forEachRun(
    const int64_t *starts, const int64_t *offsets,
    const std::function<void(const int64_t *, int64_t, int64_t)> &copy) const {
  const int width = rank - 2;
  const int64_t step = windows[width].step;
  auto getEnd = [&](int d) {
    return windows[d].extent + tame(windows[d].upper);
  };
  Indices window;
  std::transform(starts, starts + rank, window.begin(), tame);
  for (int64_t row = 0, count = 0; row < pixels; row += count) {
    count = std::clamp<int64_t>(
        (getEnd(width) - window[width] + step - 1) / step, 1, pixels - row);
    Indices pixel = window;
    for (int d = 1; d <= width; ++d)
      pixel[d] += tame(offsets[d - 1]);
    copy(pixel.data(), row, count);

    window[width] += count * step;
    for (int d = width; d > 0 && window[d] >= getEnd(d); --d) {
      window[d] = tame(windows[d].lower);
      window[d - 1] += d > 1 ? windows[d - 1].step : 1;
    }
  }
}
