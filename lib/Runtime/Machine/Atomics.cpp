//===- Atomics.cpp - Atomic accesses and fences ---------------------------===//

#include "Machine/Atomics.h"

#include "Machine/ResidentRun.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

Party mgpu::rt::getParty(Agent &agent) {
  const LaunchLink &link = agent.cluster.launch;
  std::vector<FenceState> &threads = agent.warpgroup.fences;
  threads.resize(warpsPerWarpgroup);
  return {agent.getTimeline(),
          agent.cluster.components,
          {link.device, link.number, agent.block.rank},
          std::span(threads).subspan(agent.id.firstWarp(), agent.id.numWarps()),
          link.residents ? link.residents->getOldestResident() : 0};
}

View mgpu::rt::takeElement(Agent &agent, MgpuiRef ref, const int64_t *starts) {
  Indices ones;
  ones.fill(1);
  View whole = agent.getView(ref);
  View element = whole.slice(
      {starts, ones.data(), nullptr, lowBits(whole.rank)}, agent.site);
  if (!checkBounds(agent, element))
    throw Halt();
  return element;
}

static Flag &getFlagAt(Agent &agent, const View &view, int64_t offset) {
  FlagTable *table = findFlags(agent, *view.buffer, view.peer);
  if (!table)
    agent.halt(Check::NotModelled,
               "the launch did not declare that its clusters communicate");
  return (*table)[swizzleAddress(view.addressOf(offset), view.swizzle)];
}

Flag &mgpu::rt::getFlag(Agent &agent, const View &element) {
  return getFlagAt(agent, element, element.offset);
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
  scatter(element, getMemory(agent, element),
          reinterpret_cast<const std::byte *>(&bits));
  noteChange(agent, *element.buffer);
}

void mgpu::rt::noteAtomic(Agent &agent, const View &element, Mover mover,
                          Effect effect) {
  mover.isQuiet = true;
  getMemory(agent, element);
  if (!noteView(agent, element, mover, effect).empty() &&
      element.buffer->space == Space::Shared)
    poke(agent, element, agent.device.getFreshBits(element.buffer->type));
}

namespace {
/// The start of an atomic op on one element.
struct Atomic {
  Atomic(MgpuiContext *context, int64_t site, MgpuiRef ref,
         const int64_t *starts, int64_t order, int64_t scope)
      : agent(Agent::enter(context, site)),
        element(takeElement(agent, ref, starts)),
        semantics{static_cast<int>(order), static_cast<MgpuiScope>(scope)} {}

  void requireBits(int least, const char *what) const {
    if (element.element().bits < least)
      agent.report(Check::AtomicType, what, " takes elements of ", least,
                   " bits or more, found ", element.element().name);
  }

  uint64_t take(const void *tile) const {
    return readItem(element.element(), static_cast<const std::byte *>(tile), 0);
  }

  /// Reads the element into `old`. With `Effect::Reduce` it also releases, and
  /// the caller writes.
  uint64_t read(Effect effect, void *old) const {
    checkNotMultimem(agent, element);
    noteAtomic(agent, element, {.scope = semantics.scope, .observes = true},
               effect);
    Flag &flag = getFlag(agent, element);
    flag.read(getParty(agent), semantics);
    if (effect != Effect::Read)
      flag.write(getParty(agent), semantics, /*isUpdate=*/true);
    uint64_t bits = peek(agent, element);
    writeItem(element.element(), static_cast<std::byte *>(old), 0, bits);
    return bits;
  }

  void notePoll() const {
    if (element.buffer->space == Space::Global &&
        agent.cluster.launch.residents)
      agent.cluster.launch.residents->dependsOnTiming = true;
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
  op.requireBits(8, "an atomic load");
  op.notePoll();
  op.read(Effect::Read, value);
}

void mgpui_atomic_store(MgpuiContext *context, int64_t site, MgpuiRef ref,
                        const int64_t *starts, int64_t order, int64_t scope,
                        const void *value) {
  Atomic op(context, site, ref, starts, order, scope);
  op.requireBits(8, "an atomic store");
  forEachPart(op.element, {.scope = op.semantics.scope},
              [&](const View &element, Mover mover) {
                noteAtomic(op.agent, element, mover, Effect::Write);
                getFlag(op.agent, element)
                    .write(getParty(op.agent), op.semantics,
                           /*isUpdate=*/false);
                poke(op.agent, element, op.take(value));
              });
}

void mgpui_atomic_rmw(MgpuiContext *context, int64_t site, MgpuiRef ref,
                      const int64_t *starts, int64_t order, int64_t scope,
                      const void *value, int64_t reductionCode, void *old) {
  Atomic op(context, site, ref, starts, order, scope);
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  checkAtomicReduction(op.agent, op.element, reduction);
  uint64_t before = op.read(Effect::Reduce, old);
  uint64_t after = before;
  reduceItems(reduction, op.element.buffer->type,
              reinterpret_cast<std::byte *>(&after),
              static_cast<const std::byte *>(value), 1);
  if (after == before)
    op.notePoll();
  poke(op.agent, op.element, after);
}

void mgpui_atomic_exchange(MgpuiContext *context, int64_t site, MgpuiRef ref,
                           const int64_t *starts, int64_t order, int64_t scope,
                           const void *value, const void *expected, void *old) {
  Atomic op(context, site, ref, starts, order, scope);
  op.requireBits(expected ? 16 : 32,
                 expected ? "a compare-and-swap" : "an exchange");
  op.notePoll();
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
  checkBounds(agent, view);
  checkAtomicReduction(agent, view, reduction);
  reduceView(agent, view, {.scope = semantics.scope}, reduction,
             static_cast<const std::byte *>(tile));
  // A tile that can carry nothing needs no flags. One element gets one anyway,
  // to explain a race with.
  if (!findFlags(agent, *view.buffer, view.peer) ||
      (view.size() > 1 &&
       getParty(agent).threads.front().released[MgpuiScopeBlock].empty()))
    return;
  forEachPart(view, {}, [&](const View &part, Mover) {
    forEachElement(part, [&](int64_t, int64_t offset) {
      getFlagAt(agent, part, offset)
          .write(getParty(agent), semantics, /*isUpdate=*/true);
    });
  });
}

void mgpui_red(MgpuiContext *context, int64_t site, MgpuiRef ref,
               const int64_t *starts, const int64_t *sizes, const void *tile,
               int64_t reduction) {
  mgpui_red_ordered(context, site, ref, starts, sizes, tile, reduction, 0,
                    MgpuiScopeDevice);
}

void mgpui_fence(MgpuiContext *context, int64_t site, int64_t order,
                 int64_t scope) {
  runFence(getParty(Agent::enter(context, site)),
           {static_cast<int>(order), static_cast<MgpuiScope>(scope)});
}

void mgpui_grid_launch_dependents(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (ResidentRun *run = agent.cluster.launch.residents)
    run->fabric.completedAtTrigger =
        std::max(run->fabric.completedAtTrigger.value_or(0),
                 agent.getTimeline().getHistory().completedBelow);
}

void mgpui_grid_wait(MgpuiContext *context, int64_t site) {
  Agent &agent = Agent::enter(context, site);
  if (const ResidentRun *run = agent.cluster.launch.residents)
    agent.getTimeline().observeLaunches(run->firstCluster);
}
