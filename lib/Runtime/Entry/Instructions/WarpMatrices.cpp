//===- WarpMatrices.cpp - Loads, stores and transposes of fragments -------===//

#include "Entry/Instructions/Fragments.h"
#include "Entry/Instructions/WarpMma.h"
#include "Units/Accesses/WarpAccesses.h"

using namespace mgpu::rt;

static constexpr int64_t rowBytes = 16;

namespace {
/// One of the matrices of an instruction, row by row.
using SmallMatrix = std::array<std::byte, 16 * rowBytes>;
/// The rows of all, by the lane that gives their address.
using Rows = std::array<std::array<std::byte, rowBytes>, threadsPerWarp>;

/// What ldmatrix and stmatrix have in common.
struct MatrixTransfer {
  explicit MatrixTransfer(Form &form);

  /// Returns the address that `lane` gives for a row.
  uint64_t getAddress(Agent &warp, const Meeting &lanes, int lane) const {
    checkSpace(warp, lanes.getOperands(lane).in[0], lane);
    return lanes.getOperands(lane).in[0];
  }
  void checkSpace(Agent &warp, uint64_t address, int lane) const;
  /// Moves all rows in one step, unless that could give a finding.
  bool moveAtOnce(Agent &warp, const Meeting &lanes, Effect effect,
                  Rows &all) const;

  int matrices;
  bool transposes;
  StateSpace space;
  /// Of each matrix in memory.
  int rows = 8;
  int itemBytes = 2;
};

struct Row {
  uint64_t address;
  std::array<std::byte, rowBytes> bytes;
};
} // namespace

MatrixTransfer::MatrixTransfer(Form &form)
    : matrices(1 << form.require(form.takeOneOf({"x1", "x2", "x4"}),
                                 ".x1, .x2 or .x4")),
      transposes(form.take("trans")),
      space(form.takeSpace().value_or(StateSpace::Generic)) {
  takeSyncAligned(form);
  if (space != StateSpace::Generic && space != StateSpace::Shared)
    form.refuse("it reaches only its block's shared memory");
}

void MatrixTransfer::checkSpace(Agent &warp, uint64_t address, int lane) const {
  if (space != StateSpace::Generic)
    return;
  Pointer row = resolve(warp, address, space);
  if (row.buffer->space != Space::Shared || row.peer != noPeer)
    warp.halt(Check::Bounds,
              "this op reaches only its own block's shared memory, but lane ",
              lane, " of ", warp.id, " gives it '", row.buffer->name, "'");
}

bool MatrixTransfer::moveAtOnce(Agent &warp, const Meeting &lanes,
                                Effect effect, Rows &all) const {
  auto move = [&](const ClearedLanes &cleared) {
    forEachLane(cleared.lanes, [&](int lane) {
      if (effect == Effect::Read)
        std::memcpy(&all[lane], cleared.at(lane), rowBytes);
      else
        std::memcpy(cleared.at(lane), &all[lane], rowBytes);
    });
  };
  return lanes.parties.size() == 1 &&
         accessRows(Warp::of(warp), allLanes >> (32 - (matrices * rows)),
                    lanes.parties.front().operands.in,
                    {space, rowBytes, effect}, std::cref(move));
}

static Action checkUnusedRows(const MatrixTransfer &load) {
  Action action = inLane([load](Agent &lane, Operands operands) {
    load.checkSpace(lane, operands.in[0], lane.id.lane);
    Pointer row = resolve(lane, operands.in[0], load.space);
    checkAlignment(lane, row, rowBytes);
    if (!isInside(row, rowBytes))
      lane.report(Check::Bounds, lane.id, " reaches outside '",
                  row.buffer->name, "': it takes a row at byte ", row.offset);
  });
  action.runAtOnce = [load](Warp &warp, LaneMask lanes, Operands operands) {
    lanes &= allLanes >> (32 - (load.matrices * load.rows));
    return lanes ^ findInSharedMemory(warp, lanes, operands.in,
                                      {load.space, rowBytes, Effect::Read});
  };
  return action;
}

static Action decodeLoadMatrix(Form &form) {
  MatrixTransfer load(form);
  enum Shape : uint8_t { M8N8, M8N16, M16N16 };
  int shape =
      form.require(form.takeOneOf({"m8n8", "m8n16", "m16n16"}), "a shape");
  int packedBits = 0;
  if (shape != M8N8 && form.take("b8x16"))
    packedBits = form.require(form.takeOneOf({"b4x16_p64", "b6x16_p32"}),
                              "a source format") == 0
                     ? 4
                     : 6;
  else if (shape == M8N16 || !form.take(shape == M8N8 ? "b16" : "b8"))
    form.refuse("its type does not fit its shape");
  if (shape != M8N8) {
    if (load.transposes != (shape == M16N16))
      form.refuse("bytes are transposed in .m16n16, and only there");
    load.itemBytes = 1;
    load.rows = shape == M16N16 ? 16 : 8;
  }
  if (int64_t{load.matrices} * load.rows > threadsPerWarp)
    form.refuse("it has more rows than lanes");
  Fragment fragment{load.rows, load.rows / 8};
  form.expect(1, int64_t{load.matrices} * fragment.registers);
  // Compilers remove such a load, and Pallas leaves one before each of its
  // stores. One that stayed could only fault.
  if (!form.signature.isUsed)
    return checkUnusedRows(load);

  return inWarp([=](Agent &warp, const Meeting &lanes) {
    Rows all;
    if (!load.moveAtOnce(warp, lanes, Effect::Read, all))
      for (int lane = 0; lane < load.matrices * load.rows; ++lane)
        loadBytes(warp, load.getAddress(warp, lanes, lane), load.space,
                  all[lane], rowBytes);
    for (int index = 0; index < load.matrices; ++index) {
      SmallMatrix matrix;
      for (int row = 0; row < load.rows; ++row) {
        std::span bytes(&matrix[row * rowBytes], rowBytes);
        std::ranges::copy(all[(index * load.rows) + row], bytes.begin());
        if (packedBits != 0)
          std::copy_n(
              spreadBits(warp.worker.pool, bytes.data(), rowBytes, packedBits)
                  .data(),
              rowBytes, bytes.data());
      }
      if (load.transposes)
        transposeItems(warp.worker.pool, matrix.data(), load.rows, load.rows,
                       load.itemBytes);
      fragment.scatter(lanes, index * fragment.registers, matrix.data());
    }
  });
}

/// A register of `.m16n8` has two bytes of one row, and two of the row eight
/// below. Returns those rows in their order.
static SmallMatrix separateRows(const SmallMatrix &registers) {
  SmallMatrix matrix;
  for (int64_t lane = 0; lane < threadsPerWarp; ++lane)
    for (int64_t half = 0; half < 2; ++half)
      std::copy_n(&registers[(lane * 4) + (half * 2)], 2,
                  &matrix[((half * threadsPerWarp) + lane) * 2]);
  return matrix;
}

/// Rows that lie side by side make one access, which is cheaper to check.
static void storeRows(Agent &warp, StateSpace space, std::span<Row> rows) {
  std::ranges::sort(rows, {}, &Row::address);
  for (size_t i = 1; i < rows.size(); ++i)
    if (rows[i].address == rows[i - 1].address)
      warp.report(rows[i].bytes == rows[i - 1].bytes ? Check::ReplicatedStore
                                                     : Check::Race,
                  "two lanes of ", warp.id, " give this op the same row of '",
                  resolve(warp, rows[i].address, space).buffer->name,
                  "', and nothing says which is stored last");
  std::array<std::byte, size_t{threadsPerWarp} * rowBytes> run;
  while (!rows.empty()) {
    uint64_t start = rows.front().address;
    Pointer place = resolve(warp, start, space);
    size_t size = 0;
    do {
      std::ranges::copy(rows.front().bytes, &run[size]);
      size += rowBytes;
      rows = rows.subspan(1);
    } while (!rows.empty() && rows.front().address == start + size &&
             std::cmp_less(place.offset + size, place.buffer->byteSize()));
    storeBytes(warp, start, space, std::span(run).first(size), rowBytes);
  }
}

static Action decodeStoreMatrix(Form &form) {
  MatrixTransfer store(form);
  bool hasBytes = form.require(form.takeOneOf({"m8n8", "m16n8"}), "a shape");
  if (!form.take(hasBytes ? "b8" : "b16"))
    form.refuse("its type does not fit its shape");
  if (hasBytes && !store.transposes)
    form.refuse("it needs .trans");
  store.itemBytes = hasBytes ? 1 : 2;
  form.expect(1 + store.matrices, 0);

  return inWarp([=](Agent &warp, const Meeting &lanes) {
    Rows all;
    for (int index = 0; index < store.matrices; ++index) {
      SmallMatrix matrix;
      Fragment{8, 1}.gather(lanes, 1 + index, matrix.data());
      if (hasBytes)
        matrix = separateRows(matrix);
      if (store.transposes)
        transposeItems(warp.worker.pool, matrix.data(),
                       rowBytes / store.itemBytes, store.rows, store.itemBytes);
      std::memcpy(&all[size_t{8} * index], matrix.data(), 8 * rowBytes);
    }
    if (store.moveAtOnce(warp, lanes, Effect::Write, all))
      return;
    std::vector<Row> rows;
    rows.reserve(threadsPerWarp);
    for (int lane = 0; lane < 8 * store.matrices; ++lane)
      rows.push_back({store.getAddress(warp, lanes, lane), all[lane]});
    storeRows(warp, store.space, rows);
  });
}

static Action decodeMoveMatrix(Form &form) {
  takeSyncAligned(form);
  if (!form.take("m8n8") || !form.take("trans") || !form.take("b16"))
    form.refuse("it needs .m8n8.trans.b16");
  form.expect(1, 1);
  return inWarp([](Agent &warp, const Meeting &lanes) {
    SmallMatrix matrix;
    Fragment fragment{8, 1};
    fragment.gather(lanes, 0, matrix.data());
    transposeItems(warp.worker.pool, matrix.data(), 8, 8, 2);
    fragment.scatter(lanes, 0, matrix.data());
  });
}

void mgpu::rt::addWarpMatrices(Decoders &instructions) {
  instructions[Op::Ldmatrix] = decodeLoadMatrix;
  instructions[Op::Stmatrix] = decodeStoreMatrix;
  instructions[Op::Movmatrix] = decodeMoveMatrix;
  addWarpMma(instructions);
  addWmma(instructions);
}
