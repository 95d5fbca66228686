//===- Buffer.cpp - A named allocation ------------------------------------===//

#include "Memory/Buffer.h"

#include "Memory/View.h"
#include "Support/Text.h"

using namespace mgpu::rt;

/// Returns the indices of the element that is stored `offset`-th.
static Indices locate(const Buffer &buffer, int64_t offset) {
  size_t rank = buffer.shape.size(), untiled = rank - buffer.tiling.size();
  Indices indices = {};
  for (size_t dim = rank; dim-- > untiled;
       offset /= buffer.tiling[dim - untiled])
    indices[dim] = offset % buffer.tiling[dim - untiled];
  for (size_t dim = rank; dim-- > 0;) {
    int64_t tile = dim < untiled ? 1 : buffer.tiling[dim - untiled];
    int64_t tiles = buffer.shape[dim] / tile;
    indices[dim] += offset % tiles * tile;
    offset /= tiles;
  }
  return indices;
}

namespace {
class BoundingBox {
public:
  explicit BoundingBox(const Buffer &buffer)
      : buffer(buffer), first(buffer.shape), last(buffer.shape.size(), 0),
        elements(countElements(buffer.shape).value_or(0)) {}

  void addRun(int64_t address, int64_t bytes) {
    if (buffer.tiling.empty() && buffer.swizzle == 0) {
      addUnswizzled(address, bytes);
      return;
    }
    // A swizzle moves 16 bytes together. If they lie in one row of a tile,
    // their ends bound them.
    constexpr int64_t chunk = 16;
    int64_t row = buffer.tiling.empty() ? 0 : buffer.tiling.back();
    bool chunksFit =
        (row * buffer.bits() % (chunk * 8)) == 0 && buffer.address % chunk == 0;
    for (int64_t byte = address, size = 1; byte < address + bytes;
         byte += size) {
      if (chunksFit)
        size = std::min(address + bytes - byte, chunk - (byte % chunk));
      addUnswizzled(swizzleAddress(byte, buffer.swizzle), size);
    }
  }

  MessageField describe() const {
    // As in a buffer with parts, the device is the first index.
    Shape from = first, to = last;
    if (buffer.device >= 0) {
      from.insert(from.begin(), buffer.device);
      to.insert(to.begin(), buffer.device);
    }
    return buffer.name.nameElements(from, to);
  }

private:
  void addUnswizzled(int64_t address, int64_t bytes) {
    int64_t bit = (address - buffer.address) * 8;
    Indices from = locate(buffer, bit / buffer.bits());
    Indices to =
        locate(buffer,
               std::min((bit + (bytes * 8) - 1) / buffer.bits(), elements - 1));
    // Once an outer index changes, the inner ones have run through every value.
    bool wrapped = false;
    for (size_t dim = 0; dim < first.size(); ++dim) {
      first[dim] = std::min(first[dim], wrapped ? 0 : from[dim]);
      last[dim] =
          std::max(last[dim], wrapped ? buffer.shape[dim] - 1 : to[dim]);
      wrapped |= from[dim] != to[dim];
    }
  }

  const Buffer &buffer;
  Shape first, last;
  int64_t elements;
};
} // namespace

/// Tensor memory is addressed by lane and column, whatever a view makes of it.
static std::string describeCells(const Footprint &bytes) {
  int64_t top = tmemLanes, bottom = 0, left = tmemColumns, right = 0;
  for (const Span &span : bytes) {
    int64_t last =
        span.address + ((span.count - 1) * span.stride) + span.bytes - 1;
    bool wraps = (span.address % tmemLaneBytes) + span.bytes > tmemLaneBytes;
    top = std::min(top, span.address / tmemLaneBytes);
    bottom = std::max(bottom, last / tmemLaneBytes);
    left = std::min(left,
                    wraps ? 0 : span.address % tmemLaneBytes / tmemCellBytes);
    right = std::max(right, wraps ? tmemColumns - 1
                                  : last % tmemLaneBytes / tmemCellBytes);
  }
  return concat(" (lanes ", top, ":", bottom + 1, ", columns ", left, ":",
                right + 1, ")");
}

std::string mgpu::rt::describeElements(const Buffer &buffer,
                                       const Footprint &bytes) {
  if (buffer.origin)
    return describeElements(*buffer.origin, bytes);
  if (buffer.space == Space::Tensor)
    return concat("'", buffer.name, "'", describeCells(bytes));
  BoundingBox box(buffer);
  for (const Span &span : bytes)
    for (int64_t run = 0; run < span.count; ++run)
      box.addRun(span.address + (run * span.stride), span.bytes);
  return concat(box.describe());
}
