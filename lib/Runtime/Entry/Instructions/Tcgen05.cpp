//===- Tcgen05.cpp - Allocation, waits, fences and commits of tcgen05 -----===//

#include "Entry/Instructions/Tcgen05.h"

#include "Entry/Instructions/Fragments.h"
#include "Model/Block.h"
#include "Units/TensorCores/Tcgen05.h"
#include "Units/TensorMemory/TensorMemory.h"
#include "Units/TensorMemory/TmemAccesses.h"

using namespace mgpu::rt;

bool mgpu::rt::takePairing(Form &form) {
  return form.require(form.takeOneOf({"cta_group::1", "cta_group::2"}),
                      "a .cta_group") == 1;
}

static StateSpace takeSharedSpace(Form &form) {
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  if (space == StateSpace::Global || space == StateSpace::Local)
    form.refuse("its address must be one of shared memory");
  return space;
}

static int64_t getUniformWord(Agent &warp, const Meeting &meeting, int index) {
  return static_cast<uint32_t>(meeting.getUniform(warp, index));
}

static Action decodeAlloc(Form &form) {
  bool paired = takePairing(form);
  StateSpace space = takeSharedSpace(form);
  takeSyncAligned(form);
  form.take("b32");
  form.expect(2, 0);
  return inWarp([=](Agent &warp, const Meeting &meeting) {
    enterPairable(warp, paired);
    Pointer pointer = resolve(warp, meeting.getUniform(warp, 0), space);
    if (pointer.buffer->space != Space::Shared)
      warp.halt(Check::Bounds, "tcgen05.alloc writes to shared memory, but ",
                warp.id, " gives it '", pointer.buffer->name, "'");
    checkAlignment(warp, pointer, tmemCellBytes);
    View slot = viewAt(warp, pointer, ElementType::I32, 1);
    checkLocal(warp, slot);
    checkBounds(warp, slot);
    warp.block.get<TensorMemory>().allocate(
        warp, slot, getUniformWord(warp, meeting, 1), paired);
  });
}

static Action decodeDealloc(Form &form) {
  bool paired = takePairing(form);
  takeSyncAligned(form);
  form.take("b32");
  form.expect(2, 0);
  return inWarp([=](Agent &warp, const Meeting &meeting) {
    enterPairable(warp, paired);
    int64_t address = getUniformWord(warp, meeting, 0);
    warp.block.get<TensorMemory>().deallocate(
        warp, address, getUniformWord(warp, meeting, 1), paired);
  });
}

static Action decodeRelinquish(Form &form) {
  bool paired = takePairing(form);
  takeSyncAligned(form);
  form.expect(0, 0);
  return inWarp([=](Agent &warp, const Meeting &) {
    enterPairable(warp, paired);
    warp.block.get<TensorMemory>().relinquish(warp, paired);
  });
}

static Decoder decodeWait(Effect effect) {
  return [=](Form &form) {
    takeSyncAligned(form);
    form.expect(0, 0);
    return inWarp(
        [=](Agent &warp, const Meeting &) { waitForTmem(warp, effect); },
        Quorum::LiveLanes);
  };
}

static Decoder decodeThreadSyncFence(bool isAfterSync) {
  return [=](Form &form) {
    form.expect(0, 0);
    return inCohort(
        [=](Agent &lane, Operands) { fenceTcgen05(lane, isAfterSync); });
  };
}

static Action decodeCommit(Form &form) {
  int64_t flags = takePairing(form) ? MgpuiSignalPaired : 0;
  bool isMulticast = form.take("multicast::cluster");
  if (isMulticast)
    flags |= MgpuiSignalMulticast;
  if (!form.take("mbarrier::arrive::one"))
    form.refuse("it needs .mbarrier::arrive::one");
  StateSpace space = takeSharedSpace(form);
  form.take("b64");
  form.expect(isMulticast ? 2 : 1, 0);
  return issuedByLane([=](Agent &lane, Operands operands) {
    BarrierSlot slot = findBarrier(lane, operands.in[0], space);
    int64_t mask = isMulticast ? static_cast<uint16_t>(operands.in[1]) : 0;
    commitTcgen05(lane, {slot, mask, flags});
  });
}

static Action decodeShift(Form &form) {
  bool paired = takePairing(form);
  if (!form.take("down"))
    form.refuse("it needs .down");
  form.expect(1, 0);
  return issuedByLane([=](Agent &lane, Operands operands) {
    int64_t first = static_cast<uint32_t>(operands.in[0]) >> tmemLaneShift;
    if (first % lanesPerWarp != 0 || first >= tmemLanes)
      lane.halt(Check::TmemBounds,
                "a shift takes the address of lane 0, 32, 64 or 96, but ",
                lane.id, " gives lane ", first);
    issueTcgen05Shift(lane, static_cast<uint16_t>(operands.in[0]), paired);
  });
}

void mgpu::rt::addTcgen05(Decoders &instructions) {
  instructions[Op::Tcgen05Alloc] = decodeAlloc;
  instructions[Op::Tcgen05Dealloc] = decodeDealloc;
  instructions[Op::Tcgen05Relinquish] = decodeRelinquish;
  instructions[Op::Tcgen05Ld] = decodeTmemLoad;
  instructions[Op::Tcgen05St] = decodeTmemStore;
  instructions[Op::Tcgen05WaitLd] = decodeWait(Effect::Read);
  instructions[Op::Tcgen05WaitSt] = decodeWait(Effect::Write);
  instructions[Op::Tcgen05FenceBefore] =
      decodeThreadSyncFence(/*isAfterSync=*/false);
  instructions[Op::Tcgen05FenceAfter] =
      decodeThreadSyncFence(/*isAfterSync=*/true);
  instructions[Op::Tcgen05Commit] = decodeCommit;
  instructions[Op::Tcgen05Cp] = decodeTcgen05Copy;
  instructions[Op::Tcgen05Mma] = decodeTcgen05Mma;
  instructions[Op::Tcgen05Shift] = decodeShift;
}
