//===- Fragments.cpp - Matrices in the registers of a warp ----------------===//

#include "Entry/Instructions/Fragments.h"

#include "Numerics/Items.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

static constexpr int blockRows = 8;
static constexpr int lanesPerRow = 4;

static constexpr std::array<MmaType, 16> mmaTypes = {{
    {"f16", ElementType::F16, 16},
    {"bf16", ElementType::BF16, 16},
    {"tf32", ElementType::F32, 32},
    {"f32", ElementType::F32, 32},
    {"f64", ElementType::F64, 64},
    {"e4m3", ElementType::F8E4M3FN, 8},
    {"e5m2", ElementType::F8E5M2, 8},
    // These take a byte each, unless the instruction's kind packs them.
    {"e3m2", ElementType::F6E3M2FN, 8},
    {"e2m3", ElementType::F6E2M3FN, 8},
    {"e2m1", ElementType::F4E2M1FN, 8},
    {"s32", ElementType::I32, 32},
    {"s8", ElementType::I8, 8},
    {"u8", ElementType::U8, 8},
    {"s4", ElementType::I4, 4},
    {"u4", ElementType::U4, 4},
    {"b1", ElementType::U8, 1},
}};

MmaType mgpu::rt::getMmaType(std::string_view name) {
  return *std::ranges::find(mmaTypes, name, &MmaType::name);
}

std::optional<MmaType> mgpu::rt::takeMmaType(Form &form) {
  std::optional<int> position = std::apply(
      [&](const auto &...types) { return form.takeOneOf({types.name...}); },
      mmaTypes);
  return position ? std::optional(mmaTypes[*position]) : std::nullopt;
}

void mgpu::rt::takeSyncAligned(Form &form) {
  form.take("sync");
  form.take("aligned");
}

Fragment Fragment::ofOperand(int rows, int k, const MmaType &type) {
  int registerBits = std::max(type.bits, 32);
  return {
      rows,
      static_cast<int>(rows * k * type.bits / registerBits / threadsPerWarp),
      registerBits / 8};
}

Fragment Fragment::ofAccumulator(int rows, int n, const MmaType &type) {
  // A lane always has two neighbouring elements.
  Fragment fragment = ofOperand(rows, n, type);
  fragment.run = type.bits == 16 ? 1 : 2;
  return fragment;
}

/// Calls `move(party, register, getWord)` on each register, where
/// `getWord(lane)` is that lane's place in the matrix.
template <int Run, typename Word, typename Move>
static void forEachRegister(const Fragment &fragment, const Meeting &warp,
                            Word *matrix, const Move &move) {
  const int blocks = fragment.rows / blockRows;
  const int64_t runs = fragment.registers / Run / blocks;
  const int64_t rowWords = runs * lanesPerRow * Run;
  for (const Meeting::Party &party : warp.parties)
    for (int64_t block = 0; block < blocks; ++block)
      for (int64_t run = 0; run < runs; ++run)
        for (int i = 0; i < Run; ++i) {
          Word *corner = matrix + (block * blockRows * rowWords) +
                         (run * lanesPerRow * Run) + i;
          move(party, (((run * blocks) + block) * Run) + i,
               [=](int lane) -> Word & {
                 return corner[(lane / lanesPerRow * rowWords) +
                               (lane % lanesPerRow * int64_t{Run})];
               });
        }
}

template <typename Move>
static void moveRegisters(const Fragment &fragment, const Meeting &warp,
                          std::byte *matrix, const Move &move) {
  auto withWords = [&](auto *words) {
    if (fragment.run == 1)
      forEachRegister<1>(fragment, warp, words, move);
    else
      forEachRegister<2>(fragment, warp, words, move);
  };
  if (fragment.registerBytes == 4)
    withWords(reinterpret_cast<std::array<std::byte, 4> *>(matrix));
  else
    withWords(reinterpret_cast<std::array<std::byte, 8> *>(matrix));
}

/// Moves the usual accumulator: pairs of 32-bit registers of a whole warp, each
/// of which holds 8 x 8 elements. Returns false for any other fragment.
template <bool ToMatrix, typename Registers>
static bool movePairs(const Fragment &fragment, const Meeting &warp,
                      const Registers &list, int first, std::byte *matrix) {
  using Quad = uint32_t __attribute__((vector_size(16), aligned(4), may_alias));
  if (fragment.run != 2 || fragment.registerBytes != 4 ||
      warp.parties.front().lanes != allLanes ||
      std::any_of(list.names + first, list.names + first + fragment.registers,
                  [](uint32_t name) { return Register(name).getBits() != 32; }))
    return false;
  const int blocks = fragment.rows / blockRows;
  const int64_t rowQuads = fragment.registers / blocks;
  for (int pair = 0; pair < fragment.registers / 2; ++pair) {
    auto getQuads = [&](int index) {
      return reinterpret_cast<Quad *>(list.registers->template get<std::byte>(
          list.getName(first + (2 * pair) + index)));
    };
    Quad *even = getQuads(0), *odd = getQuads(1);
    Quad *row = reinterpret_cast<Quad *>(matrix) +
                (rowQuads * blockRows * (pair % blocks)) + (pair / blocks * 2L);
    for (int i = 0; i < blockRows; ++i, row += rowQuads) {
      Quad a = ToMatrix ? even[i] : row[0], b = ToMatrix ? odd[i] : row[1];
      if constexpr (ToMatrix) {
        row[0] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
        row[1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
      } else {
        even[i] = __builtin_shufflevector(a, b, 0, 2, 4, 6);
        odd[i] = __builtin_shufflevector(a, b, 1, 3, 5, 7);
      }
    }
  }
  return true;
}

void Fragment::gather(const Meeting &warp, int first, std::byte *matrix) const {
  if (movePairs<true>(*this, warp, warp.parties.front().operands.in, first,
                      matrix))
    return;
  moveRegisters(
      *this, warp, matrix,
      [first](const Meeting::Party &party, int64_t index, auto getWord) {
        const Inputs &in = party.operands.in;
        in.registers->readAll(in.getName(first + index), party.lanes,
                              [=](int lane, uint64_t value) {
                                std::memcpy(&getWord(lane), &value,
                                            sizeof(getWord(lane)));
                              });
      });
}

void Fragment::scatter(const Meeting &warp, int first,
                       const std::byte *matrix) const {
  if (movePairs<false>(*this, warp, warp.parties.front().operands.out, first,
                       const_cast<std::byte *>(matrix)))
    return;
  moveRegisters(
      *this, warp, const_cast<std::byte *>(matrix),
      [first](const Meeting::Party &party, int64_t index, auto getWord) {
        party.operands.out.setAll(first + index, party.lanes, [=](int lane) {
          uint64_t bits = 0;
          std::memcpy(&bits, &getWord(lane), sizeof(getWord(lane)));
          return bits;
        });
      });
}

Nibbles mgpu::rt::gatherMetadata(Agent &warp, const Meeting &lanes, int index,
                                 const MmaType &type, int k, bool isOrdered) {
  constexpr int rows = 16;
  int perRow = k / type.getChunk();
  int givers = perRow / 4;
  uint64_t selector = lanes.getUniform(warp, index + 1);
  checkSparsitySelector(warp, selector, perRow);
  // A register is split between the two rows, unless the elements are narrow.
  int run = type.bits >= 16 ? 4 : 8;
  Nibbles nibbles;
  for (int row = 0; row < rows; ++row)
    for (int chunk = 0; chunk < perRow; ++chunk) {
      int position = ((((chunk / run) * 2) + (row / 8)) * run) + (chunk % run);
      uint64_t lane =
          (int64_t{row} % 8 * 4) + (selector * givers) + (position / 8);
      uint64_t nibble =
          lanes.getOperands(lane).in[index] >> (position % 8 * 4) & 15;
      uint64_t first = nibble % 4, second = nibble / 4;
      if (type.getChunk() == 2
              ? nibble != 4 && nibble != 14
              : first == second || (isOrdered && first > second))
        warp.report(Check::BadMetadata, "lane ", lane, " of ", warp.id,
                    " gives the metadata ", nibble, " for chunk ", chunk,
                    " of row ", row, ", which this instruction does not take");
      nibbles[(row * perRow) + chunk] = static_cast<std::byte>(nibble);
    }
  return nibbles;
}

Pool::Lease mgpu::rt::spreadBits(Pool &pool, const std::byte *packed,
                                 int64_t count, int bits) {
  Pool::Lease items = pool.lease(count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t shift = i * bits % 8;
    uint64_t field = 0;
    copyItem(&field, packed + (i * bits / 8), shift + bits > 8 ? 2 : 1);
    items.data()[i] = static_cast<std::byte>(field >> shift & lowBits(bits));
  }
  return items;
}

void mgpu::rt::transposeItems(Pool &pool, std::byte *matrix, int64_t rows,
                              int64_t columns, int itemBytes) {
  Pool::Lease old = pool.lease(rows * columns * itemBytes);
  std::copy_n(matrix, rows * columns * itemBytes, old.data());
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      copyItem(matrix + (((column * rows) + row) * itemBytes),
               old.data() + (((row * columns) + column) * itemBytes),
               itemBytes);
}
