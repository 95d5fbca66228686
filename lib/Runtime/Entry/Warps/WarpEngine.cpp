//===- WarpEngine.cpp - Runs the code of one warp -------------------------===//

#include "Entry/Warps/WarpEngine.h"

#include "Entry/Instructions/Instructions.h"
#include "Entry/Warps/HostCalls.h"
#include "Model/Alu.h"

using namespace mgpu::rt;

void mgpui_run_warp(MgpuiContext *context, const void *code,
                    const void *constants, const void *captures) {
  Warp &warp = Warp::of(*static_cast<Context *>(context)->agent);
  auto engine = std::make_unique<WarpEngine>(
      warp, static_cast<const uint32_t *>(code), constants);
  WarpEngine &started = *engine;
  warp.engine = std::move(engine);
  started.start(captures);
}

/// Returns the registers of a list.
static std::span<const uint32_t> readList(const uint32_t *list) {
  return {list + 1, *list};
}

static const uint32_t *skipList(const uint32_t *list) {
  return list + 1 + *list;
}

static void copyList(const Registers &from, const uint32_t *sources,
                     const Registers &to, const uint32_t *targets,
                     LaneMask lanes) {
  for (uint32_t target : readList(targets))
    to.writeAll(Register(target), lanes,
                [&, source = Register(*++sources)](int lane) {
                  return from.read(source, lane);
                });
}

FrameRef WarpEngine::makeFrame(Place function, FrameRef caller, Place results) {
  // What a call takes besides its values.
  constexpr int64_t overhead = 64;
  int64_t registerBytes = function[0];
  FrameRef frame(new Frame);
  frame->stackBytes = function[1];
  frame->depth = (caller ? caller->depth : 0) + overhead + frame->stackBytes +
                 (registerBytes / threadsPerWarp);
  frame->memory = warp.worker.pool.lease(registerBytes +
                                         (threadsPerWarp * frame->stackBytes));
  frame->registers = {{frame->memory.data(),
                       static_cast<std::byte *>(const_cast<void *>(constants)),
                       reinterpret_cast<std::byte *>(warp.iterations.data())}};
  frame->stack = frame->memory.data() + registerBytes;
  frame->caller = std::move(caller);
  frame->results = results;
  return frame;
}

void WarpEngine::start(const void *captures) {
  FrameRef frame = makeFrame(code, nullptr, nullptr);
  // The first parameter is the context, which no op reads.
  frame->registers.writeAll(
      Register(readList(code + 2)[1]), allLanes,
      [&](int) { return reinterpret_cast<uintptr_t>(captures); });
  ready.push_back({warp.live, skipList(code + 2), std::move(frame)});
  drive();
}

void WarpEngine::drive() {
  warp.cluster.callBeforeSleep([this] { beforeSleep(); });
  while (hasWork()) {
    if (ready.empty())
      runConvoy();
    else
      run(takeNext());
  }
}

void WarpEngine::makeReady(Group group) {
  if (group.lanes == 0)
    return;
  for (Group &other : ready) {
    if (other.next == group.next && other.frame == group.frame &&
        other.isGathering == group.isGathering) {
      other.lanes |= group.lanes;
      return;
    }
  }
  ready.push_back(std::move(group));
}

WarpEngine::Group WarpEngine::takeNext() {
  bool isReversed = warp.policy.order.isReversed;
  auto next = std::ranges::min_element(ready, {}, [&](const Group &group) {
    int64_t place = (2 * (group.next - code)) + group.isGathering;
    return std::tuple(group.isDeferred, -group.frame->depth,
                      isReversed ? -place : place);
  });
  Group taken = std::move(*next);
  ready.erase(next);
  if (std::exchange(taken.isDeferred, false))
    for (Group &other : ready)
      other.isDeferred = false;
  return taken;
}

void WarpEngine::beforeSleep() {
  if (Queue *left = std::exchange(queue, nullptr)) {
    makeReady(left->done);
    makeReady(left->waiting);
    left->done.lanes = left->waiting.lanes = 0;
  }
  if (!hasWork() || std::exchange(hasRelief, true))
    return;
  warp.cluster.spawnBeside(warp, [this] {
    hasRelief = false;
    drive();
  });
}

/// Calls `run` on each cohort that it `serves`, and on each other lane. If one
/// sleeps, the others go on without it.
template <typename Serves, typename Run>
void WarpEngine::runInTurns(Group &group, Place next, bool gathers,
                            const Serves &serves, const Run &run) {
  Queue own{group, {0, next, group.frame, gathers}};
  LaneMask &waiting = own.waiting.lanes;
  while (waiting != 0) {
    int index = warp.policy.order.isReversed ? std::bit_width(waiting) - 1
                                             : getFirstLane(waiting);
    warp.single(waiting);
    Lane &lane = warp.enterCohort(warp.getCohort(index));
    if (lane.countLanes() > 1 && !serves(lane))
      warp.enterLane(index);
    LaneMask served = lane.getLanes();
    waiting ^= served;
    queue = &own;
    lane.takeFiber();
    OpNumber before = warp.journal.ops;
    run(lane);
    // Each lane counts as if it had run alone. A cohort never sleeps.
    OpNumber spared = (warp.journal.ops - before) * (std::popcount(served) - 1);
    warp.journal.ops += spared;
    warp.journal.steps += spared;
    queue = nullptr;
    own.done.lanes |= served;
  }
  group = std::move(own.done);
}

void WarpEngine::run(Group group) {
  while (group.lanes != 0) {
    const Registers *registers = &group.frame->registers;
    if (*group.next < static_cast<uint32_t>(WarpOp::Jump)) {
      group.next = compute(group.next, *registers, group.lanes,
                           /*keepsOthers=*/group.lanes != warp.live);
    }
    Place fields = group.next + 1;
    switch (static_cast<WarpOp>(*group.next)) {
    case WarpOp::Jump:
      group.next = code + fields[0];
      break;
    case WarpOp::Branch:
      branch(group);
      break;
    case WarpOp::Call:
      call(group);
      break;
    case WarpOp::Return:
      leave(group);
      break;
    case WarpOp::StackAddress:
      registers->writeAll(Register(fields[0]), group.lanes, [&](int lane) {
        return reinterpret_cast<uintptr_t>(group.frame->stack) + fields[1] +
               (lane * group.frame->stackBytes);
      });
      group.next = fields + 2;
      break;
    case WarpOp::Load:
      loadFromHost(fields, *registers, group.lanes);
      group.next = fields + 3;
      break;
    case WarpOp::Store:
      storeToHost(fields, *registers, group.lanes);
      group.next = fields + 3;
      break;
    case WarpOp::Invoke:
      invoke(group);
      break;
    case WarpOp::Step:
      step(group);
      break;
    case WarpOp::EnterLoop:
    case WarpOp::ExitLoop:
      noteLoop(group);
      break;
    case WarpOp::Spin:
      spin(group);
      break;
    default:
      runInstruction(group);
    }
    if (!ready.empty())
      return makeReady(std::move(group));
  }
}

void WarpEngine::branch(Group &group) {
  Place fields = group.next + 1;
  LaneMask noes =
      group.frame->registers.findEqual(Register(fields[0]), group.lanes, 0);
  if (noes == group.lanes) {
    group.next = code + fields[2];
    return;
  }
  if (noes != 0)
    makeReady({noes, code + fields[2], group.frame});
  group.lanes ^= noes;
  group.next = code + fields[1];
}

void WarpEngine::call(Group &group) {
  Place function = code + group.next[1], arguments = group.next + 2;
  FrameRef frame = makeFrame(function, group.frame, skipList(arguments));
  if (warp.isTooDeep(frame->depth)) {
    Lane &lane = warp.getLane(getFirstLane(group.lanes));
    lane.site = warp.site;
    lane.haltTooDeep();
  }
  copyList(group.frame->registers, arguments, frame->registers, function + 2,
           group.lanes);
  group.next = skipList(function + 2);
  group.frame = std::move(frame);
}

void WarpEngine::leave(Group &group) {
  FrameRef frame = group.frame;
  if (!frame->caller)
    return exit(std::exchange(group.lanes, 0));
  copyList(frame->registers, group.next + 1, frame->caller->registers,
           frame->results, group.lanes);
  group.next = skipList(frame->results);
  group.frame = frame->caller;
}

void WarpEngine::exit(LaneMask lanes) {
  leaveWarp(warp, lanes);
  while (std::optional<Meeting> meeting = takeAbandonedMeeting(warp))
    runParked(*meeting);
}

void WarpEngine::invoke(Group &group) {
  Place fields = group.next + 1, next = skipList(fields + 2);
  const HostCall &callee = HostCall::get(static_cast<WarpCall>(fields[0]));
  const Registers &registers = group.frame->registers;
  Register result(fields[1]);
  auto runAs = [&](Agent &agent, int lane) {
    return callee.run(&agent, {&registers, fields + 3, lane});
  };
  if (callee.caller >= HostCall::Cohort) {
    warp.journal.notePath(uint64_t{group.lanes} << 32 | (fields - code));
    warp.placed = 0;
    warp.skipsValues = false;
    return runInTurns(
        group, next, /*gathers=*/false,
        [&](Lane &) { return callee.caller == HostCall::Cohort; },
        [&](Lane &lane) {
          registers.writeAll(
              result, lane.getLanes(),
              [value = runAs(lane, lane.id.lane)](int) { return value; });
        });
  }
  if (callee.caller == HostCall::Warp)
    registers.writeAll(result, group.lanes,
                       [value = runAs(warp, getFirstLane(group.lanes))](int) {
                         return value;
                       });
  else
    registers.writeAll(result, group.lanes,
                       [&](int lane) { return runAs(warp, lane); });
  group.next = next;
}

void WarpEngine::step(Group &group) {
  Place fields = group.next + 1;
  LaneMask lanes = group.lanes;
  enter(lanes, static_cast<Site>(fields[0]));
  if (warp.cluster.trace) {
    bool goesOn = true;
    forEachLane(lanes, [&](int lane) {
      goesOn &= warp.enterLane(lane).observer().step(warp.journal.steps);
    });
    if (!goesOn)
      warp.await();
  }
  // A loop that polls may be waiting for the rest of its own warp.
  bool defers = pollers & lanes;
  pollers &= ~lanes;
  if (warp.spins.endsTurn()) {
    defers = true;
    warp.passTurn();
  }
  group.frame->registers.writeAll(
      Register(fields[1]), lanes,
      [tick = warp.cluster.tick()](int) { return tick; });
  group.next = fields + 2;
  group.isDeferred = defers && !ready.empty();
}

void WarpEngine::noteLoop(Group &group) {
  bool enters = static_cast<WarpOp>(*group.next) == WarpOp::EnterLoop;
  Place fields = group.next + 1;
  group.next = fields + (enters ? 3 : 1);
  if (!warp.cluster.trace)
    return;
  forEachLane(group.lanes, [&](int lane) {
    Observer observer = warp.getLane(lane).observer();
    Inputs bounds{&group.frame->registers, fields + 1, lane};
    if (enters)
      observer.enterLoop(static_cast<Site>(fields[0]),
                         static_cast<int64_t>(bounds[0]),
                         static_cast<int64_t>(bounds[1]));
    else
      observer.exitLoop();
  });
}

/// Lanes that have been idle since the same step sleep as one.
void WarpEngine::spin(Group &group) {
  Place fields = group.next + 1;
  const Registers &registers = group.frame->registers;
  Register version(fields[1]);
  int first = getFirstLane(group.lanes);
  auto since = static_cast<int64_t>(registers.read(version, first));
  LaneMask lanes = registers.findEqual(version, group.lanes, since);
  makeReady({group.lanes ^ lanes, group.next, group.frame});
  group.lanes = lanes;
  group.next = fields + 2;
  // Whether a round repeats its values is no branch of the program's.
  warp.enterFor(lanes, static_cast<Site>(fields[0]));
  if (since < warp.cluster.getVersion() && !warp.hasLanes())
    return;
  warp.single(lanes);
  warp.forEachCohort(lanes, [&](Lane &cohort) {
    cohort.spins.noteRepeat(warp.enterCohort(cohort), since);
  });
  Lane &leader = warp.getCohort(first);
  leader.takeFiber();
  leader.companions = std::popcount(lanes) - 1;
  spinners |= lanes ^ leader.getLanes();
  warp.cluster.awaitChange(leader, since);
  spinners &= ~lanes;
  leader.companions = 0;
}

void WarpEngine::runInstruction(Group &group) {
  Place fields = group.next + 1;
  auto site = static_cast<Site>(fields[0]);
  const Registers &registers = group.frame->registers;
  const MgpuiInstruction *given =
      *registers.get<const MgpuiInstruction *>(Register(fields[1]));
  const Action &action = findInstruction(warp, site, *given).action;
  Place inputs = fields + 4, outputs = inputs + fields[2];
  Place next = outputs + fields[3];
  Operands operands{{&registers, inputs, 0}, {&registers, outputs, 0}};
  if (std::exchange(group.isGathering, false))
    return gather(group, action.gathering, {group.lanes, site, operands}, next);

  if (warp.options.lockstep) [[unlikely]]
    warp.yield();
  enter(group.lanes, site);
  if (action.skips != Action::Nothing && warp.cluster.skipsValues()) {
    warp.skipsValues = true;
    if (action.skips == Action::All) {
      group.next = next;
      return;
    }
  }
  if (action.exits)
    return exit(std::exchange(group.lanes, 0));
  const Gathering &gathering = action.gathering;
  bool gathers = gathering.kind != Gathering::None &&
                 (!gathering.applies || gathering.applies(warp));
  LaneMask all = group.lanes;
  LaneMask left =
      action.runAtOnce ? action.runAtOnce(warp, all, operands) : all;
  if (action.run && left != 0) {
    pollers |= action.polls ? left : 0;
    makeReady({all ^ left, next, group.frame});
    group.lanes = left;
    auto serves = [&](Lane &cohort) {
      LaneMask alike = action.servesCohort ? cohort.getLanes() : 0;
      for (uint32_t i = 0; i < fields[2] && alike != 0; ++i)
        alike = operands.findAlike(i, alike);
      return alike == cohort.getLanes() &&
             action.servesCohort(cohort, operands.ofLane(cohort.id.lane));
    };
    auto run = [&](Lane &lane) {
      action.run(lane, operands.ofLane(lane.id.lane));
      for (uint32_t i = 0; i < fields[3] && lane.countLanes() > 1; ++i)
        operands.out.setAll(
            i, lane.getLanes(),
            [value = registers.read(operands.out.getName(i), lane.id.lane)](
                int) { return value; });
    };
    return runInTurns(group, gathers ? group.next : next, gathers, serves, run);
  }
  if (gathers)
    return gather(group, gathering, {all, site, operands}, next);
  group.next = next;
}
