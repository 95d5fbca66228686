//===- Copies.cpp - Asynchronous copies that need no tensor map -----------===//

#include "Entry/Instructions/Copies.h"

#include "Numerics/Items.h"
#include "Units/Accesses/Movement.h"
#include "Units/Copies/Copies.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

static constexpr std::string_view onBarrier = "mbarrier::complete_tx::bytes";
/// Bulk copies move multiples of this.
static constexpr int64_t bulkUnit = 16;

Route::Route(Form &form)
    : target(form.require(form.takeSpace(), "the target's state space")),
      source(form.require(form.takeSpace(), "the source's state space")) {
  using enum StateSpace;
  if (source == Global
          ? target != Shared && target != Cluster
          : source != Shared || (target != Global && target != Cluster))
    form.refuse("no bulk copy goes between these state spaces");
  std::string_view completion = isStore() ? "bulk_group" : onBarrier;
  if (!form.take(completion))
    form.refuse(concat("it needs .", completion));
  if (isLoad() && target == Cluster && form.take("multicast::cluster"))
    flags |= MgpuiSignalMulticast;
}

Signal Route::getSignal(Agent &agent, uint64_t barrier, Inputs mask) const {
  BarrierSlot slot = findBarrier(agent, barrier, StateSpace::Cluster);
  return {slot, isMulticast() ? static_cast<uint16_t>(mask[0]) : 0, flags};
}

void mgpu::rt::keepIntegers(Agent &agent, const Buffer &source) {
  const ElementInfo &info = getInfo(source.type);
  agent.skipsValues &= info.kind == NumberKind::Float || info.bits <= 8;
}

static void keepIntegersAt(Agent &agent, uint64_t source) {
  if (const Allocation *allocation = findGlobal(agent, source))
    keepIntegers(agent, *allocation);
}

/// Returns one side of a bulk copy. Only a global one can overhang, so the
/// other bounds the size.
static View getBulkSide(Agent &agent, uint64_t address, StateSpace space,
                        ElementType type, int64_t bytes) {
  Pointer start = resolveAny(agent, address, space);
  View side = viewAt(agent, start, ElementType::U8, bytes);
  if (!checkBounds(agent, side, Check::BulkBounds) &&
      space != StateSpace::Global)
    throw Halt();
  bool isAligned = side.overhangs() || checkBulkAlignment(agent, side);
  if (type == ElementType::U8)
    return side;
  if (!isAligned)
    throw Halt();
  return viewAt(agent, start, type, bytes / getInfo(type).itemBytes());
}

/// Bit i of `bits` selects byte i of each unit.
static void storeMasked(Agent &agent, const View &source, const View &target,
                        uint64_t bits) {
  std::vector<std::byte> mask(source.size());
  for (size_t byte = 0; byte < mask.size(); ++byte)
    mask[byte] = static_cast<std::byte>(bits >> (byte % bulkUnit) & 1);
  Pool::Lease tile = readForStore(agent, source, Engine::Bulk, mask.data());
  writeForStore(agent, target, Engine::Bulk, MgpuiReduceNone, tile.data(),
                mask.data());
}

/// Its inputs are the target, the source and the size; then the barrier, the
/// multicast's mask, the cache policy and the byte mask, if it has them.
static Action decodeBulk(Form &form, const Route &route,
                         MgpuiReduction reduction, ElementType type) {
  bool isMasked =
      route.isStore() && reduction == MgpuiReduceNone && form.take("cp_mask");
  int count = 3 + !route.isStore() + route.isMulticast() +
              form.takeCacheHints() + isMasked;
  form.expect(count, 0);
  bool needsMultimem = form.opcode.has(mgpu::ptx::Multimem);
  if (needsMultimem && !route.isStore())
    form.refuse("it needs .global.shared::cta");
  return inLane([=](Agent &agent, Operands operands) {
    Inputs in = operands.in;
    int64_t bytes = static_cast<uint32_t>(in[2]);
    // Compilers clip a copy to nothing, and leave its addresses out of bounds.
    if (bytes == 0) {
      if ((in[0] | in[1]) % bulkUnit != 0)
        agent.report(Check::BulkAlignment,
                     "even an empty bulk copy needs addresses that are "
                     "multiples of ",
                     bulkUnit, " bytes");
      if (route.isStore())
        return;
      Signal signal = route.getSignal(agent, in[3], in + 4);
      for (int peer : getRecipients(agent, signal, signal.barrier.peer))
        useBarrierNow(agent, signal.barrier.in(peer));
      return;
    }
    if (route.isLoad())
      keepIntegersAt(agent, in[1]);
    View target = getBulkSide(agent, in[0], route.target, type, bytes);
    if (needsMultimem && !target.buffer->isMultimem())
      agent.halt(Check::MultimemMisuse, agent.id,
                 " gives a multimem instruction an ordinary address of '",
                 target.buffer->name, "'");
    View source = getBulkSide(agent, in[1], route.source, type, bytes);
    if (isMasked)
      storeMasked(agent, source, target, in[count - 1]);
    else if (route.isStore())
      copyOut(agent, source, target, Engine::Bulk, reduction,
              needsMultimem ? MgpuiScopeSystem : MgpuiScopeDevice);
    else if (route.isLoad())
      copyIn(agent, source, target, Engine::Bulk, std::nullopt,
             route.getSignal(agent, in[3], in + 4));
    else
      copyToPeer(agent, source, target, route.getSignal(agent, in[3], in + 4),
                 reduction);
  });
}

static Action decodeBulkCopy(Form &form) {
  return decodeBulk(form, Route(form), MgpuiReduceNone, ElementType::U8);
}

static Action decodeBulkReduction(Form &form) {
  Route route(form);
  MgpuiReduction reduction = form.require(form.takeReduction(), "a reduction");
  ElementType type = form.require(form.takeType(), "a type");
  if (route.isLoad())
    form.refuse("a bulk copy reduces only out of shared memory");
  if (getInfo(type).bits < 16)
    form.refuse("no bulk copy reduces this type");
  // Into shared memory it has the reductions of red.async.
  if (!route.isStore() &&
      !isHardwareReduction(reduction, type, Reducer::AsyncRed))
    form.refuse("no bulk copy has this reduction into shared memory");
  if (reduction == MgpuiReduceAdd && getInfo(type).bits == 16)
    form.take("noftz");
  return decodeBulk(form, route, reduction, type);
}

static Action decodeBulkPrefetch(Form &form) {
  if (!form.take("L2") || !form.take("global"))
    form.refuse("it needs .L2.global");
  form.expect(2 + form.takeCacheHints(), 0);
  // It accesses nothing, so it has no bounds.
  return inLane([](Agent &agent, Operands operands) {
    auto bytes = static_cast<uint32_t>(operands.in[1]);
    if ((operands.in[0] | bytes) % bulkUnit != 0)
      agent.report(Check::BulkAlignment,
                   "a bulk prefetch's size and address must be multiples of ",
                   bulkUnit, " bytes, but it takes ", plural(bytes, "byte"),
                   " at ", operands.in[0] % bulkUnit, " past one");
  });
}

/// Returns the `taken` bytes that a cp.async reads, overhanging up to the size
/// of `target`.
static View getChunkSource(Agent &agent, uint64_t address, int64_t taken,
                           const View &target) {
  int64_t bytes = target.size();
  // If it reads nothing, its address may be anything.
  View source = target;
  if (taken > 0) {
    Pointer start = resolve(agent, address, StateSpace::Global);
    checkAlignment(agent, start, bytes, Check::CpAsyncAlignment);
    source = viewAt(agent, start, ElementType::U8, taken);
    if (checkBounds(agent, source) && taken == bytes)
      return source;
  }
  int64_t first = taken > 0 ? 0 : bytes;
  return source.slice({&first, &bytes}, agent.site);
}

/// Its inputs are the target, the source and the size; then the bytes to read
/// or a predicate that reads none, and the cache policy, if it has them.
static Action decodeCpAsync(Form &form) {
  bool needsSixteen =
      form.require(form.takeOneOf({"ca", "cg"}), ".ca or .cg") == 1;
  if (form.takeSpace() != StateSpace::Shared ||
      form.takeSpace() != StateSpace::Global)
    form.refuse("it needs .shared.global");
  const std::vector<int> &inputs = form.signature.inputs;
  size_t count = 3 + form.takeCacheHints();
  bool isPartial = inputs.size() > count;
  form.expect(count + isPartial, 0);
  bool hasPredicate = isPartial && inputs[3] == 1;
  return inLane([=](Agent &agent, Operands operands) {
    Inputs in = operands.in;
    int64_t bytes = static_cast<uint32_t>(in[2]), taken = bytes;
    if (hasPredicate)
      taken = in[3] ? 0 : bytes;
    else if (isPartial)
      taken = static_cast<uint32_t>(in[3]);
    checkCpAsyncSizes(agent, bytes, taken, needsSixteen);
    keepIntegersAt(agent, in[1]);
    Pointer start = resolve(agent, in[0], StateSpace::Shared);
    checkAlignment(agent, start, bytes, Check::CpAsyncAlignment);
    View target = viewAt(agent, start, ElementType::U8, bytes);
    checkBounds(agent, target);
    copyChunks(agent, getChunkSource(agent, in[1], taken, target), target, 0);
  });
}

static Action decodeCpAsyncArrive(Form &form) {
  bool counts = form.take("noinc");
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  if ((space != StateSpace::Generic && space != StateSpace::Shared) ||
      !form.take("b64"))
    form.refuse("it needs a .b64 barrier of its own block");
  form.expect(1, 0);
  return inLane([=](Agent &agent, Operands operands) {
    BarrierSlot slot = findBarrier(agent, operands.in[0], space);
    useOwnBarrier(agent.start(), slot).arriveAfterCpAsync(agent, counts);
  });
}

/// Its inputs are the target, the values and the barrier.
static Action decodeAsyncStore(Form &form, MgpuiReduction reduction) {
  bool reduces = reduction != MgpuiReduceNone;
  if (form.take("release"))
    form.refuse("only the form that signals an mbarrier is");
  form.take(reduces ? "relaxed" : "weak");
  form.take("cluster");
  StateSpace space =
      form.take("shared::cluster") ? StateSpace::Cluster : StateSpace::Generic;
  if (!form.take(onBarrier) && !reduces)
    form.refuse(concat("it needs .", onBarrier));
  int count = reduces ? 1 : form.takeNumber("v").value_or(1);
  ElementType type = form.require(form.takeType(), "a type");
  const ElementInfo &info = getInfo(type);
  if ((count != 1 && count != 2 && count != 4) || info.bits < 32)
    form.refuse("it takes 1, 2 or 4 values of 32 or 64 bits");
  form.expect(count + 2, 0);
  return inLane([=, &info](Agent &agent, Operands operands) {
    Pointer start = resolve(agent, operands.in[0], space);
    if (start.buffer->space != Space::Shared)
      agent.halt(Check::Bounds, "an async store writes shared memory, but ",
                 agent.id, " gives it '", start.buffer->name, "'");
    checkAlignment(agent, start, int64_t{count} * info.itemBytes(),
                   Check::AsyncStoreAlignment);
    std::array<std::byte, 4 * sizeof(uint64_t)> tile;
    for (int i = 0; i < count; ++i)
      writeItem(info, tile.data(), i, operands.in[1 + i]);
    BarrierSlot slot = findBarrier(agent, operands.in[1 + count], space);
    storeAsync(agent, viewAt(agent, start, type, count), tile.data(), {slot},
               reduction);
  });
}

/// A prefetch cannot fault, and changes nothing that a kernel can see.
static Action decodePrefetch(Form &form) {
  if (form.take("tensormap")) {
    form.takeOneOf({"const", "param"});
  } else {
    form.takeOneOf({"global", "local"});
    form.require(
        form.takeOneOf({"L1", "L2", "L2::evict_last", "L2::evict_normal"}),
        "a cache level");
  }
  form.expect(1, 0);
  return inLane([](Agent &, Operands) {});
}

/// A policy is opaque, and only steers caches.
static Action decodeCreatePolicy(Form &form) {
  int kind = form.require(form.takeOneOf({"fractional", "range", "cvt"}),
                          ".fractional, .range or .cvt");
  while (form.takeOneOf({"global", "L2", "L2::evict_last", "L2::evict_normal",
                         "L2::evict_first", "L2::evict_unchanged", "b64"}))
    ;
  size_t fraction = form.signature.inputs.empty() ? 0 : 1;
  form.expect(std::array<size_t, 3>{fraction, 3, 1}[kind], 1);
  return inLane([](Agent &lane, Operands operands) {
    lane.assumes(Premise::OpaqueBits);
    operands.out[0] = lane.getOpaqueKey();
  });
}

static int64_t getPending(Operands operands) {
  return static_cast<uint32_t>(operands.in[0]);
}

static void addGroups(Decoders &instructions) {
  instructions[Op::BulkCommit] = [](Form &form) {
    form.expect(0, 0);
    return inCohort(
        [](Agent &agent, Operands) { commitBulkCopies(agent.start()); });
  };
  instructions[Op::BulkWait] = [](Form &form) {
    bool readOnly = form.take("read");
    form.expect(1, 0);
    return inCohort([=](Agent &agent, Operands operands) {
      waitForBulkCopies(agent.start(), getPending(operands), readOnly);
    });
  };
  instructions[Op::CpAsyncCommit] = [](Form &form) {
    form.expect(0, 0);
    return inCohort(
        [](Agent &agent, Operands) { commitChunks(agent.start()); });
  };
  instructions[Op::CpAsyncWait] = [](Form &form) {
    form.expect(1, 0);
    return inCohort([](Agent &agent, Operands operands) {
      waitForChunks(agent.start(), getPending(operands));
    });
  };
  instructions[Op::CpAsyncWaitAll] = [](Form &form) {
    form.expect(0, 0);
    return inCohort([](Agent &agent, Operands) {
      commitChunks(agent.start());
      waitForChunks(agent.start(), 0);
    });
  };
}

void mgpu::rt::addCopies(Decoders &instructions) {
  addTensorCopies(instructions);
  addGroups(instructions);
  instructions[Op::CpAsync] = decodeCpAsync;
  instructions[Op::CpAsyncArrive] = decodeCpAsyncArrive;
  instructions[Op::BulkCopy] = instructions[Op::MultimemCopy] = decodeBulkCopy;
  instructions[Op::BulkReduce] = instructions[Op::MultimemReduce] =
      decodeBulkReduction;
  instructions[Op::BulkPrefetch] = decodeBulkPrefetch;
  instructions[Op::StAsync] = [](Form &form) {
    return decodeAsyncStore(form, MgpuiReduceNone);
  };
  instructions[Op::RedAsync] = [](Form &form) {
    return decodeAsyncStore(form,
                            form.require(form.takeReduction(), "a reduction"));
  };
  instructions[Op::Prefetch] = instructions[Op::Prefetchu] = decodePrefetch;
  instructions[Op::Createpolicy] = decodeCreatePolicy;
}
