//===- QuadMma.cpp - mma.m8n8k4 on f16, four products in a warp -----------===//
//
// Each product belongs to two quads of lanes that are 16 apart.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/WarpMma.h"
#include "Numerics/Items.h"
#include "Units/TensorCores/Products.h"

using namespace mgpu::rt;

static constexpr int quadProducts = 4, quadSide = 8, quadDepth = 4;

/// Returns where the `i`-th element of a lane lies in a dense matrix. `member`
/// is the lane's position among the eight of its product.
using QuadPlace = int (*)(int member, int i);

// For an A, or a B as N x K.
static int placeAlongK(int member, int i) { return (member * quadDepth) + i; }
static int placeAcrossK(int member, int i) {
  return (((member & 4) + i) * quadDepth) + (member % 4);
}

static int placeHalfSum(int member, int i) { return (member * quadSide) + i; }
static int placeSingleSum(int member, int i) {
  return (((member & 5) + (i & 2)) * quadSide) + (i & 5) + (member & 2);
}

namespace {
struct QuadFragment {
  static QuadFragment ofOperand(bool runsAlongK) {
    return {runsAlongK ? placeAlongK : placeAcrossK, 2, 2};
  }
  static QuadFragment ofSums(const MmaType &type) {
    return type.is("f16") ? QuadFragment{placeHalfSum, 4, 2}
                          : QuadFragment{placeSingleSum, 8, 4};
  }

  using Matrix = std::array<std::byte, sizeof(float) * quadSide * quadSide>;
  Matrix gather(const Meeting &lanes, int product, int first) const;
  void scatter(const Meeting &lanes, int product,
               const std::byte *matrix) const;

  QuadPlace place;
  int registers, itemBytes;
};
} // namespace

static Operands getMember(const Meeting &lanes, int product, int member) {
  return lanes.getOperands((member / 4 * 16) + (product * 4) + (member % 4));
}

QuadFragment::Matrix QuadFragment::gather(const Meeting &lanes, int product,
                                          int first) const {
  Matrix matrix = {};
  int perWord = 4 / itemBytes;
  for (int member = 0; member < quadSide; ++member) {
    Inputs in = getMember(lanes, product, member).in + first;
    for (int i = 0; i < registers * perWord; ++i) {
      uint64_t bits = in[i / perWord] >> (i % perWord * 8 * itemBytes);
      copyItem(matrix.data() + (int64_t{place(member, i)} * itemBytes), &bits,
               itemBytes);
    }
  }
  return matrix;
}

void QuadFragment::scatter(const Meeting &lanes, int product,
                           const std::byte *matrix) const {
  // The elements of one register are neighbours in either layout.
  int perWord = 4 / itemBytes;
  for (int member = 0; member < quadSide; ++member)
    for (int i = 0; i < registers; ++i) {
      uint64_t word = 0;
      copyItem(&word,
               matrix + (int64_t{place(member, i * perWord)} * itemBytes), 4);
      getMember(lanes, product, member).out[i] = word;
    }
}

Action mgpu::rt::decodeQuadMma(Form &form, const WarpProduct &product) {
  auto takeIsRow = [&] {
    return form.require(form.takeOneOf({"row", "col"}), "two layouts") == 0;
  };
  auto a = QuadFragment::ofOperand(takeIsRow());
  auto b = QuadFragment::ofOperand(!takeIsRow());
  auto c = QuadFragment::ofSums(product.c);
  auto d = QuadFragment::ofSums(product.d);
  form.expect(a.registers + b.registers + c.registers, d.registers);
  return inWarp([=](Agent &warp, const Meeting &lanes) {
    noteUnknownBits(warp, "mma.m8n8k4 on f16");
    for (int i = 0; i < quadProducts; ++i) {
      Pool::Lease sums =
          product.run(warp, a.gather(lanes, i, 0).data(),
                      b.gather(lanes, i, a.registers).data(),
                      c.gather(lanes, i, a.registers + b.registers).data());
      d.scatter(lanes, i, sums.data());
    }
  });
}
