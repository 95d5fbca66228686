//===- MmaOperands.cpp - What both tensor cores do with operands ----------===//

#include "Units/TensorCores/MmaOperands.h"

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

/// The register checker has been told already, and this is no plain access.
static LoadedOperand loadRegisters(Agent &agent, const View &view) {
  ElementType type = view.buffer->type;
  const std::byte *memory = getMemory(agent, view);
  if (view.buffer->isSkipped || (!view.overhangs() && isRowMajor(view)))
    return {{type, memory + view.addressOf(view.offset), false}, {}};
  Pool::Lease tile = agent.leaseTile(view);
  fillItems(view.element(), tile.data(), view.size(), 0);
  gather(view, memory, tile.data());
  return {{type, tile.data(), false}, std::move(tile)};
}

/// Reading in the order of memory keeps the runs long.
static LoadedOperand fetchOperand(Agent &agent, const View &view,
                                  const Footprint &unwritten) {
  ElementType type = view.buffer->type;
  bool transposed = view[1].stride != 1;
  static constexpr std::array<int64_t, 2> swap = {1, 0};
  Pool::Lease tile = agent.leaseTile(view);
  if (view.overhangs())
    fillItems(view.element(), tile.data(), view.size(),
              agent.getFreshBits(type));
  fetch(agent, transposed ? view.transpose(swap.data()) : view, unwritten,
        tile.data());
  return {{type, tile.data(), transposed}, std::move(tile)};
}

LoadedOperand mgpu::rt::loadOperand(Agent &agent, const View &view,
                                    Mover reader, bool isPlain) {
  if (view.buffer->space == Space::Registers)
    return loadRegisters(agent, view);
  Footprint unwritten = noteView(agent, view, reader, Effect::Read);
  if (view.buffer->isSkipped)
    return {};
  if (!isPlain || view.buffer->space != Space::Shared || !unwritten.empty() ||
      agent.options.stopsAtNaN)
    return fetchOperand(agent, view, unwritten);

  OperandCache &cache = agent.getOwner(view.peer).operands;
  OperandCache::Floats floats = cache.find(view);
  if (!floats) {
    floats = std::make_shared<Pool::Lease>(
        unpack(fetchOperand(agent, view, {}).matrix, view[0].extent,
               view[1].extent, agent.worker.pool));
    cache.add(view, agent.worker.footprints.get(view), floats);
  }
  return {
      {.type = view.buffer->type, .unpacked = floats->as<float>()}, {}, floats};
}

bool mgpu::rt::checkOperandLayout(Agent &agent, const View &operand, int kDim,
                                  const char *op) {
  constexpr int64_t groupRows = 8;
  const BufferName &name = operand.buffer->name;
  int bits = operand.buffer->bits();
  int rowDim = operand[kDim].stride == 1 ? kDim : 1 - kDim;
  const Dim &row = operand[rowDim];
  const Dim &column = operand[1 - rowDim];
  int64_t width = std::max<int64_t>(operand.swizzle, 16);
  int64_t rowLength = width * 8 / bits;
  bool rowsFit =
      row.stride == 1 && row.step == 1 &&
      (row.tile == 0 ? row.size <= rowLength : row.tile == rowLength);
  bool groupsFit = column.stride == rowLength && column.step == 1 &&
                   column.tile % groupRows == 0 &&
                   column.phase % groupRows == 0;
  if (!rowsFit || !groupsFit) {
    agent.report(Check::OperandLayout, op, " needs '", name,
                 "' stored in tiles of ", groupRows, " rows of ", width,
                 " bytes, to match ",
                 operand.swizzle != 0 ? "its swizzle" : "having no swizzle",
                 ", but its rows are ", column.stride * bits / 8,
                 " bytes apart; allocate it with ",
                 term(Term::Tiling, groupRows, rowLength));
    return false;
  }
  int64_t address = operand.addressOf(operand.firstOffset());
  if (address % 16 != 0)
    agent.report(Check::TileAlignment, "a ", op,
                 " operand must be aligned to 16 "
                 "bytes, but this view of '",
                 name, "' is at byte ", address);
  else if (operand.swizzle != 0 && address / width % groupRows != 0)
    agent.report(Check::SwizzlePhase, "a ", op,
                 " operand must start in the first "
                 "row of its swizzle pattern, which repeats every ",
                 groupRows * width, " bytes, but this view of '", name,
                 "' is at byte ", address);
  return true;
}
