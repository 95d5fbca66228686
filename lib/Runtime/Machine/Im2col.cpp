//===- Im2col.cpp - The pixels that an im2col copy takes ------------------===//

#include "Machine/Im2col.h"

#include "Machine/CopyLimits.h"
#include "Memory/Footprint.h"

using namespace mgpu::rt;

static constexpr int maxSpatialRank = 3;
static constexpr int64_t maxPixels = 1024;
static constexpr int64_t maxChannels = 256;
/// The spatial dimensions share this many bits of each corner, and of offsets.
static constexpr int sharedBits = 16;

static View takeRows(const View &shared, int64_t first, int64_t count,
                     Site site) {
  std::array<int64_t, 2> starts = {first, 0};
  std::array<int64_t, 2> sizes = {count, shared[1].extent};
  return shared.slice({starts.data(), sizes.data()}, site);
}

template <typename... Parts>
static bool fail(Context &context, Check check, const Parts &...message) {
  context.report(check, message...);
  return false;
}

static bool checkSides(Context &context, const View &global,
                       const View &shared) {
  if (global.rank > maxSpatialRank + 2)
    return fail(context, Check::Im2colLimit,
                "an im2col copy takes a source of rank 3 to ",
                maxSpatialRank + 2, ", found ", global.rank);
  if (shared[0].extent > maxPixels || shared[1].extent > maxChannels)
    return fail(context, Check::Im2colLimit, "an im2col copy takes at most ",
                maxPixels, " pixels of ", maxChannels, " channels, found ",
                shared[0].extent, " of ", shared[1].extent);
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

/// Checks the spatial dimension `d` of the source.
static bool checkWindows(Context &context, const Im2col &copy, int d) {
  int rank = copy.global.rank;
  int64_t range = int64_t{1} << (sharedBits / (rank - 2));
  int64_t lower = copy.lower[d - 1];
  int64_t upper = copy.upper[d - 1];
  int64_t offset = copy.offsets[d - 1];
  for (int64_t corner : {lower, upper})
    if (corner < -range / 2 || corner >= range / 2)
      return fail(context, Check::Im2colLimit, "at rank ", rank,
                  " the corners of an im2col copy are ", -range / 2, " to ",
                  (range / 2) - 1, ", found ", corner, " in dimension ", d);
  if (offset < 0 || offset >= range)
    return fail(context, Check::Im2colLimit, "at rank ", rank,
                " the offsets of an im2col copy are 0 to ", range - 1,
                ", found ", offset, " in dimension ", d);
  int64_t end = copy.global[d].extent + upper;
  if (lower >= end)
    return fail(context, Check::Im2colLimit,
                "the corners of this im2col copy leave no window in dimension ",
                d, ": they span ", lower, ":", end);
  if (copy.starts[d] < lower || copy.starts[d] >= end)
    return fail(context, Check::Im2colStart, "windows start at ", lower, ":",
                end, " in dimension ", d, " of '", copy.global.buffer->name,
                "', but ", context.who(), " starts at ", copy.starts[d]);
  return true;
}

void Im2col::checkLimits(Context &context) const {
  if (!checkSides(context, global, shared))
    return;
  for (int d = 1; d < global.rank - 1; ++d)
    if (!checkWindows(context, *this, d))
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
    Site site,
    const std::function<void(const int64_t *, const View &)> &copy) const {
  const int width = global.rank - 2;
  auto getEnd = [&](int d) { return global[d].extent + tame(upper[d - 1]); };
  Indices window;
  std::transform(starts, starts + global.rank, window.begin(), tame);
  for (int64_t row = 0, count = 0; row < shared[0].extent; row += count) {
    count = std::clamp<int64_t>(getEnd(width) - window[width], 1,
                                shared[0].extent - row);
    Indices pixel = window;
    for (int d = 1; d <= width; ++d)
      pixel[d] += tame(offsets[d - 1]);
    copy(pixel.data(), takeRows(shared, row, count, site));

    window[width] += count;
    for (int d = width; d > 0 && window[d] >= getEnd(d); --d) {
      window[d] = tame(lower[d - 1]);
      ++window[d - 1];
    }
  }
}
