//===- Atomics.cpp - Atomic accesses and fences ---------------------------===//

#include "Units/Atomics/Atomics.h"

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/Atomics/FlagAccesses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

void Atomic::checkWidth(AtomicVerb verb) const {
  checkAtomicWidth(agent, verb, element.buffer->type);
}

uint64_t Atomic::take(const void *tile) const {
  return readItem(element.element(), static_cast<const std::byte *>(tile), 0);
}

void Atomic::give(void *tile) const {
  writeItem(element.element(), static_cast<std::byte *>(tile), 0,
            peek(agent, element));
}

void Atomic::read(Effect effect, void *old) const {
  if (effect != Effect::Read)
    checkFellows(agent, semantics);
  noteRead(effect);
  Flag &flag = getFlag(agent, element);
  if (flag.hasDmaInFlight())
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "this op reads a semaphore that a DMA may still be adding to";
    });
  // A loop that reads the flag again may be waiting for its writer.
  if (agent.spins.rereads(agent.site, flag))
    agent.policy.noteWait(agent, flag.getWriters());
  if (effect == Effect::Read)
    flag.load(getParty(agent), semantics);
  else
    flag.exchange(getParty(agent), semantics, peekSigned(agent, element));
  checkContention(agent, element);
  give(old);
}

void Atomic::noteRead(Effect effect, uint32_t turn) const {
  checkNotMultimem(agent, element);
  agent.spins.noteAcquire(agent.cluster.getTick());
  noteAtomic(agent, element,
             {.scope = semantics.scope,
              .observes = true,
              .isMultimem = isMultimem,
              .turn = turn},
             effect);
}

static void checkAtomicReduction(Agent &agent, const View &view,
                                 MgpuiReduction reduction) {
  Reducer reducer = view.buffer->space == Space::Global ? Reducer::GlobalRed
                                                        : Reducer::SharedRed;
  checkReduction(agent,
                 view.device == everyDevice ? Reducer::MultimemRed : reducer,
                 reduction, view.buffer->type);
}

void Atomic::load(void *value) const {
  checkWidth(AtomicVerb::Load);
  awaitTurn(agent, {element}, Step::reads);
  read(Effect::Read, value);
  // Its loop, if any, is unknown, but a flag that goes down has been reset.
  notePoll(agent, element, [seen = peekSigned(agent, element)](int64_t other) {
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

void Atomic::poll(void *value, MgpuiUntil until, int64_t boundBits) const {
  checkWidth(AtomicVerb::Load);
  checkNotMultimem(agent, element);
  int64_t bound = signExtend(boundBits, element.element().bits);
  auto ends = [&] {
    return endsPoll(peekSigned(agent, element), until, bound);
  };
  // A poll that fails may as well not have run, so it only looks for races.
  noteAtomic(agent, element, {.scope = semantics.scope}, Effect::Read);
  if (agent.options.checks &&
      getFlag(agent, element).canBeUnwritten(agent.getViewpoint()))
    agent.journal.findings.report(
        {Check::UnwrittenUsed, agent.site, noSite, element.buffer->number},
        [&](Finding &finding) {
          finding.message = concat(
              agent.id, " can poll ",
              describeElements(*element.buffer, getFootprint(element)),
              " before anything has written it, and so can pass at once");
          finding.fix = "give the flag its first value before the launch, or "
                        "before a barrier that precedes this loop";
        });
  notePoll(agent, element,
           [=](int64_t other) { return endsPoll(other, until, bound); });
  agent.policy.offerStep(
      agent,
      [&] { return getStep(agent, {element}, Step::reads, /*canBlock=*/true); },
      {ends, [] { return "in a loop that nothing will end"; }});
  if (!agent.observer().hasEffect())
    return writeItem(element.element(), static_cast<std::byte *>(value), 0,
                     pickValueThatEnds(until, bound));
  give(value);
  if (!ends())
    return;
  agent.spins.explainPoll = nullptr;
  Flag &flag = getFlag(agent, element);
  int64_t found = peekSigned(agent, element);
  if (isExact(flag.getContention(), found, until, bound))
    flag.awaitValue(getParty(agent), semantics, found);
  else if (auto least = getThreshold(flag.getContention(), found, until, bound))
    flag.awaitCount(getParty(agent), semantics, found, *least, 0);
  else
    flag.load(getParty(agent), semantics);
  noteRead(Effect::Read, flag.getFirstUnneededTurn());
  endWait(agent, element);
}

void Atomic::store(const void *value) const {
  checkWidth(AtomicVerb::Store);
  awaitTurn(agent, {element}, Step::alone);
  agent.spins.noteEffect(agent.cluster.getTick());
  checkFellows(agent, semantics);
  writeParts(agent, element, {.scope = semantics.scope}, Effect::Write,
             [&](const View &part) {
               getFlag(agent, part)
                   .store(getParty(agent), semantics, peekSigned(agent, part));
               checkContention(agent, part);
               poke(agent, part, take(value));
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

void Atomic::update(const void *value, MgpuiReduction reduction,
                    void *old) const {
  checkAtomicReduction(agent, element, reduction);
  checkNotMultimem(agent, element);
  if (!old) {
    agent.spins.noteEffect(agent.cluster.getTick());
    return reduceElement(agent, element, semantics, reduction, value);
  }
  awaitTurn(agent, {element}, Step::alone);
  read(Effect::Reduce, old);
  poke(agent, element,
       combine(element, reduction, peek(agent, element), value));
}

void Atomic::exchange(const void *value, const void *expected,
                      void *old) const {
  checkWidth(expected ? AtomicVerb::CompareAndSwap : AtomicVerb::Exchange);
  awaitTurn(agent, {element}, Step::alone);
  bool swaps = !expected || peek(agent, element) == take(expected);
  read(swaps ? Effect::Reduce : Effect::Read, old);
  if (swaps)
    poke(agent, element, take(value));
}

void mgpu::rt::reduceAtomically(Agent &agent, const View &view,
                                Semantics semantics, MgpuiReduction reduction,
                                const void *tile) {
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
