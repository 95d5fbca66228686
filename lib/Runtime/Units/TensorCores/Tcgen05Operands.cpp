//===- Tcgen05Operands.cpp - Reads the operands of an MMA -----------------===//

#include "Units/TensorCores/Tcgen05Operands.h"

#include "Numerics/Items.h"
#include "Units/Accesses/Addresses.h"
#include "Units/TensorMemory/TmemAccesses.h"

using namespace mgpu::rt;

/// A 4-bit float lies in the middle of its byte, and a 6-bit one at the bottom.
static int getPaddedShift(int bits) { return bits == 4 ? 2 : 0; }

View mgpu::rt::dropPadding(const View &bytes, int bits) {
  const Dim &row = bytes[1];
  int64_t groups = row.size / paddedGroup;
  int64_t used = paddedGroup * bits / 8;
  View packed = bytes;
  packed.rank = 3;
  packed.storage[1] = {
      groups, 0, groups, paddedGroup, row.tile / paddedGroup, row.tileStride};
  packed.storage[2] = {used, 0, used};
  return packed;
}

void mgpu::rt::spreadPadded(const std::byte *packed, int bits, int64_t count,
                            std::byte *spread) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t shift = i * bits % 8;
    uint64_t field = 0;
    copyItem(&field, packed + (i * bits / 8), shift + bits > 8 ? 2 : 1);
    spread[i] = static_cast<std::byte>((field >> shift & lowBits(bits))
                                       << getPaddedShift(bits));
  }
}

/// Reads padded floats in the hardware's order of bits.
static LoadedOperand loadPadded(Agent &agent, const View &view, int kDim,
                                Mover reader) {
  // The limits have reported it, and no order of bits is defined.
  if (view[kDim].stride != 1)
    throw Halt();
  static constexpr std::array<int64_t, 2> swap = {1, 0};
  View bytes = kDim == 0 ? view.transpose(swap.data()) : view;
  bytes.buffer = &reinterpret(agent, *view.buffer, ElementType::U8);
  int bits = view.element().bits;
  Pool::Lease tile = agent.leaseTile(bytes);
  if (view.buffer->space == Space::Shared)
    spreadPadded(readTile(agent, dropPadding(bytes, bits), reader).data(), bits,
                 view.size(), tile.data());
  else
    readView(agent, bytes, reader, tile.data());
  for (std::byte &item : std::span(tile.data(), view.size()))
    item = item >> getPaddedShift(bits) & static_cast<std::byte>(lowBits(bits));
  return {{view.buffer->type, tile.data(), kDim == 0}, std::move(tile)};
}

static LoadedOperand loadFactor(Agent &agent, const Tcgen05Mma &mma,
                                const View &view, int kDim, Mover reader) {
  if (mma.isInstruction && view.buffer->isPadded())
    return loadPadded(agent, view, kDim, reader);
  return loadOperand(agent, view, reader, !mma.aScales && !mma.metadata);
}

LoadedOperand mgpu::rt::loadHalfOfB(Agent &agent, const Tcgen05Mma &mma,
                                    int peer, Mover reader) {
  return loadFactor(agent, mma, inBlock(mma.b, peer), 0, reader);
}

LoadedOperand mgpu::rt::loadPartOfB(Agent &agent, const Tcgen05Mma &mma,
                                    int64_t part, Mover reader) {
  int64_t k = mma.getK(), n = mma.acc[1].extent / mma.countParts();
  auto takeColumns = [&](int64_t first, int64_t count) {
    std::array<int64_t, 2> starts = {0, mma.columnShift + (part * n) + first};
    std::array<int64_t, 2> sizes = {k, count};
    return mma.b.slice({starts.data(), sizes.data()}, agent.site);
  };
  if (mma.zeroColumns.none())
    return loadFactor(agent, mma, takeColumns(0, n), 0, reader);

  // What memory holds for a column of zeros does not matter, so it is not read.
  int64_t columnBytes = k * mma.b.element().itemBytes();
  Pool::Lease tile = agent.worker.pool.lease(n * columnBytes);
  std::fill_n(tile.data(), n * columnBytes, std::byte{0});
  for (int64_t column = 0; column < n; ++column) {
    if (mma.zeroColumns[(part * n) + column])
      continue;
    View view = takeColumns(column, 1);
    LoadedOperand loaded = view.buffer->isPadded()
                               ? loadPadded(agent, view, 0, reader)
                               : loadOperand(agent, view, reader, false);
    if (!view.buffer->isSkipped)
      std::copy_n(loaded.matrix.items, columnBytes,
                  tile.data() + (column * columnBytes));
  }
  return {{mma.b.buffer->type, tile.data(), true}, std::move(tile)};
}

/// Instructions write only whole cells, so a read may as well count as one of
/// all their bytes. That keeps it one rectangle in the shadow.
static View widenToCells(View scales) {
  Dim &across = scales.storage[1];
  int64_t first = std::exchange(across.phase, 0);
  if (across.tile == 0) {
    first = scales.offset % tmemCellBytes;
    scales.offset -= first;
  }
  across.extent = across.size =
      (first + across.size + tmemCellBytes - 1) / tmemCellBytes * tmemCellBytes;
  return scales;
}

/// Returns the first of `replicas`, and reports any that differs (TC15).
static Pool::Lease readAgreedScales(Agent &agent, const Tcgen05Mma &mma,
                                    std::span<const View> replicas,
                                    Mover reader) {
  Pool::Lease first;
  bool areWritten = true;
  for (const View &replica : replicas) {
    Footprint unwritten =
        noteView(agent, mma.isInstruction ? widenToCells(replica) : replica,
                 reader, Effect::Read);
    areWritten &= unwritten.empty();
    Pool::Lease tile = agent.leaseTile(replica);
    if (replica.overhangs())
      fillItems(replica.element(), tile.data(), replica.size(), 0);
    fetch(agent, replica, {}, tile.data());
    if (!first.data())
      first = std::move(tile);
    else if (areWritten && !replica.buffer->isSkipped &&
             std::memcmp(first.data(), tile.data(), replica.size()) != 0)
      agent.report(Check::ScaleLayout, "the scales '", replica.buffer->name,
                   "' must be repeated from lane ", getFirstLane(replica),
                   " on, but differ there from those from lane ",
                   getFirstLane(replicas.front()), " on");
  }
  return first;
}

/// Reads all of `replicas`, and appends the values of the first.
static void appendScales(Agent &agent, const Tcgen05Mma &mma,
                         std::span<const View> replicas, Mover reader,
                         std::vector<float> &values) {
  const View &scales = replicas.front();
  Pool::Lease tile = readAgreedScales(agent, mma, replicas, reader);
  int64_t count = scales.buffer->isSkipped ? 0 : scales.size();
  for (int64_t i = 0; i < count; ++i)
    values.push_back(static_cast<float>(decode(
        scales.buffer->type, readItem(scales.element(), tile.data(), i))));
  if (std::any_of(values.end() - count, values.end(),
                  [](float scale) { return scale < 0; }))
    agent.report(Check::NotModelled, "a negative value in the scales '",
                 scales.buffer->name, "' is not modelled: ue4m3 has no sign");
}

static std::vector<float> loadScales(Agent &agent, const Tcgen05Mma &mma,
                                     const View &scales, Mover reader) {
  std::vector<float> values;
  values.reserve(scales.size());
  if (!scales.buffer->splitScalesColumn) {
    appendScales(agent, mma, getReplicas(scales), reader, values);
    return values;
  }
  // Each half of N has its scales in the lanes of its half of the accumulator.
  View half = scales;
  half.storage[0].extent = half.storage[0].size = scales[0].extent / 2;
  for (size_t quarter : {0, 2}) {
    std::vector<View> replicas = getReplicas(half);
    appendScales(agent, mma, std::span(replicas).subspan(quarter, 2), reader,
                 values);
    half.offset += splitScalesHalf * half[0].stride;
  }
  return values;
}

/// Turns metadata from the hardware's order for 16- and 32-bit operands into a
/// row-major matrix, by swapping bit 3 of the row with bit 2 of the column.
static void deinterleave(std::byte *nibbles, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row + 8 < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      if (!(row & 8) && (column & 4))
        std::swap(nibbles[(row * columns) + column],
                  nibbles[((row + 8) * columns) + column - 4]);
}

BlockOperands::BlockOperands(Agent &agent, const Tcgen05Mma &mma, int peer,
                             Mover reader)
    : mma(mma) {
  a.push_back(loadFactor(agent, mma, inBlock(mma.a, peer), 1, reader));
  for (const View &copy : mma.upperA)
    a.push_back(loadFactor(agent, mma, inBlock(copy, peer), 1, reader));
  if (mma.aScales) {
    aScales = loadScales(agent, mma, inBlock(*mma.aScales, peer), reader);
    bScales = loadScales(agent, mma, inBlock(*mma.bScales, peer), reader);
  }
  if (mma.metadata) {
    metadata = readTile(agent, inBlock(*mma.metadata, peer), reader);
    checkMetadata(agent, mma, std::span(metadata.data(), mma.metadata->size()));
    if (mma.interleaved && mma.a.element().bits >= 16)
      deinterleave(metadata.data(), (*mma.metadata)[0].extent,
                   (*mma.metadata)[1].extent);
  }
}

MmaOperand BlockOperands::getA(int64_t half) const {
  MmaOperand matrix = a[mma.upperA.empty() ? 0 : half].matrix;
  if (mma.aScales) {
    matrix.scales = aScales.data();
    matrix.scaleRun = mma.getK() / (*mma.aScales)[1].extent;
  }
  if (mma.metadata) {
    matrix.metadata = metadata.data();
    matrix.chunk = mma.getSparseChunk();
  }
  return matrix;
}

const float *BlockOperands::getBScales(int64_t half) const {
  if (!mma.bScales)
    return nullptr;
  return bScales.data() + (half * mma.b[1].extent * (*mma.bScales)[1].extent);
}
