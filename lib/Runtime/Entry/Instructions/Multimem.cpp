//===- Multimem.cpp - Accesses to the copies on all devices ---------------===//

#include "Entry/Instructions/Accesses.h"

#include "Numerics/Items.h"
#include "Units/Atomics/Atomics.h"
#include "Units/Atomics/FlagAccesses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

namespace {
/// What the three instructions have in common.
struct MultimemAccess {
  MultimemAccess(Form &form, int allowedOrder);

  /// Returns the elements at `address`, on all devices.
  View view(Agent &lane, uint64_t address) const;
  /// Returns what moves the elements as one plain access, if that will do.
  std::optional<Mover> findPlainMover(Agent &lane, const View &all) const;
  int countElements() const { return registers * perRegister; }
  int getShift(int element) const {
    return element % perRegister * getInfo(type).bits;
  }
  /// Returns the bits of an element from a list of registers.
  uint64_t getElement(Inputs values, int element) const {
    return values[element / perRegister] >> getShift(element);
  }

  /// Absent for a weak access.
  std::optional<Semantics> semantics;
  ElementType type;
  int registers, perRegister = 1;
};

/// Room for the longest vector.
using MultimemTile = std::array<std::byte, 16>;
} // namespace

MultimemAccess::MultimemAccess(Form &form, int allowedOrder)
    : registers(takeVectorLength(form)) {
  std::optional<int> order = form.takeOrder();
  if (order)
    semantics = {*order, form.require(form.takeScope(), "a scope")};
  else if (form.opcode.is(Op::MultimemRed))
    semantics = {0, MgpuiScopeSystem};
  else
    form.take("weak");
  if (order.value_or(0) & ~allowedOrder)
    form.refuse("it cannot have that order");
  form.take("global");

  using enum ElementType;
  static constexpr std::array<std::pair<ElementType, int>, 6> packings = {
      {{F16, 2},
       {BF16, 2},
       {F8E4M3FN, 2},
       {F8E5M2, 2},
       {F8E4M3FN, 4},
       {F8E5M2, 4}}};
  if (std::optional<int> packed = form.takeOneOf(
          {"f16x2", "bf16x2", "e4m3x2", "e5m2x2", "e4m3x4", "e5m2x4"}))
    std::tie(type, perRegister) = packings[*packed];
  else
    type = form.require(form.takeType(), "a type");
  int bits = countElements() * getInfo(type).bits;
  if (getInfo(type).bits < 8 || bits < 32 || bits > 128)
    form.refuse("no multimem access has that width");
}

View MultimemAccess::view(Agent &lane, uint64_t address) const {
  Pointer start = resolveAny(lane, address, StateSpace::Global);
  if (!start.buffer->isMultimem())
    lane.halt(Check::MultimemMisuse, lane.id,
              " gives a multimem instruction an ordinary address of '",
              start.buffer->name, "'");
  checkAlignment(lane, start,
                 int64_t{countElements()} * getInfo(type).bits / 8);
  if (countElements() > 1 && semantics && semantics->order != 0)
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "PTX gives the elements of this op no order, and mgpu tries only "
             "one";
    });
  View elements = viewAt(lane, start, type, countElements());
  if (!checkBounds(lane, elements))
    throw Halt();
  return elements;
}

/// Compilers move whole arrays with relaxed ops, and a flag for each element
/// would take a thousand times their memory. One is needed only where other
/// atomics have been. The checker says so if more come later, with no order.
std::optional<Mover> MultimemAccess::findPlainMover(Agent &lane,
                                                    const View &all) const {
  if (!semantics)
    return Mover();
  bool needsFlags = semantics->order != 0;
  forEachPart(all, {}, [&](const View &part, Mover) {
    FlagTable *flags = findFlags(lane, *part.buffer, noPeer);
    needsFlags |=
        flags && flags->hasAnyIn(part.addressOf(part.offset),
                                 part.size() * getInfo(type).itemBytes());
  });
  return needsFlags ? std::nullopt
                    : std::optional(Mover{.waivedScope = semantics->scope});
}

static Action decodeMultimemLoad(Form &form) {
  MultimemAccess access(form, MgpuiOrderAcquire);
  MgpuiReduction reduction = form.require(form.takeReduction(), "an operation");
  // Narrow floats are always added in f32 (GL5).
  form.takeOneOf({"acc::f16", "acc::f32"});
  form.expect(1, access.registers);
  return inLane([=](Agent &lane, Operands operands) {
    View all = access.view(lane, operands.in[0]);
    checkReduction(lane, Reducer::MultimemLoad, reduction, access.type);
    const ElementInfo &info = all.element();
    std::vector<std::vector<std::byte>> tiles;
    std::optional<Mover> plain = access.findPlainMover(lane, all);
    forEachPart(all, plain.value_or(Mover()),
                [&](const View &part, Mover mover) {
                  std::byte *tile =
                      tiles.emplace_back(all.size() * info.itemBytes()).data();
                  if (plain)
                    return readView(lane.startQuery(), part, mover, tile);
                  for (int64_t i = 0; i < all.size(); ++i)
                    Atomic{lane, takeElement(lane.startQuery(), part, &i),
                           *access.semantics,
                           /*isMultimem=*/true}
                        .load(tile + (i * info.itemBytes()));
                });
    MultimemTile result;
    reduceAcross(reduction, access.type, tiles, result.data());
    std::array<uint64_t, MultimemTile().size()> words = {};
    for (int i = 0; i < access.countElements(); ++i)
      words[i / access.perRegister] |= readItem(info, result.data(), i)
                                       << access.getShift(i);
    for (int i = 0; i < access.registers; ++i)
      operands.out[i] = words[i];
  });
}

static void storePlainly(Agent &lane, const View &all, Mover mover,
                         const MultimemTile &tile) {
  forEachPart(all, mover, [&](const View &part, Mover writer) {
    // All lanes store a scalar (LN3).
    writer.changesNothing = std::equal(
        tile.data(), tile.data() + (part.size() * part.element().itemBytes()),
        getMemory(lane, part) + part.addressOf(part.offset));
    writeView(lane, part, writer, tile.data());
  });
}

static Action decodeMultimemStore(Form &form) {
  MultimemAccess access(form, MgpuiOrderRelease);
  form.expect(1 + access.registers, 0);
  return inLane([=](Agent &lane, Operands operands) {
    View all = access.view(lane, operands.in[0]);
    const ElementInfo &info = all.element();
    MultimemTile tile;
    for (int i = 0; i < access.countElements(); ++i)
      writeItem(info, tile.data(), i, access.getElement(operands.in + 1, i));
    // After a fence, even a relaxed store releases.
    std::span<FenceState> fences = lane.findFences();
    bool releases =
        access.semantics && !fences.empty() && !fences.front().released.empty();
    if (std::optional<Mover> plain = access.findPlainMover(lane, all);
        plain && !releases)
      return storePlainly(lane.start(), all, *plain, tile);
    for (int64_t i = 0; i < all.size(); ++i)
      Atomic{lane, takeElement(lane.startQuery(), all, &i), *access.semantics}
          .store(tile.data() + (i * info.itemBytes()));
  });
}

static Action decodeMultimemRed(Form &form) {
  MultimemAccess access(form, MgpuiOrderRelease);
  MgpuiReduction reduction = form.require(form.takeReduction(), "an operation");
  Semantics semantics = form.require(access.semantics, "an order");
  form.expect(1 + access.registers, 0);
  return inLane([=](Agent &lane, Operands operands) {
    View all = access.view(lane, operands.in[0]);
    for (int i = 0; i < access.countElements(); ++i) {
      int64_t index = i;
      uint64_t value = access.getElement(operands.in + 1, i);
      reduceAtomically(lane.start(), takeElement(lane, all, &index), semantics,
                       reduction, &value);
    }
  });
}

void mgpu::rt::addMultimem(Decoders &instructions) {
  instructions[Op::MultimemLdReduce] = decodeMultimemLoad;
  instructions[Op::MultimemSt] = decodeMultimemStore;
  instructions[Op::MultimemRed] = decodeMultimemRed;
}
