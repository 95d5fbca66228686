//===- MemoryTest.cpp - Region maps and views against plain models --------===//

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"

#include "gtest/gtest.h"

#include <numeric>
#include <random>
#include <set>

using namespace mgpu::rt;

namespace {
/// Gives the same numbers with every standard library.
class Random {
public:
  explicit Random(uint32_t seed) : engine(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool oneIn(int64_t cases) { return between(1, cases) == 1; }
  int64_t pick(const Shape &choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  std::vector<std::byte> bytes(int64_t count) {
    std::vector<std::byte> result(count);
    for (std::byte &byte : result)
      byte = static_cast<std::byte>(engine());
    return result;
  }

private:
  std::mt19937 engine;
};

/// A view as a table of its elements' offsets, in row-major order.
struct Model {
  static constexpr int64_t outside = -1;
  Shape shape;
  Shape offsets;
};
} // namespace

static Shape listBytes(const Span &span) {
  Shape addresses;
  for (int64_t run = 0; run < span.count; ++run)
    for (int64_t i = 0; i < span.bytes; ++i)
      addresses.push_back(span.address + (run * span.stride) + i);
  return addresses;
}

//===----------------------------------------------------------------------===//
// RegionMap
//===----------------------------------------------------------------------===//

static Span makeSpan(Random &random) {
  int64_t address = random.between(0, 300);
  if (random.oneIn(3))
    return {address, random.between(1, 200)};
  int64_t stride = random.pick({16, 16, 16, 7, 48});
  return {address, random.between(1, stride), random.between(2, 8), stride};
}

TEST(RegionMap, AgreesWithACellForEachByte) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    RegionMap<int64_t> map;
    Shape model(1024);
    for (int round = 0; round < 30; ++round) {
      // The change depends on the old cell, so a byte visited twice shows.
      Span span = makeSpan(random);
      int64_t add = random.between(1, 2);
      for (int64_t address : listBytes(span))
        model[address] = (model[address] + add) % 3;
      map.update(span,
                 [&](const Span &, int64_t &cell) { cell = (cell + add) % 3; });

      Span probe = makeSpan(random);
      Shape seen;
      map.visit(probe, [&](const Span &part, int64_t cell) {
        for (int64_t address : listBytes(part)) {
          EXPECT_EQ(cell, model[address]) << "byte " << address;
          seen.push_back(address);
        }
      });
      std::ranges::sort(seen);
      ASSERT_EQ(seen, listBytes(probe));
    }
  }
}

TEST(RegionMap, KeepsATileAsOneRegion) {
  auto countCells = [](int64_t rows) {
    RegionMap<int> map;
    map.update({4096 + 64, 128, rows, 4096},
               [](const Span &, int &cell) { cell = 1; });
    return map.size();
  };
  EXPECT_EQ(countCells(2), countCells(1000));
}

TEST(RegionMap, MergesEqualNeighbours) {
  RegionMap<int> whole;
  RegionMap<int> piecewise;
  auto set = [](const Span &, int &cell) { cell = 1; };
  whole.update({0, 100}, set);
  for (int64_t i = 0; i < 100; ++i)
    piecewise.update({i * 37 % 100, 1}, set);
  EXPECT_EQ(piecewise.size(), whole.size());
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static int64_t count(const Shape &shape) { return *countElements(shape); }

static Shape unravel(int64_t item, const Shape &shape) {
  Shape indices(shape.size());
  for (size_t d = shape.size(); d-- > 0; item /= shape[d])
    indices[d] = item % shape[d];
  return indices;
}

static int64_t lookUp(const Model &model, const Shape &indices) {
  int64_t item = 0;
  for (size_t d = 0; d < indices.size(); ++d) {
    if (indices[d] < 0 || indices[d] >= model.shape[d])
      return Model::outside;
    item = (item * model.shape[d]) + indices[d];
  }
  return model.offsets[item];
}

static Buffer makeBuffer(Random &random) {
  constexpr std::array types = {ElementType::I4, ElementType::I8,
                                ElementType::F16, ElementType::F32,
                                ElementType::F64};
  Buffer buffer{.space = Space::Shared,
                .type = types[random.between(0, std::ssize(types) - 1)],
                .swizzle = random.pick({0, 0, 32, 64, 128}),
                .address = 128 * random.between(0, 9)};
  int64_t rank = random.between(0, 3);
  int64_t untiled = random.between(0, rank);
  for (int64_t d = 0; d < rank; ++d) {
    int64_t tile = random.pick({1, 2, 3, 4, 8});
    buffer.shape.push_back(tile * random.between(1, 3));
    if (d >= untiled)
      buffer.tiling.push_back(tile);
  }
  return buffer;
}

/// A row-major grid of row-major tiles.
static Model layOut(const Buffer &buffer) {
  Model model{buffer.shape};
  Shape tile = buffer.tiling;
  tile.insert(tile.begin(), buffer.shape.size() - tile.size(), 1);
  for (int64_t item = 0; item < count(buffer.shape); ++item) {
    Shape indices = unravel(item, buffer.shape);
    int64_t inGrid = 0;
    int64_t inTile = 0;
    for (size_t d = 0; d < tile.size(); ++d) {
      inGrid = (inGrid * (buffer.shape[d] / tile[d])) + (indices[d] / tile[d]);
      inTile = (inTile * tile[d]) + (indices[d] % tile[d]);
    }
    model.offsets.push_back((inGrid * count(tile)) + inTile);
  }
  return model;
}

static void slice(Random &random, View &view, Model &model) {
  Shape starts, sizes, steps;
  Model result;
  uint64_t dropped = 0;
  for (size_t d = 0; d < model.shape.size(); ++d) {
    int64_t extent = model.shape[d];
    int64_t overhang = random.oneIn(5) ? 2 : 0;
    starts.push_back(
        random.oneIn(3) ? 0 : random.between(-overhang, extent - 1 + overhang));
    steps.push_back(random.pick({1, 1, 1, 2, 3, 4}));
    int64_t room = std::max<int64_t>((extent - starts[d]) / steps[d], 1);
    sizes.push_back(random.oneIn(2) ? room
                                    : random.between(1, room + overhang));
    if (sizes[d] == 1 && random.oneIn(2))
      dropped |= uint64_t{1} << d;
    else
      result.shape.push_back(sizes[d]);
  }
  for (int64_t item = 0; item < count(sizes); ++item) {
    Shape indices = unravel(item, sizes);
    for (size_t d = 0; d < indices.size(); ++d)
      indices[d] = starts[d] + (indices[d] * steps[d]);
    result.offsets.push_back(lookUp(model, indices));
  }
  view = view.slice({starts.data(), sizes.data(), steps.data(), dropped}, 0);
  model = result;
}

static void transpose(Random &random, View &view, Model &model) {
  Shape permutation(view.rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  for (int d = 1; d < view.rank; ++d)
    std::swap(permutation[d], permutation[random.between(0, d)]);
  Model result;
  for (int64_t d : permutation)
    result.shape.push_back(model.shape[d]);
  for (int64_t item = 0; item < count(result.shape); ++item) {
    Shape permuted = unravel(item, result.shape);
    Shape indices(view.rank);
    for (int d = 0; d < view.rank; ++d)
      indices[permutation[d]] = permuted[d];
    result.offsets.push_back(lookUp(model, indices));
  }
  view = view.transpose(permutation.data());
  model = result;
}

static void reshape(Random &random, View &view, Model &model) {
  if (view.overhangs())
    return;
  Shape shape = {view.size()};
  for (int64_t splits = random.between(0, 3); splits > 0; --splits) {
    int64_t factor = std::gcd(shape.back(), random.between(1, 12));
    shape.back() /= factor;
    shape.insert(shape.end() - random.between(0, 1), factor);
  }
  if (std::optional<View> result = view.reshape(shape)) {
    view = *result;
    model.shape = shape;
  }
}

/// Returns where bit `bit` of an element lies, counted in bits.
static int64_t locateBit(const Buffer &buffer, int64_t offset, int bit) {
  int64_t position = (offset * buffer.bits()) + bit;
  int64_t address = buffer.address + (position / 8);
  if (buffer.swizzle != 0)
    address ^= address / 128 % (buffer.swizzle / 16) * 16;
  return (address * 8) + (position % 8);
}

static void copyBit(const std::vector<std::byte> &from, int64_t source,
                    std::vector<std::byte> &to, int64_t target) {
  std::byte bit = (from[source / 8] >> (source % 8)) & std::byte{1};
  to[target / 8] &= ~(std::byte{1} << (target % 8));
  to[target / 8] |= bit << (target % 8);
}

static void checkAccesses(Random &random, const View &view,
                          const Model &model) {
  const Buffer &buffer = *view.buffer;
  int64_t itemBytes = view.element().itemBytes();
  std::vector<std::byte> maskItems = random.bytes(view.size());
  const std::byte *mask = random.oneIn(4) ? maskItems.data() : nullptr;
  std::vector<std::byte> memory =
      random.bytes(buffer.address + buffer.byteSize() + 128);
  std::vector<std::byte> tile = random.bytes(view.size() * itemBytes);

  std::set<int64_t> touched;
  std::vector<std::byte> gathered = tile;
  std::vector<std::byte> scattered = memory;
  for (int64_t item = 0; item < view.size(); ++item) {
    if (model.offsets[item] == Model::outside ||
        (mask && !isSelected(mask, item)))
      continue;
    gathered[item * itemBytes] = std::byte{0};
    for (int bit = 0; bit < buffer.bits(); ++bit) {
      int64_t inMemory = locateBit(buffer, model.offsets[item], bit);
      int64_t inTile = (item * itemBytes * 8) + bit;
      touched.insert(inMemory / 8);
      copyBit(memory, inMemory, gathered, inTile);
      copyBit(tile, inTile, scattered, inMemory);
    }
  }

  std::set<int64_t> covered;
  for (const Span &span : getFootprint(view, mask))
    for (int64_t address : listBytes(span))
      covered.insert(address);
  EXPECT_EQ(covered, touched);
  std::vector<std::byte> loaded = tile;
  gather(view, memory.data(), loaded.data(), mask);
  EXPECT_TRUE(loaded == gathered);
  scatter(view, memory.data(), tile.data(), mask);
  EXPECT_TRUE(memory == scattered);
}

TEST(View, AgreesWithATableOfOffsets) {
  constexpr std::array changes = {slice, slice, transpose, reshape};
  for (uint32_t seed = 0; seed < 4000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Buffer buffer = makeBuffer(random);
    View view = View::whole(buffer);
    Model model = layOut(buffer);
    for (int64_t left = random.between(0, 4); left > 0; --left)
      changes[random.between(0, std::ssize(changes) - 1)](random, view, model);
    ASSERT_EQ(view.shape(), model.shape);
    ASSERT_EQ(view.size() - view.sizeInside(),
              std::ranges::count(model.offsets, Model::outside));
    checkAccesses(random, view, model);
  }
}

TEST(View, ReshapesWhatStridesCanExpress) {
  Buffer buffer{.type = ElementType::F32, .shape = {4, 6}};
  View whole = View::whole(buffer);
  EXPECT_TRUE(whole.reshape(Shape{24}));
  EXPECT_TRUE(whole.reshape(Shape{3, 1, 8}));
  View transposed = whole.transpose(Shape{1, 0}.data());
  EXPECT_TRUE(transposed.reshape(Shape{2, 3, 2, 2}));
  EXPECT_FALSE(transposed.reshape(Shape{4, 6}));
}

TEST(View, ClipsExtremeSlices) {
  Buffer buffer{.type = ElementType::F32, .shape = {8}};
  auto countInside = [&](int64_t start, int64_t size, int64_t step) {
    return View::whole(buffer).slice({&start, &size, &step}, 0).sizeInside();
  };
  EXPECT_EQ(countInside(INT64_MIN, maxElements, 1), 0);
  EXPECT_EQ(countInside(INT64_MAX, 4, INT64_MAX), 0);
  EXPECT_EQ(countInside(7, 4, INT64_MAX), 1);
  EXPECT_EQ(countInside(INT64_MIN + 3, 4, INT64_MAX), 1);
  EXPECT_EQ(countInside(-5, maxElements, 1), 8);
}
