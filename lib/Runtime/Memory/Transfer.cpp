//===- Transfer.cpp - Moves data between views and tiles ------------------===//

#include "Memory/Transfer.h"

#include "Numerics/Items.h"

using namespace mgpu::rt;

static constexpr int64_t chunkBytes = 16;

static bool hasContiguousRows(const View &view) {
  if (view.isVoid || view.rank == 0)
    return false;
  const Dim &last = view[view.rank - 1];
  // An i1 needs its unused bits cleared, which goes element by element.
  return last.stride == 1 && last.step == 1 && view.element().bits >= 8 &&
         view.element().kind != NumberKind::Bool;
}

/// Calls `copy(tileByte, address, bytes)` for each physically contiguous run.
template <typename Copy>
static void forEachRun(const View &view, const Copy &copy) {
  const Dim last = view[view.rank - 1];
  const int64_t itemBytes = view.element().itemBytes();
  const int64_t base = view.buffer->address;
  const int64_t swizzle = view.swizzle;
  auto copyRun = [=](int64_t item, int64_t offset, int64_t length) {
    int64_t tileByte = item * itemBytes;
    int64_t address = base + (offset * itemBytes);
    int64_t bytes = length * itemBytes;
    if (swizzle == 0) {
      copy(tileByte, address, bytes);
    } else if ((address | bytes) % chunkBytes == 0) {
      for (int64_t i = 0; i < bytes; i += chunkBytes)
        copy(tileByte + i, swizzleAddress(address + i, swizzle), chunkBytes);
    } else {
      for (int64_t i = 0; i < bytes; i += itemBytes)
        copy(tileByte + i, swizzleAddress(address + i, swizzle), itemBytes);
    }
  };
  forEachRow(
      view,
      [=](int64_t item, int64_t offset) {
        int64_t phase = last.phase;
        for (int64_t i = 0; i < last.size; offset += last.tileStride) {
          int64_t length = last.size - i;
          if (last.tile != 0)
            length = std::min(length, last.tile - phase);
          copyRun(item + i, offset + phase, length);
          i += length;
          phase = 0;
        }
      },
      0, 0, view.offset);
}

/// Returns how far the element at `offset` is shifted within its byte.
static int getShift(const ElementInfo &info, int64_t offset) {
  return static_cast<int>(offset * info.bits % 8);
}

void mgpu::rt::gather(const View &view, const std::byte *memory,
                      std::byte *tile, const std::byte *mask) {
  if (!mask && hasContiguousRows(view)) {
    forEachRun(view, [=](int64_t tileByte, int64_t address, int64_t bytes) {
      std::memcpy(tile + tileByte, memory + address, bytes);
    });
    return;
  }
  const ElementInfo info = view.element();
  forEachElement(view, [&](int64_t item, int64_t offset) {
    if (mask && !isSelected(mask, item))
      return;
    uint64_t bits = 0;
    copyItem(&bits,
             memory + swizzleAddress(view.addressOf(offset), view.swizzle),
             info.itemBytes());
    if (info.kind == NumberKind::Bool)
      bits = bits != 0 ? 1 : 0;
    writeItem(info, tile, item, bits >> getShift(info, offset));
  });
}

void mgpu::rt::scatter(const View &view, std::byte *memory,
                       const std::byte *tile, const std::byte *mask) {
  if (!mask && hasContiguousRows(view)) {
    forEachRun(view, [=](int64_t tileByte, int64_t address, int64_t bytes) {
      std::memcpy(memory + address, tile + tileByte, bytes);
    });
    return;
  }
  const ElementInfo info = view.element();
  forEachElement(view, [&](int64_t item, int64_t offset) {
    if (mask && !isSelected(mask, item))
      return;
    std::byte *target =
        memory + swizzleAddress(view.addressOf(offset), view.swizzle);
    uint64_t bits = readItem(info, tile, item);
    if (info.bits < 8) {
      int shift = getShift(info, offset);
      bits = bits << shift |
             (static_cast<uint64_t>(*target) & ~(lowBits(info.bits) << shift));
    }
    copyItem(target, &bits, info.itemBytes());
  });
}

void mgpu::rt::fillMemory(const Buffer &buffer, std::byte *memory,
                          const Span &bytes, uint64_t bits) {
  const ElementInfo &info = getInfo(buffer.type);
  for (int width = info.bits; width < 8; width *= 2)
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
