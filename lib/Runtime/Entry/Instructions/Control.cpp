//===- Control.cpp - The lives of lanes, blocks and launches --------------===//

#include "Entry/Instructions/Form.h"
#include "Units/Control/LaunchControl.h"
#include "Units/Control/RegisterPool.h"

using namespace mgpu::rt;

static Action decodeSetRegisters(Form &form) {
  bool increases =
      form.require(form.takeOneOf({"dec", "inc"}), ".inc or .dec") == 1;
  for (const char *modifier : {"sync", "aligned", "u32"})
    form.take(modifier);
  form.expect(1, 0);
  return inWarp([increases](Agent &warp, const Meeting &meeting) {
    setRegisters(warp.start(), increases,
                 static_cast<uint32_t>(meeting.getUniform(warp, 0)));
  });
}

static Action decodeTryCancel(Form &form) {
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  bool multicasts = form.take("multicast::cluster::all");
  for (const char *modifier : {"async", "mbarrier::complete_tx::bytes", "b128"})
    form.take(modifier);
  form.expect(2, 0);
  return inLane([=](Agent &lane, Operands operands) {
    Pointer response = resolve(lane, operands.in[0], space);
    if (response.buffer->space != Space::Shared)
      lane.halt(Check::Bounds, "a response must go to shared memory, but ",
                lane.id, " sends it to '", response.buffer->name, "'");
    BarrierSlot slot = findBarrier(lane, operands.in[1], space);
    View target = viewAt(lane, response, ElementType::I32, 4);
    tryCancel(lane.start(), target, slot, multicasts);
  });
}

static Action decodeQueryCancel(Form &form) {
  form.take("b128");
  if (form.take("is_canceled")) {
    form.take("pred");
    form.expect(2, 1);
    return inCohort([](Agent &lane, Operands operands) {
      operands.out[0] = isCanceled(lane.start(), operands.in.take<2>().data());
    });
  }
  constexpr int allAxes = 3;
  int axis =
      form.require(form.takeOneOf({"get_first_ctaid::x", "get_first_ctaid::y",
                                   "get_first_ctaid::z", "get_first_ctaid"}),
                   "a query");
  form.take("b32");
  if (axis == allAxes)
    form.take("v4");
  form.expect(2, axis == allAxes ? 4 : 1);
  return inCohort([axis](Agent &lane, Operands operands) {
    auto read = [&](int along) {
      return getFirstBlockId(lane.start(), operands.in.take<2>().data(), along);
    };
    if (axis != allAxes) {
      operands.out[0] = read(axis);
      return;
    }
    for (int along = 0; along < 4; ++along)
      operands.out[along] = along < allAxes ? read(along) : 0;
  });
}

void mgpu::rt::addControl(Decoders &instructions) {
  instructions[Op::Setmaxnreg] = decodeSetRegisters;
  instructions[Op::TryCancel] = decodeTryCancel;
  instructions[Op::QueryCancel] = decodeQueryCancel;
  auto addBare = [&](Op op, void (*run)(Agent &)) {
    instructions[op] = [run](Form &form) {
      form.expect(0, 0);
      return inLane([run](Agent &lane, Operands) { run(lane); });
    };
  };
  instructions[Op::Exit] = [](Form &form) {
    form.expect(0, 0);
    Action action;
    action.exits = true;
    return action;
  };
  addBare(Op::Trap, [](Agent &lane) {
    lane.halt(Check::Assertion, lane.id, " runs a trap");
  });
  addBare(Op::Brkpt, [](Agent &lane) {
    lane.halt(Check::Assertion, lane.id,
              " runs a brkpt, and no debugger can resume it");
  });
  // Only a profiler sees an event.
  instructions[Op::Pmevent] = [](Form &form) {
    form.take("mask");
    form.expect(1, 0);
    return onOperands([](Operands) {});
  };
  addBare(Op::GridWait, [](Agent &lane) { waitForLaunchBefore(lane.start()); });
  instructions[Op::GridLaunchDependents] = [](Form &form) {
    form.expect(0, 0);
    return inCohort(
        [](Agent &lane, Operands) { launchDependents(lane.start()); });
  };
  instructions[Op::Nanosleep] = [](Form &form) {
    form.require(form.takeOneOf({"u32"}), ".u32");
    form.expect(1, 0);
    return onOperands([](Operands) {});
  };
}
