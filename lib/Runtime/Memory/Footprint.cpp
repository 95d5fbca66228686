//===- Footprint.cpp - The bytes that a view covers -----------------------===//

#include "Memory/Footprint.h"

#include "Memory/Transfer.h"

#include <utility>

using namespace mgpu::rt;

namespace {
struct Factor {
  int64_t size, stride;
};

/// Cuts a view into evenly spaced lattices, and those into spans.
class FootprintBuilder {
public:
  explicit FootprintBuilder(const View &view) : view(view) {}

  /// Adds the dimensions from `d` on, given the factors chosen for the others.
  void addDims(int d, int64_t offset) {
    if (d == view.rank) {
      addLattice(offset);
      return;
    }
    const Dim &dim = view[d];
    for (int64_t i = 0; i < dim.size;) {
      Factor inner{dim.countEven(i), dim.stride * dim.step};
      Factor outer{inner.size == dim.tile ? (dim.size - i) / dim.tile : 1,
                   dim.tileStride};
      factors[size_t{2} * d] = inner;
      factors[(size_t{2} * d) + 1] = outer;
      addDims(d + 1, offset + dim.offsetOf(i));
      i += inner.size * outer.size;
    }
  }

  /// Adds `length` consecutive elements.
  void addRun(int64_t offset, int64_t length) {
    int64_t begin = view.addressOf(offset);
    int64_t end = endAddress(offset + length);
    int64_t width = view.swizzle;
    while (begin < end) {
      // A swizzle permutes each of its rows, so whole rows stay in place.
      int64_t wholeRows = end - begin;
      if (width != 0)
        wholeRows = begin % width == 0 ? wholeRows / width * width : 0;
      int64_t bytes =
          wholeRows > 0 ? wholeRows : std::min(end - begin, 16 - (begin % 16));
      addBytes(wholeRows > 0 ? begin : swizzleAddress(begin, width), bytes);
      begin += bytes;
    }
  }

  Footprint spans;

private:
  int64_t endAddress(int64_t offset) const {
    return view.buffer->address + (((offset * view.buffer->bits()) + 7) / 8);
  }

  void addBytes(int64_t address, int64_t bytes) {
    if (!spans.empty() && spans.back().count == 1 &&
        spans.back().address + spans.back().bytes == address)
      spans.back().bytes += bytes;
    else
      spans.push_back({address, bytes});
  }

  void addLattice(int64_t offset) {
    std::array<Factor, size_t{2} * maxRank> sorted;
    Factor *end = std::copy_if(
        factors.data(), factors.data() + (size_t{2} * view.rank), sorted.data(),
        [](Factor factor) { return factor.size > 1 && factor.stride != 0; });
    std::sort(sorted.data(), end,
              [](Factor a, Factor b) { return a.stride < b.stride; });
    std::array<Factor, (2 * maxRank) + 1> merged;
    merged[0] = {1, 1};
    size_t last = 0;
    for (const Factor &factor : std::span(sorted.data(), end)) {
      if (factor.stride == merged[last].size * merged[last].stride)
        merged[last].size *= factor.size;
      else
        merged[++last] = factor;
    }
    addRuns(offset, merged[0].size, std::span(merged).subspan(1, last));
  }

  /// Repeats a run of `length` elements along each of `repeats`. The runs of a
  /// descriptor may overlap, which those of one span must not.
  void addRuns(int64_t offset, int64_t length,
               std::span<const Factor> repeats) {
    if (repeats.empty()) {
      addRun(offset, length);
      return;
    }
    Factor outer = repeats.back();
    int64_t strideBits = outer.stride * view.buffer->bits();
    if (repeats.size() == 1 && view.swizzle == 0 && strideBits % 8 == 0 &&
        outer.stride >= length) {
      int64_t address = view.addressOf(offset);
      spans.push_back({address, endAddress(offset + length) - address,
                       outer.size, strideBits / 8});
      return;
    }
    if (repeats.size() == 1 && addSwizzledParts(offset, length, outer))
      return;
    for (int64_t i = 0; i < outer.size; ++i)
      addRuns(offset + (i * outer.stride), length,
              repeats.first(repeats.size() - 1));
  }

  /// Takes runs that are each a part of a swizzled row. Returns false unless
  /// they fill several periods of the swizzle, which then need one span for
  /// all.
  bool addSwizzledParts(int64_t offset, int64_t length, Factor rows) {
    int64_t bits = view.buffer->bits(), pitch = rows.stride * bits / 8;
    if (length * bits >= view.swizzle * 8 || pitch != view.swizzle ||
        rows.stride * bits % 8 != 0)
      return false;
    int64_t perPeriod = swizzlePeriod / pitch;
    if (rows.size % perPeriod != 0 || rows.size == perPeriod)
      return false;
    Footprint earlier = std::exchange(spans, {});
    for (int64_t row = 0; row < perPeriod; ++row)
      addRun(offset + (row * rows.stride), length);
    for (const Span &span : spans)
      earlier.push_back(
          {span.address, span.bytes, rows.size / perPeriod, swizzlePeriod});
    spans = std::move(earlier);
    return true;
  }

  const View &view;
  std::array<Factor, size_t{2} * maxRank> factors;
};
} // namespace

Footprint mgpu::rt::getFootprint(const View &view, const std::byte *mask) {
  FootprintBuilder builder(view);
  if (mask)
    forEachElement(view, [&](int64_t item, int64_t offset) {
      if (isSelected(mask, item))
        builder.addRun(offset, 1);
    });
  else if (!view.isVoid)
    builder.addDims(0, view.offset);
  return std::move(builder.spans);
}

std::pair<int64_t, int64_t> mgpu::rt::getAddressRange(const Footprint &bytes) {
  int64_t begin = INT64_MAX, end = 0;
  for (const Span &span : bytes) {
    begin = std::min(begin, span.address);
    end = std::max(end, span.address + ((span.count - 1) * span.stride) +
                            span.bytes);
  }
  return {begin, end};
}

const Footprint &FootprintCache::get(const View &view) {
  std::unique_ptr<Entry> &entry = entries[view.hash() % entries.size()];
  if (!entry || entry->view != view)
    entry = std::make_unique<Entry>(Entry{view, getFootprint(view)});
  return entry->bytes;
}

bool mgpu::rt::isDense(const View &view) {
  // No two elements coincide, so they are dense if they span just enough room.
  int64_t reach = 1;
  for (const Dim &dim : view.dims()) {
    if (dim.tile != 0 && !dim.hasWholeTiles())
      return false;
    reach += dim.offsetOf(dim.size - 1);
  }
  return reach == view.sizeInside();
}

bool mgpu::rt::isRowMajor(const View &view) {
  int64_t stride = 1;
  for (int d = view.rank - 1; d >= 0; stride *= view[d--].size)
    if (view[d].size > 1 && (view[d].tile != 0 || view[d].stride != stride))
      return false;
  return true;
}

View mgpu::rt::flatten(const View &dense) {
  View raw{.buffer = dense.buffer,
           .offset = dense.firstOffset(),
           .rank = 1,
           .peer = dense.peer,
           .device = dense.device};
  raw.storage[0] = {dense.size(), 0, dense.size()};
  return raw;
}
