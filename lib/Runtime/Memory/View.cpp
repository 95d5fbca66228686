//===- View.cpp - Maps logical indices to a buffer's elements -------------===//

#include "Memory/View.h"

using namespace mgpu::rt;

/// Drops the tiling of a dimension whose elements are evenly spaced after all.
/// Returns how far that moves the view's offset.
static int64_t simplify(Dim &dim) {
  if (dim.tile == 0)
    return 0;
  bool inOneTile = dim.phase + ((dim.size - 1) * dim.step) < dim.tile;
  int64_t stride = 0;
  if (dim.step % dim.tile == 0)
    stride = dim.step / dim.tile * dim.tileStride;
  else if (inOneTile || dim.tileStride == dim.tile * dim.stride)
    stride = dim.step * dim.stride;
  else
    return 0;
  int64_t shift = dim.phase * dim.stride;
  dim = {dim.extent, dim.skip, dim.size, stride};
  return shift;
}

View View::whole(Buffer &buffer) {
  View view{.buffer = &buffer,
            .swizzle = buffer.swizzle,
            .rank = static_cast<int>(buffer.shape.size()),
            .device = buffer.isMultimem() ? everyDevice : noDevice};
  int untiled = view.rank - static_cast<int>(buffer.tiling.size());
  int64_t stride = 1;
  for (int d = view.rank - 1; d >= 0; --d) {
    int64_t tile = d < untiled ? 1 : buffer.tiling[d - untiled];
    view.storage[d] = {buffer.shape[d], 0, buffer.shape[d], stride, tile};
    stride *= tile;
  }
  for (int d = view.rank - 1; d >= 0; --d) {
    Dim &dim = view.storage[d];
    dim.tileStride = stride;
    stride *= std::max<int64_t>(dim.size / dim.tile, 1);
    simplify(dim);
  }
  view.isVoid = view.size() == 0;
  return view;
}

Shape View::shape() const {
  Shape extents;
  for (const Dim &dim : dims())
    extents.push_back(dim.extent);
  return extents;
}

int64_t View::firstOffset() const {
  int64_t first = offset;
  for (const Dim &dim : dims())
    first += dim.offsetOf(0);
  return first;
}

/// Returns how many of start, start + step, ... lie below `bound`, at most
/// `extent`. Any `start` is safe.
static int64_t countBelow(int64_t bound, int64_t start, int64_t step,
                          int64_t extent) {
  if (start >= bound)
    return 0;
  uint64_t distance =
      static_cast<uint64_t>(bound) - static_cast<uint64_t>(start);
  uint64_t count = step == 1 ? distance : ((distance - 1) / step) + 1;
  return static_cast<int64_t>(std::min<uint64_t>(count, extent));
}

/// Narrows `dim`, and returns how far that moves the view's offset.
static int64_t sliceDim(Dim &dim, int64_t start, int64_t extent, int64_t step) {
  int64_t skip = 0, size = extent;
  if (step != 1 || start < dim.skip || start > dim.skip + dim.size - extent) {
    skip = countBelow(dim.skip, start, step, extent);
    size = countBelow(dim.skip + dim.size, start, step, extent) - skip;
  }
  if (size == 0) {
    dim = {extent, 0, 0, dim.stride};
    return 0;
  }
  // The sum is in range, although its terms may not be.
  auto first =
      static_cast<int64_t>(static_cast<uint64_t>(start) +
                           (static_cast<uint64_t>(skip) * step) - dim.skip);
  step = size == 1 ? 1 : step;
  dim.extent = extent;
  dim.skip = skip;
  dim.size = size;
  if (dim.tile == 0) {
    int64_t shift = first * dim.stride;
    dim.stride *= step;
    return shift;
  }
  int64_t position = dim.phase + (first * dim.step);
  int64_t shift = position / dim.tile * dim.tileStride;
  dim.phase = position % dim.tile;
  dim.step *= step;
  return shift + simplify(dim);
}

/// Returns whether each element of `box` that `view` lacks would lie past the
/// end of the buffer, if the view's strides went on.
static bool overhangsOnlyPastEnd(const View &view, const Box &box) {
  for (int d = 0; d < view.rank; ++d)
    if (box.starts[d] < view[d].skip || view[d].tile != 0)
      return false;
  if (view.isVoid)
    return view.overhang.isPastEnd;

  // A dimension of size 1 can have any stride, so it gets the row-major one.
  Indices strides;
  int64_t inner = 1;
  for (int d = view.rank - 1; d >= 0; --d) {
    strides[d] = std::max(view[d].stride, view[d].size == 1 ? inner : 1);
    inner = strides[d] * view[d].size;
  }
  int64_t end = view.endOfBuffer();
  for (int cut = 0; cut < view.rank; ++cut) {
    int64_t bound = view[cut].skip + view[cut].size;
    if (countBelow(bound, box.starts[cut], box.steps ? box.steps[cut] : 1,
                   box.sizes[cut]) == box.sizes[cut])
      continue;
    int64_t firstLacking = view.offset;
    for (int d = 0; d < view.rank; ++d) {
      int64_t index = std::max(box.starts[d], d == cut ? bound : 0);
      // Any index beyond this limit is as far out, and could overflow.
      firstLacking +=
          std::min(index - view[d].skip, (end / strides[d]) + 1) * strides[d];
    }
    if (firstLacking < end)
      return false;
  }
  return true;
}

View View::slice(const Box &box, Site site) const {
  View result{buffer, offset, swizzle, 0, peer, device, isVoid, overhang};
  for (int d = 0; d < rank; ++d) {
    Dim dim = storage[d];
    int64_t start = box.starts[d];
    int64_t extent = box.sizes[d];
    int64_t step = box.steps ? box.steps[d] : 1;
    result.offset += sliceDim(dim, start, extent, step);
    result.isVoid |= dim.size == 0;
    int64_t bound = storage[d].extent;
    if (dim.size != extent && result.overhang.extent == 0 &&
        (start < 0 || countBelow(bound, start, step, extent) < extent))
      result.overhang = {site, d, start, extent, step, bound};
    if (!(box.dropped >> d & 1))
      result.storage[result.rank++] = dim;
  }
  if (!result.overhangs())
    result.overhang = {};
  else if (buffer->space == Space::Global)
    result.overhang.isPastEnd = overhangsOnlyPastEnd(*this, box);
  return result;
}

View View::transpose(const int64_t *permutation) const {
  View result = *this;
  for (int d = 0; d < rank; ++d)
    result.storage[d] = storage[permutation[d]];
  return result;
}

/// Lists evenly spaced factors of the view, innermost last and merged where
/// they are contiguous. A dimension that starts or ends inside a tile has none,
/// and is listed as it is.
static std::vector<Dim> factorize(const View &view) {
  std::vector<Dim> factors;
  auto add = [&](int64_t size, int64_t stride) {
    if (size == 1)
      return;
    if (!factors.empty() && factors.back().tile == 0 &&
        factors.back().stride == size * stride) {
      size *= factors.back().size;
      factors.pop_back();
    }
    factors.push_back({size, 0, size, stride});
  };
  for (const Dim &dim : view.dims()) {
    if (dim.tile == 0) {
      add(dim.size, dim.stride);
    } else if (dim.hasWholeTiles()) {
      add(dim.size / dim.tile, dim.tileStride);
      add(dim.tile, dim.stride);
    } else {
      factors.push_back(dim);
    }
  }
  return factors;
}

/// Takes the innermost `size` elements off `factors` as one dimension.
static std::optional<Dim> takeDim(std::vector<Dim> &factors, int64_t size) {
  Dim dim{size, 0, size};
  if (size == 1)
    return dim;
  if (factors.back().tile != 0) {
    dim = factors.back();
    factors.pop_back();
    return dim.size == size ? std::optional(dim) : std::nullopt;
  }
  dim.stride = factors.back().stride;
  if (factors.back().size < size) {
    // Two factors make a tiled dimension.
    dim.tile = factors.back().size;
    factors.pop_back();
    if (size % dim.tile != 0 || factors.back().tile != 0)
      return std::nullopt;
    dim.tileStride = factors.back().stride;
    size /= dim.tile;
  }
  Dim &factor = factors.back();
  if (factor.size % size != 0)
    return std::nullopt;
  factor.size /= size;
  factor.stride *= size;
  if (factor.size == 1)
    factors.pop_back();
  return dim;
}

std::optional<View> View::reshape(std::span<const int64_t> newShape) const {
  View result = *this;
  result.rank = static_cast<int>(newShape.size());
  std::vector<Dim> factors = factorize(*this);
  for (int d = result.rank - 1; d >= 0; --d) {
    std::optional<Dim> dim = isVoid ? Dim{newShape[d], 0, newShape[d]}
                                    : takeDim(factors, newShape[d]);
    if (!dim)
      return std::nullopt;
    result.storage[d] = *dim;
  }
  return result;
}

int64_t View::endOfBuffer() const {
  int64_t elements = countElements(buffer->shape).value_or(0);
  return device == noDevice
             ? elements
             : elements / buffer->parts * (std::max(device, 0) + 1);
}

View View::on(int owner) const {
  View part = *this;
  if (buffer->isMultimem()) {
    part.buffer = buffer->copies[owner];
    part.device = noDevice;
    return part;
  }
  // With one device there is no owner to tell.
  part.device = buffer->parts > 1 ? owner : noDevice;
  part.offset += owner * endOfBuffer();
  return part;
}

View View::inside() const {
  View result = *this;
  for (int d = 0; d < rank; ++d) {
    result.storage[d].extent = storage[d].size;
    result.storage[d].skip = 0;
  }
  return result;
}

bool View::operator==(const View &other) const {
  return buffer == other.buffer && offset == other.offset &&
         swizzle == other.swizzle && peer == other.peer &&
         device == other.device && isVoid == other.isVoid &&
         overhang == other.overhang && std::ranges::equal(dims(), other.dims());
}

size_t View::hash() const {
  size_t sum = 0;
  auto mix = [&](auto... values) {
    sum = (sum + ... + static_cast<size_t>(values)) * 0x9E3779B97F4A7C15;
  };
  mix(buffer->number, overhang.start << 8, device << 4);
  mix(offset);
  for (const Dim &dim : dims())
    mix(dim.extent, dim.size << 12, dim.skip << 24, dim.stride << 32,
        dim.phase << 48);
  return sum ^ (sum >> 32);
}
