//===- Atomics.cpp - Atomic loads, stores and updates ---------------------===//

#include "Entry/Instructions/Accesses.h"

#include "Numerics/Items.h"
#include "Numerics/Reduce.h"
#include "Units/Accesses/WarpAccesses.h"
#include "Units/Atomics/Atomics.h"
#include "Units/Atomics/FlagAccesses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// The registers of the longest vector.
using Words = std::array<uint64_t, 8>;

static Words takeWords(Inputs inputs, int count) {
  return inputs.take<Words().size()>(count);
}

/// Calls `use(whole, index, i)` for each element of an access. A vector is
/// atomic only element by element.
template <typename Use>
static void forEachAtomicElement(Agent &lane, uint64_t address,
                                 const Transfer &transfer, Semantics semantics,
                                 const Use &use) {
  if (transfer.isWide)
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "this atomic of 128 bits is checked as two of 64";
    });
  else if (transfer.count > 1 && semantics.order != 0)
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "PTX gives the elements of this op no order, and mgpu tries only "
             "one";
    });
  Pointer start = resolve(lane, address, transfer.space);
  checkAlignment(lane, start, transfer.getBytes());
  View whole = View::whole(reinterpret(lane, *start.buffer, transfer.type));
  whole.peer = start.peer;
  for (int i = 0; i < transfer.count; ++i)
    use(whole, (start.offset / transfer.getItemBytes()) + i, i);
}

static Atomic startAtomic(Agent &lane, const View &whole, int64_t index,
                          Semantics semantics) {
  return {lane, takeElement(lane.startQuery(), whole, &index), semantics};
}

static void reduceAt(Agent &lane, const View &whole, int64_t index,
                     Semantics semantics, MgpuiReduction reduction,
                     uint64_t value) {
  int64_t one = 1;
  reduceAtomically(lane.start(), whole.slice({&index, &one}, lane.site),
                   semantics, reduction, &value);
}

static bool isVolatile(const Form &form) { return form.opcode.has("volatile"); }

/// Returns whether a plain access will do, as in host code and local memory.
/// Only a volatile access may be to local memory.
static bool isPrivate(Context &context, uint64_t address, bool isVolatile) {
  if (!context.agent)
    noteHostSignal(context);
  return !context.agent ||
         (isVolatile && getSpaceOf(address) == StateSpace::Local);
}

Action mgpu::rt::decodeAtomicLoad(Form &form, Transfer transfer,
                                  Semantics semantics, size_t extra) {
  std::optional<int> until;
  if (form.signature.until >= 0 && form.signature.until <= MgpuiUntilBelow)
    until = static_cast<int>(form.signature.until);
  form.expect(1 + extra + until.has_value(), transfer.count);
  const ElementInfo &info = getInfo(transfer.type);
  return [=, &info, mayBeLocal = isVolatile(form)](Context &context,
                                                   Operands operands) {
    Words values = {};
    if (isPrivate(context, operands.in[0], mayBeLocal)) {
      for (int64_t i = 0, size = info.itemBytes(); i < transfer.count; ++i)
        loadBytes(context, operands.in[0] + (i * size), transfer.space,
                  std::as_writable_bytes(std::span(&values[i], 1)).first(size),
                  size);
    } else {
      forEachAtomicElement(
          getLane(context), operands.in[0], transfer, semantics,
          [&](const View &whole, int64_t index, int i) {
            Atomic op = startAtomic(*context.agent, whole, index, semantics);
            if (until)
              op.poll(values.data(), static_cast<MgpuiUntil>(*until),
                      static_cast<int64_t>(operands.in[1 + extra]));
            else
              op.load(&values[i]);
          });
    }
    for (int i = 0; i < transfer.count; ++i)
      operands.out[i] = info.kind == NumberKind::Signed
                            ? signExtend(values[i], info.bits)
                            : values[i];
  };
}

Action mgpu::rt::decodeAtomicStore(Form &form, Transfer transfer,
                                   Semantics semantics, size_t extra) {
  form.expect(1 + transfer.count + extra, 0);
  return [=, mayBeLocal = isVolatile(form)](Context &context,
                                            Operands operands) {
    const Words values = takeWords(operands.in + 1, transfer.count);
    if (isPrivate(context, operands.in[0], mayBeLocal)) {
      for (int64_t i = 0, size = transfer.getItemBytes(); i < transfer.count;
           ++i)
        storeBytes(context, operands.in[0] + (i * size), transfer.space,
                   std::as_bytes(std::span(&values[i], 1)).first(size), size);
      return;
    }
    forEachAtomicElement(getLane(context), operands.in[0], transfer, semantics,
                         [&](const View &whole, int64_t index, int i) {
                           startAtomic(*context.agent, whole, index, semantics)
                               .store(&values[i]);
                         });
  };
}

namespace {
/// What `atom` and `red` have in common.
struct Update {
  explicit Update(Form &form);

  /// Returns the bits of the element `i` from a list of registers.
  uint64_t getElement(Inputs values, int i) const {
    return values[i / perRegister] >> getShift(i);
  }
  int getShift(int i) const {
    return i % perRegister * getInfo(transfer.type).bits;
  }

  Semantics semantics;
  Transfer transfer;
  /// How many operands the elements take, and how many each holds.
  int registers, perRegister = 1;
  size_t extra;
};
} // namespace

Update::Update(Form &form)
    : semantics{form.takeOrder().value_or(0),
                form.takeScope().value_or(MgpuiScopeDevice)},
      transfer{form.takeSpace().value_or(StateSpace::Generic)},
      registers(takeVectorLength(form)), extra(form.takeCacheHints()) {
  form.take("noftz");
  if (std::optional<int> packed = form.takeOneOf({"f16x2", "bf16x2"})) {
    transfer.type = *packed == 0 ? ElementType::F16 : ElementType::BF16;
    perRegister = 2;
  } else {
    transfer.type = form.require(form.takeType(), "a type of at most 64 bits");
  }
  transfer.count = registers * perRegister;
  narrowToGlobal(form, transfer);
  if (getInfo(transfer.type).bits < 16 || transfer.space == StateSpace::Local ||
      (semantics.order & MgpuiOrderSequential))
    form.refuse("no atomic has that type, space or order");
}

/// Other host threads may update the same global element.
template <typename Item>
static void reduceItemsOf(const ClearedLanes &cleared, Inputs values,
                          MgpuiReduction reduction, ElementType type) {
  auto combine = [&](Item old, Item operand) {
    if (reduction == MgpuiReduceAdd)
      return static_cast<Item>(old + operand);
    reduceItems(reduction, type, reinterpret_cast<std::byte *>(&old),
                reinterpret_cast<const std::byte *>(&operand), 1);
    return old;
  };
  values.registers->readAll(
      values.getName(0), cleared.lanes, [&](int lane, uint64_t value) {
        auto &item = *reinterpret_cast<Item *>(cleared.at(lane));
        auto operand = static_cast<Item>(value);
        if (!cleared.isGlobal) {
          item = combine(item, operand);
          return;
        }
        std::atomic_ref shared(item);
        Item old = shared.load(std::memory_order_relaxed);
        while (!shared.compare_exchange_weak(old, combine(old, operand),
                                             std::memory_order_relaxed)) {
        }
      });
}

/// Takes an update whose old value nobody learns. Returns null unless it is one
/// whose order cannot matter.
static RunAtOnce reduceAtOnce(const Update &update, MgpuiReduction reduction) {
  const Transfer &transfer = update.transfer;
  const ElementInfo &info = getInfo(transfer.type);
  if (update.semantics.order != 0 || !commutes(reduction) ||
      transfer.count > 1 || info.kind == NumberKind::Float || info.bits < 32)
    return nullptr;
  bool isLong = info.bits == 64;
  WarpAccess access{
      transfer.space,
      transfer.getBytes(),
      Effect::Reduce,
      Engine::Plain,
      static_cast<uint16_t>((2 * getFamily(reduction, transfer.type)) + isLong),
      update.semantics.scope};
  return [=, type = transfer.type](Warp &warp, LaneMask lanes,
                                   Operands operands) {
    auto move = [&](const ClearedLanes &cleared) {
      checkReduction(warp,
                     cleared.isGlobal ? Reducer::GlobalRed : Reducer::SharedRed,
                     reduction, type);
      (isLong ? reduceItemsOf<uint64_t>
              : reduceItemsOf<uint32_t>)(cleared, operands.in + 1, reduction,
                                         type);
    };
    return accessAtOnce(warp, lanes, operands.in, access, std::cref(move));
  };
}

static Action decodeAtom(Form &form) {
  Update update(form);
  std::optional<int> swap = form.takeOneOf({"exch", "cas"});
  MgpuiReduction reduction =
      swap ? MgpuiReduceNone
           : form.require(form.takeReduction(), "an operation");
  bool compares = swap == 1;
  if (swap && update.transfer.count > 1)
    form.refuse("it exchanges only one element");
  form.expect(1 + compares + update.registers + update.extra, update.registers);
  bool isUsed = form.signature.isUsed;
  bool isPlainReduction = !swap && !isUsed && update.semantics.order == 0;
  Action action = inLane([=](Agent &lane, Operands operands) {
    Words results = {};
    forEachAtomicElement(
        lane, operands.in[0], update.transfer, update.semantics,
        [&](const View &whole, int64_t index, int i) {
          uint64_t value = update.getElement(operands.in + 1 + compares, i);
          if (isPlainReduction)
            return reduceAt(lane, whole, index, update.semantics, reduction,
                            value);
          Atomic op = startAtomic(lane, whole, index, update.semantics);
          uint64_t old = 0, expected = operands.in[1];
          if (swap)
            op.exchange(&value, compares ? &expected : nullptr, &old);
          else
            op.update(&value, reduction, isUsed ? &old : nullptr);
          results[i / update.perRegister] |= old << update.getShift(i);
        });
    for (int i = 0; i < update.registers; ++i)
      operands.out[i] = results[i];
  });
  if (isPlainReduction)
    action.runAtOnce = reduceAtOnce(update, reduction);
  return action;
}

static Action decodeRed(Form &form) {
  Update update(form);
  MgpuiReduction reduction = form.require(form.takeReduction(), "an operation");
  if (update.semantics.order & MgpuiOrderAcquire)
    form.refuse("it cannot acquire");
  form.expect(1 + update.registers + update.extra, 0);
  Action action = inLane([=](Agent &lane, Operands operands) {
    forEachAtomicElement(
        lane, operands.in[0], update.transfer, update.semantics,
        [&](const View &whole, int64_t index, int i) {
          reduceAt(lane, whole, index, update.semantics, reduction,
                   update.getElement(operands.in + 1, i));
        });
  });
  action.runAtOnce = reduceAtOnce(update, reduction);
  return action;
}

void mgpu::rt::addAtomics(Decoders &instructions) {
  instructions[Op::Atom] = decodeAtom;
  instructions[Op::Red] = decodeRed;
}
