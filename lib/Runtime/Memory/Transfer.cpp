//===- Transfer.cpp - Moves data between views and tiles ------------------===//

#include "Memory/Transfer.h"

#include "Memory/RowCopy.h"
#include "Numerics/Items.h"
#include "Numerics/Reduce.h"

using namespace mgpu::rt;

bool mgpu::rt::hasContiguousRows(const View &view) {
  if (view.isVoid || view.rank == 0)
    return false;
  const Dim &last = view[view.rank - 1];
  // An i1 needs its unused bits cleared, which goes element by element.
  return last.stride == 1 && last.step == 1 && view.element().bits >= 8 &&
         !view.buffer->isPadded() && view.element().kind != NumberKind::Bool;
}

/// Returns how many whole tiles start at the `i`-th index, or else 1.
static int64_t countTiles(const Dim &dim, int64_t i, int64_t even) {
  return even == dim.tile ? (dim.size - i) / dim.tile : 1;
}

/// Cuts a view with contiguous rows into rectangles, and copies each.
static void copyByRows(const View &view, std::byte *memory, std::byte *tile,
                       int64_t tileStride, bool toMemory) {
  const Dim &columns = view[view.rank - 1];
  const Dim rows = view.rank > 1 ? view[view.rank - 2] : Dim();
  const int64_t itemBytes = view.element().itemBytes();
  auto copyPlane = [&](int64_t plane, int64_t offset) {
    for (int64_t row = 0; row < rows.size;) {
      int64_t height = rows.countEven(row);
      int64_t bands = countTiles(rows, row, height);
      for (int64_t column = 0; column < columns.size;) {
        int64_t width = columns.countEven(column);
        int64_t runs = countTiles(columns, column, width);
        int64_t item =
            (((plane * rows.extent) + rows.skip + row) * tileStride) +
            columns.skip + column;
        copyRows({.memory = memory,
                  .address = view.addressOf(offset + rows.offsetOf(row) +
                                            columns.offsetOf(column)),
                  .swizzle = view.swizzle,
                  .runBytes = width * itemBytes,
                  .runs = {runs, columns.tileStride * itemBytes},
                  .rows = {height, rows.stride * rows.step * itemBytes},
                  .bands = {bands, rows.tileStride * itemBytes},
                  .tile = tile + (item * itemBytes),
                  .tileStride = tileStride * itemBytes,
                  .toMemory = toMemory});
        column += runs * width;
      }
      row += bands * height;
    }
  };
  if (view.rank <= 2)
    return copyPlane(0, view.offset);
  View planes = view;
  planes.rank -= 2;
  forEachElement(planes, copyPlane);
}

void mgpu::rt::scatterRows(const View &view, std::byte *memory,
                           const std::byte *rows, int64_t stride) {
  copyByRows(view, memory, const_cast<std::byte *>(rows), stride, true);
}

namespace {
/// The bytes that hold one element. A packed 6-bit one may straddle two.
struct Field {
  Field(const View &view, int64_t offset)
      : address(swizzleAddress(view.addressOf(offset), view.swizzle)),
        shift(static_cast<int>(offset * view.buffer->bits() % 8)),
        bytes((shift + view.buffer->bits() + 7) / 8) {}

  int64_t address;
  int shift;
  int bytes;
};
} // namespace

void mgpu::rt::gather(const View &view, const std::byte *memory,
                      std::byte *tile, const std::byte *mask) {
  if (!mask && hasContiguousRows(view)) {
    copyByRows(view, const_cast<std::byte *>(memory), tile,
               view[view.rank - 1].extent, false);
    return;
  }
  const ElementInfo info = view.element();
  forEachElement(view, [&](int64_t item, int64_t offset) {
    if (mask && !isSelected(mask, item))
      return;
    Field field(view, offset);
    uint64_t bits = 0;
    copyItem(&bits, memory + field.address, field.bytes);
    if (info.kind == NumberKind::Bool)
      bits = bits != 0 ? 1 : 0;
    writeItem(info, tile, item, bits >> field.shift);
  });
}

void mgpu::rt::scatter(const View &view, std::byte *memory,
                       const std::byte *tile, const std::byte *mask) {
  if (!mask && hasContiguousRows(view)) {
    scatterRows(view, memory, tile, view[view.rank - 1].extent);
    return;
  }
  const ElementInfo info = view.element();
  forEachElement(view, [&](int64_t item, int64_t offset) {
    if (mask && !isSelected(mask, item))
      return;
    Field field(view, offset);
    uint64_t bits = 0;
    copyItem(&bits, memory + field.address, field.bytes);
    bits &= ~(lowBits(view.buffer->bits()) << field.shift);
    bits |= readItem(info, tile, item) << field.shift;
    copyItem(memory + field.address, &bits, field.bytes);
  });
}

void mgpu::rt::reduceInto(const View &view, std::byte *memory,
                          MgpuiReduction reduction, const std::byte *tile,
                          std::byte *scratch, bool flushes) {
  if (view.overhangs())
    fillItems(view.element(), scratch, view.size(), 0);
  gather(view, memory, scratch);
  reduceItems(reduction, view.buffer->type, scratch, tile, view.size(),
              flushes);
  scatter(view, memory, scratch);
}

void mgpu::rt::fillMemory(const Buffer &buffer, std::byte *memory,
                          const Span &bytes, uint64_t bits) {
  const ElementInfo &info = getInfo(buffer.type);
  for (int width = buffer.bits(); width < 8; width *= 2)
    bits |= bits << width;
  // A run may start or end inside an element, so the pattern goes by address.
  std::array<std::byte, 4096 + 8> pattern;
  int64_t itemBytes = info.itemBytes();
  int64_t block = std::min<int64_t>(bytes.bytes, 4096);
  for (int64_t i = 0; i < block + itemBytes; ++i)
    pattern[i] = static_cast<std::byte>(bits >> (i % itemBytes * 8));
  for (int64_t run = 0; run < bytes.count; ++run) {
    int64_t address = bytes.address + (run * bytes.stride);
    for (int64_t done = 0; done < bytes.bytes; done += block)
      std::memcpy(memory + address + done, &pattern[address % itemBytes],
                  std::min(block, bytes.bytes - done));
  }
}
