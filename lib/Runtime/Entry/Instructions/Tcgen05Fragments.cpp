//===- Tcgen05Fragments.cpp - Loads and stores of tensor memory -----------===//

#include "Entry/Instructions/Fragments.h"
#include "Entry/Instructions/Tcgen05.h"
#include "Numerics/Reduce.h"
#include "Units/TensorMemory/TmemAccesses.h"

#include <bit>

using namespace mgpu::rt;

namespace {
struct Cell {
  int lane, column;
};

/// How the registers of a warp lie in a box of tensor memory.
struct FragmentShape {
  const char *name;
  /// Two boxes count as one on top of the other.
  int boxes;
  int lanesPerBox;
  /// For each repetition, in each thread.
  int registers;
  Cell (*place)(int thread, int index);
};

/// What a load and a store have in common.
class TmemFragment {
public:
  /// `packing` is the modifier that gives each half of a register a cell.
  TmemFragment(Form &form, const char *packing);

  /// Counts the address, and the distance to a second box.
  size_t countAddressInputs() const { return shape->boxes; }
  bool hasOneLanePerThread() const {
    return int64_t{shape->boxes} * shape->lanesPerBox == threadsPerWarp;
  }

  /// Calls `use(view, cells)` with each box and its part of `tile`.
  template <typename Use>
  void forEachBox(Agent &warp, const Meeting &meeting, uint32_t *tile,
                  const Use &use) const {
    uint64_t address = meeting.getUniform(warp, 0);
    for (int box = 0; box < shape->boxes; ++box) {
      if (box > 0)
        address += meeting.getUniform(warp, 1);
      View view = findBox(warp, static_cast<uint32_t>(address));
      use(view, reinterpret_cast<std::byte *>(tile + (box * view.size())));
    }
  }

  Pool::Lease leaseTile(Agent &warp) const {
    return warp.worker.pool.lease(threadsPerWarp * registers *
                                  cellsPerRegister * tmemCellBytes);
  }

  /// These move between a tile and the registers from the `first` input on.
  void toRegisters(const uint32_t *tile, const Meeting &warp) const;
  void fromRegisters(uint32_t *tile, const Meeting &warp, size_t first) const;

  int registers;
  int cellsPerRegister;

private:
  View findBox(Agent &warp, int64_t address) const;
  int findCell(int thread, int index) const {
    Cell cell = shape->place(thread, index);
    return (cell.lane * columns) + (cell.column * cellsPerRegister);
  }

  const FragmentShape *shape;
  int columns;
  /// A register's cell is the sum of its thread's and that of its index.
  std::array<int, threadsPerWarp> threadCells;
};
} // namespace

static constexpr std::array<FragmentShape, 5> fragmentShapes = {{
    {"32x32b", 1, 32, 1, [](int t, int i) { return Cell{t, i}; }},
    {"16x32bx2", 2, 16, 1, [](int t, int i) { return Cell{t, i}; }},
    {"16x64b", 1, 16, 1,
     [](int t, int i) {
       return Cell{(t / 4) + (t % 2 * 8), (t / 2 % 2) + (i * 2)};
     }},
    {"16x128b", 1, 16, 2,
     [](int t, int i) {
       return Cell{(t / 4) + (i % 2 * 8), (t % 4) + (i / 2 * 4)};
     }},
    {"16x256b", 1, 16, 4,
     [](int t, int i) {
       return Cell{(t / 4) + (i / 2 % 2 * 8),
                   (t % 4 * 2) + (i % 2) + (i / 4 * 8)};
     }},
}};

TmemFragment::TmemFragment(Form &form, const char *packing)
    : cellsPerRegister(form.take(packing) ? 2 : 1) {
  constexpr int mostRegisters = 128;
  takeSyncAligned(form);
  shape = std::ranges::find_if(fragmentShapes, [&](const FragmentShape &row) {
    return form.take(row.name);
  });
  if (shape == fragmentShapes.end())
    form.refuse("it needs a shape such as .32x32b");
  int repeats = form.require(form.takeNumber("x"), "a count such as .x4");
  if (!std::has_single_bit(static_cast<unsigned>(repeats)) ||
      repeats > mostRegisters / shape->registers || repeats < 1)
    form.refuse(concat("its count must be a power of two up to ",
                       mostRegisters / shape->registers));
  registers = repeats * shape->registers;
  columns = static_cast<int>(threadsPerWarp) * registers * cellsPerRegister /
            (shape->boxes * shape->lanesPerBox);
  forEachLane(allLanes,
              [&](int thread) { threadCells[thread] = findCell(thread, 0); });
}

void TmemFragment::toRegisters(const uint32_t *tile,
                               const Meeting &warp) const {
  for (const auto &[lanes, site, operands] : warp.parties) {
    for (int i = 0; i < registers; ++i) {
      const uint32_t *cells = tile + findCell(0, i);
      if (cellsPerRegister == 1)
        operands.out.setAll(
            i, lanes, [&](int thread) { return cells[threadCells[thread]]; });
      else
        operands.out.setAll(i, lanes, [&](int thread) {
          const uint32_t *pair = cells + threadCells[thread];
          return (pair[0] & 0xFFFF) | pair[1] << 16;
        });
    }
  }
}

void TmemFragment::fromRegisters(uint32_t *tile, const Meeting &warp,
                                 size_t first) const {
  for (const auto &[lanes, site, operands] : warp.parties) {
    for (int i = 0; i < registers; ++i) {
      auto store = [&, cells = tile + findCell(0, i)](int thread,
                                                      uint64_t word) {
        auto value = static_cast<uint32_t>(word);
        uint32_t *cell = cells + threadCells[thread];
        cell[0] = cellsPerRegister == 1 ? value : value & 0xFFFF;
        if (cellsPerRegister == 2)
          cell[1] = value >> 16;
      };
      operands.in.registers->readAll(
          operands.in.getName(static_cast<int64_t>(first) + i), lanes, store);
    }
  }
}

View TmemFragment::findBox(Agent &warp, int64_t address) const {
  int64_t lane = address >> tmemLaneShift;
  // Hardware gives a warp its own quarter, and compilers count on that: they
  // leave the quarter out of the address.
  if (lane < lanesPerWarp && warp.id.warp != 0) {
    warp.report(Check::ImpliedLanes, warp.id, " reaches only lanes ",
                warp.id.warp * lanesPerWarp, ":",
                (warp.id.warp + 1) * lanesPerWarp, ", but names lane ", lane);
    lane += warp.id.warp * lanesPerWarp;
  }
  std::array<int64_t, 2> starts = {lane, address & 0xFFFF};
  std::array<int64_t, 2> sizes = {shape->lanesPerBox, columns};
  View view = viewCells(warp).slice({starts.data(), sizes.data()}, warp.site);
  checkBounds(warp, view, Check::TmemBounds);
  checkOwnLanes(warp, view);
  return view;
}

namespace {
struct RowReduction {
  MgpuiReduction op;
  ElementType type;
  FloatMode mode;
};
} // namespace

static RowReduction takeRowReduction(Form &form, const TmemFragment &fragment) {
  bool isMax =
      form.require(form.takeOneOf({"min", "max"}), ".min or .max") == 1;
  static constexpr std::array types = {ElementType::F32, ElementType::I32,
                                       ElementType::U32};
  ElementType type = types[form.require(form.takeOneOf({"f32", "s32", "u32"}),
                                        ".f32, .s32 or .u32")];
  if (!fragment.hasOneLanePerThread() || fragment.registers < 2 ||
      fragment.cellsPerRegister != 1)
    form.refuse("a load reduces only in the shapes .32x32b and .16x32bx2, from "
                ".x2 on, and without packing");
  bool isFloat = type == ElementType::F32;
  return {isMax ? MgpuiReduceMax : MgpuiReduceMin,
          type,
          {isFloat && form.take("abs"), isFloat && form.take("NaN")}};
}

Action mgpu::rt::decodeTmemLoad(Form &form) {
  TmemFragment fragment(form, "pack::16b");
  std::optional<RowReduction> reduction;
  if (form.take("red"))
    reduction = takeRowReduction(form, fragment);
  else
    form.take("b32");
  form.expect(fragment.countAddressInputs(),
              fragment.registers + (reduction ? 1 : 0));
  return inWarp([=](Agent &warp, const Meeting &meeting) {
    Pool::Lease lease = fragment.leaseTile(warp);
    auto *tile = lease.as<uint32_t>();
    fragment.forEachBox(
        warp, meeting, tile,
        [&](const View &box, std::byte *cells) { loadTmem(warp, box, cells); });
    if (warp.skipsValues)
      return;
    fragment.toRegisters(tile, meeting);
    if (!reduction)
      return;
    std::array<uint32_t, threadsPerWarp> reduced;
    reduceRows(reduction->op, reduction->type, reduction->mode, lease.data(),
               threadsPerWarp, fragment.registers,
               reinterpret_cast<std::byte *>(reduced.data()));
    meeting.forEach([&](int thread, Operands operands) {
      operands.out[fragment.registers] = reduced[thread];
    });
  });
}

Action mgpu::rt::decodeTmemStore(Form &form) {
  TmemFragment fragment(form, "unpack::16b");
  form.take("b32");
  size_t first = fragment.countAddressInputs();
  form.expect(first + fragment.registers, 0);
  return inWarp([=](Agent &warp, const Meeting &meeting) {
    Pool::Lease lease = fragment.leaseTile(warp);
    auto *tile = lease.as<uint32_t>();
    fragment.fromRegisters(tile, meeting, first);
    fragment.forEachBox(warp, meeting, tile,
                        [&](const View &box, const std::byte *cells) {
                          storeTmem(warp, box, cells);
                        });
  });
}
