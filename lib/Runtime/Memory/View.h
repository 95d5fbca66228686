//===- View.h - Maps logical indices to a buffer's elements -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_VIEW_H
#define MGPU_LIB_RUNTIME_MEMORY_VIEW_H

#include "Memory/Buffer.h"
#include "Support/AgentId.h"

#include <array>

namespace mgpu::rt {

inline constexpr int noPeer = -1;
inline constexpr int maxRank = 8;
using Indices = std::array<int64_t, maxRank>;

/// One dimension of a view. Offsets and strides count elements.
struct Dim {
  /// The size that the program sees.
  int64_t extent = 1;
  /// Only the `size` indices after the first `skip` lie inside the buffer.
  int64_t skip = 0;
  int64_t size = 1;
  int64_t stride = 1;
  /// Nonzero only if the elements are unevenly spaced because they span tiles.
  /// They then lie `step` positions apart, starting at `phase` in a tile.
  int64_t tile = 0;
  int64_t tileStride = 0;
  int64_t phase = 0;
  int64_t step = 1;

  /// Returns the offset of the `i`-th index that lies inside the buffer.
  int64_t offsetOf(int64_t i) const {
    if (tile == 0)
      return i * stride;
    int64_t position = phase + (i * step);
    return (position / tile * tileStride) + (position % tile * stride);
  }

  /// Returns how many indices from the `i`-th on are evenly spaced.
  int64_t countEven(int64_t i) const {
    if (tile == 0)
      return size - i;
    int64_t room = tile - ((phase + (i * step)) % tile);
    return std::min(size - i, (room + step - 1) / step);
  }

  bool hasWholeTiles() const {
    return tile != 0 && phase == 0 && step == 1 && size % tile == 0;
  }

  bool operator==(const Dim &) const = default;
};

/// Room for the dimensions of any view. Every op copies views, so only the
/// entries up to the last that was set are constructed and copied.
class DimStorage {
public:
  DimStorage() {} // NOLINT(modernize-use-equals-default): the union forbids it.
  DimStorage(const std::array<Dim, 2> &matrix) : used(2) {
    dims[0] = matrix[0];
    dims[1] = matrix[1];
  }
  DimStorage(const DimStorage &other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  DimStorage &operator=(const DimStorage &other) {
    used = other.used;
    for (int d = 0; d < maxRank && d < other.used; ++d)
      dims[d] = other.dims[d];
    return *this;
  }

  Dim &operator[](int d) {
    used = std::max(used, d + 1);
    return dims[d];
  }
  const Dim &operator[](int d) const { return dims[d]; }
  const Dim *data() const { return dims; }

private:
  int used = 0;
  union {
    Dim dims[maxRank];
  };
};

/// Where a slice first left its source.
struct Overhang {
  Site site = noSite;
  int dim = 0;
  int64_t start = 0, extent = 0, step = 0, bound = 0;
  /// Whether all that the view lacks would lie past the end of a global buffer.
  bool isPastEnd = false;

  bool operator==(const Overhang &) const = default;
};

/// A box to slice: one entry for each dimension of the source.
struct Box {
  const int64_t *starts;
  const int64_t *sizes;
  /// Null for all ones.
  const int64_t *steps = nullptr;
  /// Bit i removes dimension i from the result.
  uint64_t dropped = 0;
};

/// A view may reach outside its buffer. It knows which part does, and nothing
/// that works on views ever touches that part.
struct View {
  Buffer *buffer = nullptr;
  int64_t offset = 0;
  int64_t swizzle = 0;
  int rank = 0;
  /// The rank of the block that has the memory, if not the accessor's own.
  int peer = noPeer;
  /// The device that has the memory. A multimem view has the first's offsets.
  int device = noDevice;
  /// Set if no element at all lies inside the buffer.
  bool isVoid = false;
  Overhang overhang;
  DimStorage storage;

  static View whole(Buffer &buffer);

  std::span<const Dim> dims() const {
    return {storage.data(), storage.data() + rank};
  }
  const Dim &operator[](int dim) const { return storage[dim]; }
  const ElementInfo &element() const { return getInfo(buffer->type); }
  Shape shape() const;

  /// Counts all elements, and those inside the buffer.
  int64_t size() const {
    int64_t count = 1;
    for (const Dim &dim : dims())
      count *= dim.extent;
    return count;
  }
  int64_t sizeInside() const {
    int64_t count = isVoid ? 0 : 1;
    for (const Dim &dim : dims())
      count *= dim.size;
    return count;
  }
  bool overhangs() const { return sizeInside() != size(); }

  /// Returns the unswizzled address of the byte that holds an element offset.
  int64_t addressOf(int64_t elementOffset) const {
    return buffer->address + (elementOffset * buffer->bits() / 8);
  }
  int64_t firstOffset() const;
  /// Returns the offset at which its buffer, or its device's part of it, ends.
  int64_t endOfBuffer() const;

  /// Returns one device's part of a multimem view.
  View on(int owner) const;

  /// The sizes must pass `countElements`, and the steps be positive.
  View slice(const Box &box, Site site) const;
  View transpose(const int64_t *permutation) const;
  /// Returns nothing if no strides can express the result. The view must not
  /// overhang, and must have as many elements as `newShape`.
  std::optional<View> reshape(std::span<const int64_t> newShape) const;
  /// Returns the part that lies inside the buffer.
  View inside() const;

  bool operator==(const View &other) const;
  /// Equal for equal views.
  size_t hash() const;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_VIEW_H
