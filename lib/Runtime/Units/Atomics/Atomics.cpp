//===- Atomics.cpp - Atomic accesses and fences ---------------------------===//

#include "Units/Atomics/FlagAccesses.h"

#include "Launch/ResidentRun.h"
#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

namespace {
/// The start of an atomic op on one element.
struct Atomic {
  Atomic(MgpuiContext *context, int64_t site, MgpuiRef ref,
         const int64_t *starts, int64_t order, int64_t scope)
      : agent(Agent::enterQuery(context, site)),
        element(takeElement(agent, ref, starts)),
        semantics{static_cast<int>(order), static_cast<MgpuiScope>(scope)} {}

  void checkWidth(AtomicVerb verb) const {
    checkAtomicWidth(agent, verb, element.buffer->type);
  }

  uint64_t take(const void *tile) const {
    return readItem(element.element(), static_cast<const std::byte *>(tile), 0);
  }

  void give(void *tile) const {
    writeItem(element.element(), static_cast<std::byte *>(tile), 0,
              peek(agent, element));
  }

  /// Reads the element into `old`. With `Effect::Reduce` it also releases, and
  /// the caller writes.
  void read(Effect effect, void *old) const {
    if (effect != Effect::Read)
      checkFellows(agent, semantics);
    noteRead(effect);
    Flag &flag = getFlag(agent, element);
    if (flag.hasDmaInFlight())
      agent.journal.choices.add(agent.site, Reach::None, [] {
        return "this op reads a semaphore that a DMA may still be adding to";
      });
    // A loop that reads the flag again may be waiting for its writer.
    const LaunchLink &link = agent.cluster.launch;
    if (!agent.flagsRead.emplace(agent.site, &flag).second &&
        flag.hasWriterOutside(link.number))
      link.residents->noteWait(agent);
    if (effect == Effect::Read)
      flag.load(getParty(agent), semantics);
    else
      flag.exchange(getParty(agent), semantics, peekSigned(agent, element));
    checkContention(agent, element);
    give(old);
  }

  /// It follows the writes with turns below `turn`, or else all.
  void noteRead(Effect effect, uint32_t turn = 0) const {
    checkNotMultimem(agent, element);
    agent.spins.noteAcquire(agent.cluster.getTick());
    noteAtomic(agent, element,
               {.scope = semantics.scope, .observes = true, .turn = turn},
               effect);
  }

  Agent &agent;
  View element;
  Semantics semantics;
};
} // namespace

static void checkAtomicReduction(Agent &agent, const View &view,
                                 MgpuiReduction reduction) {
  Reducer reducer = view.buffer->space == Space::Global ? Reducer::GlobalRed
                                                        : Reducer::SharedRed;
  checkReduction(agent,
                 view.device == everyDevice ? Reducer::MultimemRed : reducer,
                 reduction, view.buffer->type);
}

void mgpui_atomic_load(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, int64_t order, int64_t scope,
                       void *value) {
  Atomic op(context, site, ref, starts, order, scope);
  op.checkWidth(AtomicVerb::Load);
  awaitTurn(op.agent, {op.element}, Step::reads);
  op.read(Effect::Read, value);
  // Its loop, if any, is unknown, but a flag that goes down has been reset.
  notePoll(op.agent, op.element,
           [seen = peekSigned(op.agent, op.element)](int64_t other) {
             return other > seen;
           });
}

static bool endsPoll(int64_t value, MgpuiUntil until, int64_t bound) {
  // Extending the sign keeps the unsigned order too.
  auto bits = [](int64_t number) { return static_cast<uint64_t>(number); };
  switch (until) {
  case MgpuiUntilEqual:
    return value == bound;
  case MgpuiUntilDifferent:
    return value != bound;
  case MgpuiUntilAtLeast:
    return value >= bound;
  case MgpuiUntilAbove:
    return value > bound;
  case MgpuiUntilAtLeastUnsigned:
    return bits(value) >= bits(bound);
  case MgpuiUntilAboveUnsigned:
    return bits(value) > bits(bound);
  case MgpuiUntilAtMost:
    return value <= bound;
  case MgpuiUntilBelow:
    return value < bound;
  }
  __builtin_unreachable();
}

static uint64_t pickValueThatEnds(MgpuiUntil until, int64_t bound) {
  auto bits = static_cast<uint64_t>(bound);
  if (endsPoll(bound, until, bound))
    return bits;
  return until == MgpuiUntilBelow ? bits - 1 : bits + 1;
}

/// For a poll that `value` ends, returns whether no other value so far would.
static bool isExact(const Contention &history, int64_t value, MgpuiUntil until,
                    int64_t bound) {
  bool isHighest = (until == MgpuiUntilAtMost && value == bound) ||
                   (until == MgpuiUntilBelow && value + 1 == bound);
  return until == MgpuiUntilEqual || (isHighest && history.staysAtLeast(value));
}

/// For a poll that `value` ends, returns the least value that would have, if
/// all larger ones would too.
static std::optional<int64_t> getThreshold(const Contention &history,
                                           int64_t value, MgpuiUntil until,
                                           int64_t bound) {
  bool isSigned = until == MgpuiUntilAtLeast || until == MgpuiUntilAbove;
  int64_t floor = until == MgpuiUntilDifferent ? bound : 0;
  if (until == MgpuiUntilAtMost || until == MgpuiUntilBelow || bound < 0 ||
      value < floor || !(isSigned || history.staysAtLeast(floor)))
    return std::nullopt;
  return until == MgpuiUntilAtLeast || until == MgpuiUntilAtLeastUnsigned
             ? bound
             : bound + 1;
}

void mgpui_atomic_poll(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, int64_t order, int64_t scope,
                       void *value, int64_t untilCode, int64_t boundBits) {
  Atomic op(context, site, ref, starts, order, scope);
  op.checkWidth(AtomicVerb::Load);
  checkNotMultimem(op.agent, op.element);
  Agent &agent = op.agent;
  auto until = static_cast<MgpuiUntil>(untilCode);
  int64_t bound = signExtend(boundBits, op.element.element().bits);
  auto ends = [&] {
    return endsPoll(peekSigned(agent, op.element), until, bound);
  };
  // A poll that fails may as well not have run, so it only looks for races.
  noteAtomic(agent, op.element, {.scope = op.semantics.scope}, Effect::Read);
  if (agent.device.options.checks &&
      getFlag(agent, op.element).canBeUnwritten(agent.getViewpoint()))
    agent.journal.findings.report(
        {Check::UnwrittenUsed, agent.site, noSite, op.element.buffer->number},
        [&](Finding &finding) {
          finding.message = concat(
              agent.id, " can poll ",
              describeElements(*op.element.buffer, getFootprint(op.element)),
              " before anything has written it, and so can pass at once");
          finding.fix = "give the flag its first value before the launch, or "
                        "before a barrier that precedes this loop";
        });
  notePoll(agent, op.element,
           [=](int64_t other) { return endsPoll(other, until, bound); });
  if (agent.device.steering.chooser)
    agent.cluster.launch.residents->awaitTurn(
        agent, getStep(agent, {op.element}, Step::reads, /*canBlock=*/true),
        {ends, [] { return "in a loop that nothing will end"; }});
  if (agent.looksAhead())
    return writeItem(op.element.element(), static_cast<std::byte *>(value), 0,
                     pickValueThatEnds(until, bound));
  op.give(value);
  if (!ends())
    return;
  agent.explainPoll = nullptr;
  Flag &flag = getFlag(agent, op.element);
  int64_t found = peekSigned(agent, op.element);
  if (isExact(flag.getContention(), found, until, bound))
    flag.awaitValue(getParty(agent), op.semantics, found);
  else if (auto least = getThreshold(flag.getContention(), found, until, bound))
    flag.awaitCount(getParty(agent), op.semantics, found, *least, 0);
  else
    flag.load(getParty(agent), op.semantics);
  op.noteRead(Effect::Read, flag.getFirstUnneededTurn());
  endWait(agent, op.element);
}

void mgpui_atomic_store(MgpuiContext *context, int64_t site, MgpuiRef ref,
                        const int64_t *starts, int64_t order, int64_t scope,
                        const void *value) {
  Atomic op(context, site, ref, starts, order, scope);
  op.checkWidth(AtomicVerb::Store);
  awaitTurn(op.agent, {op.element}, Step::alone);
  op.agent.spins.noteEffect(op.agent.cluster.getTick());
  checkFellows(op.agent, op.semantics);
  writeParts(op.agent, op.element, {.scope = op.semantics.scope}, Effect::Write,
             [&](const View &element) {
               getFlag(op.agent, element)
                   .store(getParty(op.agent), op.semantics,
                          peekSigned(op.agent, element));
               checkContention(op.agent, element);
               poke(op.agent, element, op.take(value));
             });
}

static uint64_t combine(const View &element, MgpuiReduction reduction,
                        uint64_t bits, const void *operand) {
  reduceItems(reduction, element.buffer->type,
              reinterpret_cast<std::byte *>(&bits),
              static_cast<const std::byte *>(operand), 1,
              /*flushes=*/element.buffer->space == Space::Global);
  return bits;
}

/// Updates one element in each part of a view, and returns nothing of them.
static void reduceElement(Agent &agent, const View &elements,
                          Semantics semantics, MgpuiReduction reduction,
                          const void *operand) {
  ElementType type = elements.buffer->type;
  awaitTurn(agent, {elements},
            commutes(reduction) ? getFamily(reduction, type) : Step::alone);
  checkFellows(agent, semantics);
  const ElementInfo &info = elements.element();
  int64_t amount = signExtend(
      readItem(info, static_cast<const std::byte *>(operand), 0), info.bits);
  writeParts(
      agent, elements, {.scope = semantics.scope, .reduction = reduction},
      Effect::Reduce, [&](const View &element) {
        getFlag(agent, element)
            .reduce(getParty(agent), semantics, peekSigned(agent, element),
                    reduction, type, getWeight(agent, element, amount));
        checkContention(agent, element);
        poke(agent, element,
             combine(element, reduction, peek(agent, element), operand));
      });
}

void mgpui_atomic_rmw(MgpuiContext *context, int64_t site, MgpuiRef ref,
                      const int64_t *starts, int64_t order, int64_t scope,
                      const void *value, int64_t reductionCode, void *old) {
  Atomic op(context, site, ref, starts, order, scope);
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  checkAtomicReduction(op.agent, op.element, reduction);
  checkNotMultimem(op.agent, op.element);
  if (!old) {
    op.agent.spins.noteEffect(op.agent.cluster.getTick());
    return reduceElement(op.agent, op.element, op.semantics, reduction, value);
  }
  awaitTurn(op.agent, {op.element}, Step::alone);
  op.read(Effect::Reduce, old);
  poke(op.agent, op.element,
       combine(op.element, reduction, peek(op.agent, op.element), value));
}

void mgpui_atomic_exchange(MgpuiContext *context, int64_t site, MgpuiRef ref,
                           const int64_t *starts, int64_t order, int64_t scope,
                           const void *value, const void *expected, void *old) {
  Atomic op(context, site, ref, starts, order, scope);
  op.checkWidth(expected ? AtomicVerb::CompareAndSwap : AtomicVerb::Exchange);
  awaitTurn(op.agent, {op.element}, Step::alone);
  bool swaps = !expected || peek(op.agent, op.element) == op.take(expected);
  op.read(swaps ? Effect::Reduce : Effect::Read, old);
  if (swaps)
    poke(op.agent, op.element, op.take(value));
}

void mgpui_red_ordered(MgpuiContext *context, int64_t site, MgpuiRef ref,
                       const int64_t *starts, const int64_t *sizes,
                       const void *tile, int64_t reductionCode, int64_t order,
                       int64_t scope) {
  Agent &agent = Agent::enter(context, site);
  Semantics semantics{static_cast<int>(order), static_cast<MgpuiScope>(scope)};
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  View view = agent.getView(ref).slice({starts, sizes}, agent.site);
  bool isInside = checkBounds(agent, view);
  checkAtomicReduction(agent, view, reduction);
  bool hasFlags = findFlags(agent, *view.buffer, view.peer) != nullptr;
  if (hasFlags && isInside && view.size() == 1)
    return reduceElement(agent, view, semantics, reduction, tile);
  reduceView(agent, view, {.scope = semantics.scope}, reduction,
             static_cast<const std::byte *>(tile));
  // A tile that can carry nothing needs no flags.
  if (!hasFlags ||
      getParty(agent).threads.front().released[MgpuiScopeBlock].empty())
    return;
  forEachPart(view, {}, [&](const View &part, Mover) {
    forEachElement(part, [&](int64_t, int64_t offset) {
      getFlagAt(agent, part, offset)
          .reduce(getParty(agent), semantics, 0, reduction, view.buffer->type,
                  0);
    });
  });
}

void mgpui_red(MgpuiContext *context, int64_t site, MgpuiRef ref,
               const int64_t *starts, const int64_t *sizes, const void *tile,
               int64_t reduction) {
  mgpui_red_ordered(context, site, ref, starts, sizes, tile, reduction, 0,
                    MgpuiScopeDevice);
}

void mgpui_grid_launch_dependents(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (ResidentRun *run = agent.cluster.launch.residents)
    run->fabric.allocatesLate |= !agent.block.tmem.followsAllocations(agent);
  // The first of a block's threads to get here speaks for it.
  ClusterNumber completed = agent.getTimeline().getHistory().completedBelow;
  agent.block.completedAtTrigger =
      std::min(agent.block.completedAtTrigger.value_or(completed), completed);
}

void mgpui_grid_wait(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (AgentTrace *trace = agent.getTrace())
    trace->act(Activity::Wait, "wait for the launch before");
  const ResidentRun *run = agent.cluster.launch.residents;
  if (!run)
    return;
  agent.getTimeline().observeLaunches(run->firstCluster);
  run->fabric.hasWaited = true;
  if (run->fabric.followsLateAllocation &&
      agent.block.tmem.countUsedColumns() > 0)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "this block holds tensor memory while it waits for a launch that "
             "may have yet to get its own on the same SM";
    });
  if (run->fabric.hasGap)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "the launch before never waited for its own predecessor, so PTX "
             "does not say that this wait covers that one";
    });
}
