//===- CopyLimits.h - What hardware allows a copy ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_COPIES_COPYLIMITS_H
#define MGPU_LIB_RUNTIME_UNITS_COPIES_COPYLIMITS_H

#include "Model/Context.h"
#include <set>

namespace mgpu::rt {

inline constexpr int maxMapRank = 5;
/// TMA moves global memory in aligned units of this many bytes.
inline constexpr int64_t globalAlignment = 16;
/// The elements in each row of a copy that pads them.
inline constexpr int64_t paddedRow = 128;

/// The limits of a tensor map of the buffer `name`, one by one (TMA1 to TMA4).
/// Sizes count elements of `bits` each. Each check returns false after a
/// finding.
class MapLimits {
public:
  MapLimits(Context &context, const BufferName &name, int bits)
      : context(context), name(name), bits(bits) {}

  /// A map takes a `tiled` dimension as two.
  static bool checkRank(Context &context, int64_t rank, int64_t tiled = 0);
  bool checkExtent(int d, int64_t extent);
  bool checkBase(int64_t offset);
  bool checkStride(int d, int64_t stride);
  bool checkBoxExtent(int d, int64_t extent);
  /// An element takes `sharedBits` in shared memory.
  bool checkRows(int64_t length, int sharedBits, int64_t swizzle);
  bool checkPaddedRows(int64_t length, int64_t extent, int64_t swizzle);
  /// Takes the base, or a stride.
  bool checkPaddedOffset(int64_t offset);
  bool checkRowStart(int64_t start);
  bool checkSharedStart(const Buffer &shared, int64_t address);

  template <typename... Parts>
  bool fail(Check check, const Parts &...message) {
    context.report(check, message...);
    return false;
  }

protected:
  Context &context;
  BufferName name;

private:
  /// Returns whether `elements` are whole `unit`s of bytes, a power of two.
  bool isMultiple(int64_t elements, int64_t unit) const {
    return (static_cast<uint64_t>(elements) * bits & ((unit * 8) - 1)) == 0;
  }
  std::string inBytes(int64_t elements) const;

  int bits;
};

/// Reports the first limit that a tensor copy breaks (TMA1, TMA2, TMA4, SW4).
/// `shared` is the box in shared memory, of at most the rank of `global`.
void checkTensorCopy(Context &context, const View &global,
                     const int64_t *starts, const View &shared);

/// The same for the limits that hold wherever the box starts.
void checkTensorCopyForm(Context &context, const View &global,
                         const View &shared);

/// Reports a target whose copies cannot pad elements (CAP5).
void requirePadding(Context &context);

/// Reports a tensor store that starts before its tensor (TMA7).
void checkStoreStart(Context &context, const BufferName &name,
                     std::span<const int64_t> starts);

/// The rows that one scatter has written (TMA15).
class ScatteredRows {
public:
  /// Returns false after a finding, if the row is in the tensor and not new.
  bool add(Context &context, const BufferName &name, int64_t row,
           int64_t extent);

private:
  std::set<int64_t> rows;
};

/// Reports a bulk copy whose sides are not aligned runs of bytes (TMA5).
/// Returns whether the shared side is one run at all.
bool checkBulkCopy(Context &context, const View &globalBox, const View &shared);

/// Checks one side that is a run of bytes. Returns false after a finding.
bool checkBulkAlignment(Context &context, const View &side);

/// The same for a size alone.
void checkBulkSize(Context &context, int64_t bytes);

/// Reports a cp.async whose sides do not fall into aligned chunks (MEM3).
void checkChunks(Context &context, View globalBox, View shared,
                 int64_t chunkBytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_COPIES_COPYLIMITS_H
