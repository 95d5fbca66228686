//===- FlagAccesses.cpp - What atomics and semaphores have in common ------===//

#include "Units/Atomics/FlagAccesses.h"

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"

#include <ranges>

using namespace mgpu::rt;

namespace {
struct LaneFences : UnitState, BlockFences {};
} // namespace

Party mgpu::rt::getParty(Agent &agent) {
  Cluster &cluster = agent.cluster;
  return {agent.getTimeline(),
          cluster.components,
          {cluster.device, cluster.number, agent.block.rank},
          agent.getFences(),
          agent.policy.getOldestCluster(),
          agent.id.isLane() ? &agent.block.get<LaneFences>() : nullptr};
}

View mgpu::rt::takeElement(Agent &agent, const View &whole,
                           const int64_t *starts) {
  Indices ones;
  ones.fill(1);
  View element = whole.slice(
      {starts, ones.data(), nullptr, lowBits(whole.rank)}, agent.site);
  if (!checkBounds(agent, element))
    throw Halt();
  return element;
}

Flag &mgpu::rt::getFlagAt(Agent &agent, const View &view, int64_t offset) {
  FlagTable *table = findFlags(agent, *view.buffer, view.peer);
  if (!table)
    agent.halt(Check::NotModelled,
               "the launch did not declare that its clusters communicate");
  Flag &flag = (*table)[swizzleAddress(view.addressOf(offset), view.swizzle)];
  flag.isShared = view.buffer->space == Space::Shared;
  if (flag.bytes == 0)
    flag.bytes = view.element().itemBytes();
  return flag;
}

Flag &mgpu::rt::getFlag(Agent &agent, const View &element) {
  return getFlagAt(agent, element, element.offset);
}

static FlagName getFlagName(Agent &agent, const View &element) {
  int64_t block = (agent.cluster.number * Cluster::maxBlocks) +
                  agent.getOwner(element.peer).rank;
  return {element.buffer->space == Space::Shared ? ~block
                                                 : element.buffer->number,
          swizzleAddress(element.addressOf(element.offset), element.swizzle)};
}

/// Returns a function that names a flag to an observer.
static auto nameFlag(Agent &agent, const View &element) {
  return [&] {
    auto [memory, address] = getFlagName(agent, element);
    return std::pair(memory, address);
  };
}

void mgpu::rt::startWait(Agent &agent, const View &element) {
  agent.observer().startWaitOnFlag(element, nameFlag(agent, element));
}

Step mgpu::rt::getStep(Agent &agent, std::initializer_list<View> elements,
                       int group, bool canBlock) {
  Step step{{}, group, canBlock, agent.getViewpoint(), agent.site};
  for (const View &element : elements)
    forEachPart(element, {}, [&](const View &part, Mover) {
      step.flags.push_back(getFlagName(agent, part));
    });
  return step;
}

void mgpu::rt::awaitTurn(Agent &agent, std::initializer_list<View> elements,
                         int group) {
  static const Condition always;
  auto makeStep = [&] { return getStep(agent, elements, group); };
  agent.policy.offerStep(agent, std::cref(makeStep), always);
}

void mgpu::rt::checkContention(Agent &agent, const View &element) {
  agent.observer().endWait();
  if (!getFlag(agent, element).getContention().isOpen())
    return;
  agent.policy.noteContended(getFlagName(agent, element));
  agent.journal.choices.add(agent.site, Reach::All, [&] {
    return concat("this op can come before or after other agents' ops on ",
                  describeElements(*element.buffer, getFootprint(element)));
  });
}

void mgpu::rt::endWait(Agent &agent, const View &element) {
  checkContention(agent, element);
  agent.policy.noteWait(agent, getFlag(agent, element).getWriters());
}

int64_t mgpu::rt::getWeight(Agent &agent, const View &element,
                            int64_t operand) {
  const ElementInfo &info = element.element();
  int64_t sum = 0;
  bool wraps =
      __builtin_add_overflow(peekSigned(agent, element), operand, &sum) ||
      signExtend(sum, info.bits) != sum;
  return wraps || info.kind == NumberKind::Float ? 0 : operand;
}

int64_t mgpu::rt::peekSigned(Context &context, const View &element) {
  return signExtend(peek(context, element), element.element().bits);
}

uint64_t mgpu::rt::peek(Context &context, const View &element) {
  uint64_t bits = 0;
  gather(element, getMemory(context, element),
         reinterpret_cast<std::byte *>(&bits));
  return bits;
}

void mgpu::rt::poke(Agent &agent, const View &element, uint64_t bits) {
  // An attempt on a lock that is taken changes nothing, so its loop can block.
  if (bits == peek(agent, element))
    return;
  getFlag(agent, element)
      .noteChange({agent.getTimeline().now(), peekSigned(agent, element),
                   signExtend(bits, element.element().bits)});
  scatter(element, getMemory(agent, element),
          reinterpret_cast<const std::byte *>(&bits));
  noteChange(agent, *element.buffer);
}

void mgpu::rt::notePoll(Agent &agent, const View &element,
                        std::function<bool(int64_t)> ends) {
  agent.spins.explainPoll = [&agent, element,
                             ends = std::move(ends)]() -> std::optional<Note> {
    const auto &changes = getFlag(agent, element).getChanges();
    for (const Flag::Change &change : changes | std::views::reverse)
      if (ends(change.from) && !ends(change.to) &&
          change.event.agent != agent.id)
        return Note{
            change.event.site,
            concat(change.event.agent, " overwrites ",
                   describeElements(*element.buffer, getFootprint(element)),
                   " here, from ", change.from, " to ", change.to,
                   ", and the loop can miss the ", change.from)};
    return std::nullopt;
  };
}

void mgpu::rt::checkFellows(Agent &lane, Semantics semantics) {
  if (!lane.id.isLane())
    return;
  const Timeline &timeline = lane.getTimeline();
  std::span<FenceState> fences = lane.findFences();
  if (((semantics.order & MgpuiOrderRelease) ||
       (!fences.empty() && !fences.front().released.empty())) &&
      (timeline.hasBorrowed() ||
       (semantics.scope > MgpuiScopeBlock && timeline.hasLooseFarAccess())))
    lane.report(Check::OrderedByWarpOp, lane.id,
                " releases accesses that it follows only because "
                "its warp has run some op as one; put ",
                Term::WarpBarrier, " first");
}

void mgpu::rt::writeParts(Agent &agent, const View &elements, Mover mover,
                          Effect effect,
                          const std::function<void(const View &)> &update) {
  if (elements.device != everyDevice) {
    noteAtomic(agent, elements, mover, effect);
    return update(elements);
  }
  // The parts land apart, so none releases another: only its own readers follow
  // it.
  std::vector<uint32_t> turns;
  forEachPart(elements, mover, [&](const View &part, Mover) {
    turns.push_back(getFlag(agent, part).getNextTurn());
    update(part);
    getFlag(agent, part).hasMultimemWriter = true;
  });
  auto turn = turns.begin();
  forEachPart(elements, mover, [&](const View &part, Mover writer) {
    writer.turn = *turn++;
    noteAtomic(agent, part, writer, effect);
  });
}

void mgpu::rt::noteAtomic(Agent &agent, const View &element, Mover mover,
                          Effect effect) {
  mover.isQuiet = mover.hasFlag = true;
  getMemory(agent, element);
  if (mover.turn == 0)
    mover.turn = getFlag(agent, element).getNextTurn();
  bool takes =
      mover.engine == Engine::Semaphore && mover.reduction == MgpuiReduceNone;
  agent.observer().useFlag(element, nameFlag(agent, element),
                           {mover.engine, effect, mover.scope, {}},
                           /*reads=*/takes || mover.observes ||
                               effect == Effect::Read,
                           /*signals=*/!takes && effect != Effect::Read);
  if (noteView(agent, element, mover, effect).empty())
    return;
  getFlag(agent, element).noteUnwritten();
  if (element.buffer->space == Space::Shared)
    poke(agent, element, agent.getUnwrittenBits(element.buffer->type));
}
