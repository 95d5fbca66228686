//===- Tcgen05Copies.cpp - Copies from shared to tensor memory ------------===//

#include "Entry/Instructions/Tcgen05.h"
#include "Units/TensorCores/Tcgen05.h"
#include "Units/TensorCores/Tcgen05Operands.h"
#include "Units/TensorMemory/TmemAccesses.h"

#include <cstring>

using namespace mgpu::rt;

namespace {
/// Each of these writes all lanes.
struct CopyShape {
  const char *name;
  /// Null for none.
  const char *multicast;
  int64_t rows, rowBytes;
  /// For each quarter of the lanes: which 32 rows of the source it gets.
  std::array<int, warpsPerWarpgroup> quarters;
};
} // namespace

static constexpr std::array<CopyShape, 5> copyShapes = {{
    {"128x256b", nullptr, 128, 32, {0, 1, 2, 3}},
    {"128x128b", nullptr, 128, 16, {0, 1, 2, 3}},
    {"64x128b", "warpx2::02_13", 64, 16, {0, 1, 0, 1}},
    {"64x128b", "warpx2::01_23", 64, 16, {0, 0, 1, 1}},
    {"32x128b", "warpx4", 32, 16, {0, 0, 0, 0}},
}};

static const CopyShape &takeCopyShape(Form &form) {
  for (const CopyShape &shape : copyShapes) {
    if (!shape.multicast && form.take(shape.name))
      return shape;
    if (!shape.multicast || !form.take(shape.multicast))
      continue;
    if (!form.take(shape.name))
      form.refuse(
          concat(".", shape.multicast, " needs the shape .", shape.name));
    return shape;
  }
  form.refuse("it needs a shape, and with fewer than 128 rows a multicast");
}

/// Returns the bits of the floats that it decompresses, if it does.
static std::optional<int> takeCompressedBits(Form &form) {
  if (!form.take("b8x16"))
    return std::nullopt;
  return form.require(form.takeOneOf({"b4x16_p64", "b6x16_p32"}),
                      "a source format") == 0
             ? 4
             : 6;
}

/// The shape `.4x256b` gives one row to each quarter of the lanes.
static Action decodeRefill(Form &form, bool paired) {
  std::optional<int> bits = takeCompressedBits(form);
  form.expect(2, 0);
  return issuedByLane([=](Agent &lane, Operands operands) {
    int64_t first = static_cast<uint32_t>(operands.in[0]) >> tmemLaneShift;
    if (first >= lanesPerWarp)
      lane.halt(Check::TmemBounds, "a copy of four rows starts below lane ",
                lanesPerWarp, ", but ", lane.id, " gives lane ", first);
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "PTX does not say which lanes a copy of four rows writes: mgpu "
             "takes every 32nd from that of its address";
    });
    std::array<int64_t, 2> starts = {first, 0}, steps = {lanesPerWarp, 1};
    std::array<int64_t, 2> sizes = {warpsPerWarpgroup, shiftedBytes};
    View target =
        viewTmemOperand(lane, "target", static_cast<uint16_t>(operands.in[0]),
                        {ElementType::U8, tmemLanes, shiftedBytes, 8})
            .slice({starts.data(), sizes.data(), steps.data()}, lane.site);
    View source = viewDescribed(lane, operands.in[1],
                                {ElementType::U8, sizes[0], sizes[1]});
    checkOperandLayout(lane, source, 1, "tcgen05.cp");
    Arrangement arrange;
    if (bits)
      arrange = [&](const std::byte *rows) {
        Pool::Lease tile = lane.leaseTile(target);
        spreadPadded(rows, *bits, target.size(), tile.data());
        return tile;
      };
    issueTcgen05Copy(lane, bits ? dropPadding(source, *bits) : source, target,
                     paired, arrange, /*refills=*/true);
  });
}

Action mgpu::rt::decodeTcgen05Copy(Form &form) {
  bool paired = takePairing(form);
  if (form.take("4x256b"))
    return decodeRefill(form, paired);
  CopyShape shape = takeCopyShape(form);
  std::optional<int> bits = takeCompressedBits(form);
  form.expect(2, 0);
  return issuedByLane([=](Agent &lane, Operands operands) {
    View target =
        viewTmemOperand(lane, "target", static_cast<uint32_t>(operands.in[0]),
                        {ElementType::U8, tmemLanes, shape.rowBytes, 8});
    View source = viewDescribed(lane, operands.in[1],
                                {ElementType::U8, shape.rows, shape.rowBytes});
    checkOperandLayout(lane, source, 1, "tcgen05.cp");
    auto arrange = [&](const std::byte *rows) {
      Pool::Lease tile = lane.leaseTile(target);
      int64_t bytes = lanesPerWarp * shape.rowBytes;
      for (int quarter = 0; quarter < warpsPerWarpgroup; ++quarter) {
        const std::byte *from =
            rows + (shape.quarters[quarter] * bytes * bits.value_or(8) / 8);
        std::byte *to = tile.data() + (quarter * bytes);
        if (bits)
          spreadPadded(from, *bits, bytes, to);
        else
          std::memcpy(to, from, bytes);
      }
      return tile;
    };
    issueTcgen05Copy(lane, bits ? dropPadding(source, *bits) : source, target,
                     paired, std::cref(arrange));
  });
}
