//===- Barriers.cpp - mbarriers, and block and cluster barriers -----------===//

#include "Entry/Instructions/Form.h"
#include "Units/Barriers/BarrierTable.h"
#include "Units/Barriers/ClusterBarrier.h"
#include "Units/Barriers/NamedBarrier.h"
#include "Units/Barriers/Signals.h"

#include <bit>

using namespace mgpu::rt;

static int64_t toUnsigned32(uint64_t word) {
  return static_cast<uint32_t>(word);
}

namespace {
/// The modifiers that every instruction on an mbarrier has.
struct BarrierForm {
  /// `order` is the one that it has unless it is relaxed.
  explicit BarrierForm(Form &form, int order = 0)
      : space(form.takeSpace().value_or(StateSpace::Generic)) {
    int given = form.takeOrder().value_or(order);
    MgpuiScope scope = form.takeScope().value_or(MgpuiScopeBlock);
    if ((given != 0 && given != order) || scope > MgpuiScopeCluster)
      form.refuse("it cannot have that order or scope");
    flags = (given == 0 ? MgpuiSyncRelaxed : 0) |
            (scope == MgpuiScopeCluster ? MgpuiSyncClusterScope : 0);
    if (!form.take("b64"))
      form.refuse("it needs .b64");
  }

  BarrierSlot find(Agent &lane, Operands operands) const {
    return findBarrier(lane, operands.in[0], space);
  }
  MBarrier &use(Agent &lane, Operands operands) const {
    return useBarrierNow(lane, find(lane, operands));
  }

  StateSpace space;
  int flags;
};
} // namespace

static Action decodeInit(Form &form) {
  BarrierForm barrier(form);
  form.expect(2, 0);
  return inLane([barrier](Agent &lane, Operands operands) {
    BarrierSlot slot = barrier.find(lane, operands);
    initBarrier(lane.start(), slot, toUnsigned32(operands.in[1]));
  });
}

static Action decodeInval(Form &form) {
  BarrierForm barrier(form);
  form.expect(1, 0);
  return inLane([barrier](Agent &lane, Operands operands) {
    BarrierSlot slot = barrier.find(lane, operands);
    invalidateBarrier(lane.start(), slot);
  });
}

/// `count` is `MBarrier::expect` or `MBarrier::complete`.
static Action decodeBytes(Form &form,
                          void (MBarrier::*count)(Agent &, int64_t)) {
  BarrierForm barrier(form);
  form.expect(2, 0);
  return inLane([=](Agent &lane, Operands operands) {
    lane.start();
    MBarrier &target = barrier.use(lane, operands);
    if (&target.block != &lane.block &&
        !(barrier.flags & MgpuiSyncClusterScope))
      lane.report(Check::NarrowScope, lane.id, " counts bytes on ",
                  target.checker.getName(), " with the scope of its own block");
    (target.*count)(lane, toUnsigned32(operands.in[1]));
  });
}

/// Mosaic GPU arrives on each block's copy of a barrier with one instruction,
/// in a lane for each. Whoever has seen one of these takes the others to have
/// landed (MB7).
static void landTogether(Lane &leader, const Meeting &meeting) {
  uint64_t address = meeting.getOperands(leader.id.lane).in[0];
  bool differ = false;
  Clock arrivals;
  meeting.forEach([&](int index, Operands own) {
    differ |= own.in[0] != address;
    arrivals.raise(leader.warp.getLane(index).getTimeline().peek(), Executed);
  });
  if (!differ)
    return;
  leader.report(Check::LanesWaitTogether, leader.id,
                " and other lanes arrive on several barriers, and are taken to "
                "do so at once");
  meeting.forEach([&](int index, Operands) {
    leader.warp.getLane(index).getTimeline().acquire(arrivals,
                                                     /*relaxed=*/true);
  });
}

/// PTX leaves an arrival's state opaque. Here its upper half names the barrier,
/// and its lower one the phase, in a way that cannot pass for a parity.
static uint64_t getStateTag(const MBarrier &barrier) {
  constexpr uint32_t marker = 0x5A00'0000;
  return uint64_t{marker ^ barrier.getSerial()} << 32;
}

namespace {
/// The state that an arrival with `.noComplete` gives. It makes room for the
/// pending count by keeping only the low bits of the barrier and the phase.
struct CountedState {
  static constexpr uint64_t knownMarker = 0xA5, serials = 1 << 16,
                            phases = 1 << 20;

  uint64_t phase : 20, serial : 16, pending : 20, marker : 8;
};
} // namespace

/// Returns the parity or the phase that a wait on `barrier` names.
static int64_t takePhase(Agent &lane, MgpuiPhaseForm naming, Operands operands,
                         const BarrierSlot &barrier) {
  if (naming == MgpuiPhaseParity)
    return toUnsigned32(operands.in[1]);
  uint64_t state = operands.in[1] ^ lane.getOpaqueKey();
  const MBarrier &own = useOwnBarrier(lane, barrier);
  if (auto counted = std::bit_cast<CountedState>(state);
      counted.marker == CountedState::knownMarker &&
      counted.serial == own.getSerial() % CountedState::serials) {
    uint64_t current = own.checker.getCurrentPhase();
    uint64_t age = (current - counted.phase) % CountedState::phases;
    if (age <= current)
      return static_cast<int64_t>(current - age);
  }
  if (state >> 32 != getStateTag(own) >> 32)
    lane.halt(Check::BadParity, lane.id, " waits with ", operands.in[1],
              ", which no arrival by its block on this barrier has returned; "
              "for a parity, add .parity");
  return toUnsigned32(state) >> 1;
}

static uint64_t takeState(Agent &lane, const MBarrier &barrier,
                          bool isCounted) {
  if (&barrier.block != &lane.block)
    lane.report(
        Check::RemoteBarrierUse, lane.id, " takes a state from its arrival on ",
        barrier.checker.getName(), ", but only its own block's give one");
  lane.assumes(Premise::OpaqueBits);
  int64_t phase = barrier.checker.getCurrentPhase();
  if (isCounted)
    return std::bit_cast<uint64_t>(
               CountedState{static_cast<uint64_t>(phase) % CountedState::phases,
                            barrier.getSerial() % CountedState::serials,
                            static_cast<uint64_t>(barrier.getPendingCount()),
                            CountedState::knownMarker}) ^
           lane.getOpaqueKey();
  return (getStateTag(barrier) | toUnsigned32((phase << 1) | (~phase & 1))) ^
         lane.getOpaqueKey();
}

static Action decodeArrive(Form &form, int flags) {
  BarrierForm barrier(form, MgpuiOrderRelease);
  bool expects = form.take("expect_tx");
  flags |= barrier.flags | (form.take("noComplete") ? MgpuiSyncNoComplete : 0);
  bool hasOperand = expects || form.signature.inputs.size() > 1;
  bool hasState = !form.signature.outputs.empty();
  form.expect(1 + hasOperand, hasState);
  bool needsState = hasState && form.signature.isUsed;
  bool isCounted = needsState && (flags & MgpuiSyncNoComplete);
  auto getCountAndBytes = [=](Operands operands) {
    int64_t operand = hasOperand ? toUnsigned32(operands.in[1]) : 1;
    return std::pair(expects ? 1 : operand, expects ? operand : 0);
  };
  auto arrive = [=](Agent &lane, Operands operands) {
    MBarrier &target = barrier.use(lane, operands);
    if (needsState)
      operands.out[0] = takeState(lane, target, isCounted);
    auto [count, bytes] = getCountAndBytes(operands);
    target.arrive(lane, count, bytes, flags);
  };
  auto arriveAll = [arrive](Agent &agent, const Meeting &meeting) {
    Lane &leader = Lane::of(agent);
    landTogether(leader, meeting);
    meeting.forEach([&](int index, Operands own) {
      arrive(leader.warp.getLane(index), own);
    });
  };
  auto mayBeRemote = [space = barrier.space](const Agent &agent) {
    return space == StateSpace::Cluster && agent.cluster.blocks.size() > 1;
  };
  Action action = inLane([=](Agent &lane, Operands operands) {
    if (!mayBeRemote(lane.start()))
      arrive(lane, operands);
  });
  action.servesCohort = [=](Lane &cohort, Operands operands) {
    if (mayBeRemote(cohort))
      return true;
    // Each lane finds another count.
    if (isCounted)
      return false;
    BarrierSlot slot = barrier.find(cohort, operands);
    const MBarrier *target =
        cohort.block.get<BarrierTable>().find(*slot.array, slot.index);
    auto [count, bytes] = getCountAndBytes(operands);
    return slot.peer == noPeer && target && !(flags & MgpuiSyncDrop) &&
           target->hasRoomFor(cohort.countLanes(), count, bytes);
  };
  action.gathering = {
      .kind = Gathering::Convoy, .run = arriveAll, .applies = mayBeRemote};
  return action;
}

static Action decodePendingCount(Form &form) {
  form.require(form.takeOneOf({"b64"}), ".b64");
  form.expect(1, 1);
  return inLane(
      [isUsed = form.signature.isUsed](Agent &lane, Operands operands) {
        auto state =
            std::bit_cast<CountedState>(operands.in[0] ^ lane.getOpaqueKey());
        if (state.marker != CountedState::knownMarker)
          lane.halt(Check::BadParity, lane.id,
                    " asks for the pending count of ", operands.in[0],
                    ", which no arrival with .noComplete has returned");
        operands.out[0] = state.pending;
        if (isUsed && lane.cluster.kernel.countLanes() *
                              lane.cluster.kernel.getClusterSize() >
                          1)
          lane.journal.choices.add(lane.site, Reach::None, [] {
            return "a pending count can depend on the order of the arrivals";
          });
      });
}

/// A GPU keeps the lanes of a warp together where it can, and kernels count on
/// that: if only one of them goes on to signal, no other is lapped (MB7).
static Action makeWait(BarrierForm barrier, MgpuiPhaseForm naming) {
  auto wait = [=](Agent &leader, const Meeting &meeting) {
    Operands operands = meeting.getOperands(leader.id.lane);
    BarrierSlot slot = barrier.find(leader.start(), operands);
    MBarrier &target = useOwnBarrier(leader, slot);
    PhaseName phase{naming, takePhase(leader, naming, operands, slot),
                    barrier.flags};
    Warp &warp = Lane::of(leader).warp;
    bool canAnyPassEarly = false;
    warp.forEachCohort(meeting.arrived, [&](Agent &lane) {
      if (&lane != &leader && !target.checker.followsInit(lane.getTimeline()))
        target.checker.use(lane.getTimeline());
      canAnyPassEarly |= target.canPassEarly(lane, phase);
    });
    closeRanks(leader, meeting);
    if (canAnyPassEarly && !target.canPassEarly(leader, phase))
      leader.report(Check::LanesWaitTogether, "the wait by some lane beside ",
                    leader.id, " on ", target.checker.getName(),
                    " can pass early, unless its warp waits as one");
    std::array<Agent *, threadsPerWarp> company;
    size_t count = 0;
    for (const Meeting::Party &party : meeting.parties)
      party.operands.out.setAll(0, party.lanes, [](int) { return 1; });
    warp.forEachCohort(meeting.arrived, [&](Agent &lane) {
      if (&lane == &leader)
        return;
      lane.spins.noteEffect(lane.cluster.getTick());
      company[count++] = &lane;
    });
    target.wait(leader, phase, std::span(company).first(count));
    closeRanks(leader, meeting);
    // A copy takes about as long as this many instructions.
    constexpr int latency = 256;
    if (leader.options.lockstep)
      leader.dawdle(latency);
  };
  return Gathering{.kind = Gathering::Convoy, .run = wait, .inputs = 2};
}

static Action decodeTest(Form &form, bool mayTimeOut) {
  BarrierForm barrier(form, MgpuiOrderAcquire);
  MgpuiPhaseForm naming =
      form.take("parity") ? MgpuiPhaseParity : MgpuiPhaseNumber;
  form.expect(mayTimeOut && form.signature.inputs.size() > 2 ? 3 : 2, 1);
  if (form.signature.isRetried)
    return makeWait(barrier, naming);
  return inLane([=](Agent &lane, Operands operands) {
    BarrierSlot slot = barrier.find(lane, operands);
    PhaseName phase{naming, takePhase(lane, naming, operands, slot),
                    barrier.flags};
    operands.out[0] = useOwnBarrier(lane.startQuery(), slot).test(lane, phase);
  });
}

/// Unless a barrier is aligned, its lanes may come from different places, to
/// ops with the same `meaning`.
static Action inWarpFrom(const std::string &meaning, bool isAligned,
                         Exchange run) {
  Action action = inWarp(std::move(run), Quorum::LiveLanes);
  if (!isAligned)
    action.gathering.key = getMeetingKey(meaning);
  return action;
}

static void confirmWait(Agent &warp, const Meeting &meeting) {
  warp.getTimeline().confirmWait(meeting.arrived);
  Warp::of(warp).regroup();
}

/// `bar` is `barrier.aligned`.
static Action decodeNamedBarrier(Form &form, bool isAligned) {
  form.take("cta");
  enum Verb : uint8_t { Sync, Arrive, Reduce };
  enum Vote : uint8_t { Count, All, Any };
  int verb = form.require(form.takeOneOf({"sync", "arrive", "red"}),
                          ".sync, .arrive or .red");
  isAligned |= form.take("aligned");
  bool reduces = verb == Reduce;
  int vote = Count;
  if (reduces) {
    vote = form.require(form.takeOneOf({"popc", "and", "or"}), "an operation");
    form.take(vote == Count ? "u32" : "pred");
  }
  bool hasCount = verb == Arrive || form.signature.inputs.size() > 1U + reduces;
  form.expect(1 + hasCount + reduces, reduces);
  auto run = [=](Agent &warp, const Meeting &meeting) {
    int64_t id = toUnsigned32(meeting.getUniform(warp, 0));
    int64_t threads = hasCount ? toUnsigned32(meeting.getUniform(warp, 1))
                               : warp.cluster.kernel.getThreads();
    warp.getTimeline().confirmArrival(meeting.arrived);
    if (verb != Arrive)
      confirmWait(warp, meeting);
    if (verb != Arrive && threads == warp.cluster.kernel.getThreads() &&
        id < namedBarriers)
      getNamedBarrier(warp.block, id)
          .checkSameSite(warp, meeting.arrived, isAligned);
    if (!reduces)
      return arriveOnBarrier(warp, id, threads, verb == Sync);
    NamedBarrier::Votes votes{std::popcount(meeting.arrived)};
    meeting.forEach(
        [&](int, Operands own) { votes.ayes += own.in[1 + hasCount] != 0; });
    arriveOnBarrier(warp, id, threads, /*waits=*/true, &votes);
    int64_t result = votes.ayes;
    if (vote != Count)
      result = vote == All ? votes.ayes == votes.cast : votes.ayes > 0;
    meeting.forEach([&](int, Operands own) { own.out[0] = result; });
  };
  Action action = inWarpFrom(
      concat("barrier ", verb, ' ', vote, hasCount ? " counted" : ""),
      isAligned, run);
  action.gathering.needsNoLanes = true;
  return action;
}

static Action decodeClusterBarrier(Form &form) {
  bool waits =
      form.require(form.takeOneOf({"arrive", "wait"}), ".arrive or .wait") == 1;
  int usual = waits ? MgpuiOrderAcquire : MgpuiOrderRelease;
  int order = form.takeOrder().value_or(usual);
  if (order != usual && (waits || order != 0))
    form.refuse("it cannot have that order");
  form.expect(0, 0);
  bool isAligned = form.take("aligned");
  auto run = [=](Agent &warp, const Meeting &meeting) {
    Warp &lanes = Warp::of(warp);
    LaneMask &releasers = lanes.releasersToCluster;
    if (isAligned && !waits)
      releasers = order == 0 ? 0 : allLanes;
    bool allRelease = (releasers & meeting.arrived) == meeting.arrived;
    ClusterBarrier &barrier = warp.cluster.get<ClusterBarrier>();
    if (waits) {
      if (allRelease)
        confirmWait(warp, meeting);
      return barrier.wait(warp);
    }
    if (allRelease) {
      warp.getTimeline().confirmArrival(meeting.arrived);
    } else {
      lanes.splitAround(releasers);
      lanes.forEachCohort(releasers & meeting.arrived,
                          [&](Lane &cohort) { barrier.release(cohort); });
    }
    barrier.arrive(warp, /*relaxed=*/!allRelease);
  };
  Action action =
      inWarpFrom(waits ? "cluster wait" : "cluster arrive", isAligned, run);
  if (isAligned || waits)
    return action;
  // The lanes of a warp may arrive with different orders.
  action.runAtOnce = [order](Warp &warp, LaneMask lanes, Operands) {
    warp.unfold();
    LaneMask &releasers = warp.releasersToCluster;
    releasers = order == 0 ? releasers & ~lanes : releasers | lanes;
    return LaneMask{0};
  };
  return action;
}

void mgpu::rt::addBarriers(Decoders &instructions) {
  auto with = [](auto decode, auto choice) {
    return [=](Form &form) { return decode(form, choice); };
  };
  instructions[Op::MbarrierInit] = decodeInit;
  instructions[Op::MbarrierInval] = decodeInval;
  instructions[Op::MbarrierExpectTx] = with(decodeBytes, &MBarrier::expect);
  instructions[Op::MbarrierCompleteTx] = with(decodeBytes, &MBarrier::complete);
  instructions[Op::MbarrierArrive] = with(decodeArrive, 0);
  instructions[Op::MbarrierArriveDrop] = with(decodeArrive, MgpuiSyncDrop);
  instructions[Op::MbarrierTestWait] = with(decodeTest, false);
  instructions[Op::MbarrierTryWait] = with(decodeTest, true);
  instructions[Op::MbarrierPendingCount] = decodePendingCount;
  instructions[Op::Bar] = with(decodeNamedBarrier, true);
  instructions[Op::Barrier] = with(decodeNamedBarrier, false);
  instructions[Op::BarrierCluster] = decodeClusterBarrier;
  instructions[Op::BarWarpSync] = [](Form &form) {
    form.expect(1, 0);
    return Gathering{
        .kind = Gathering::WarpBarrier, .inputs = 1, .key = form.getKey()};
  };
}
