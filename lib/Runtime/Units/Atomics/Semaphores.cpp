//===- Semaphores.cpp - Semaphores, and the DMAs that signal them ---------===//

#include "Units/Atomics/Semaphores.h"

#include "Check/DmaQueues.h"
#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Units/Atomics/FlagAccesses.h"

using namespace mgpu::rt;

static int32_t getCount(Context &context, const View &semaphore) {
  return static_cast<int32_t>(peek(context, semaphore));
}

static void addTo(Agent &agent, const View &semaphore, int64_t amount) {
  poke(agent, semaphore,
       static_cast<uint32_t>(getCount(agent, semaphore) + amount));
}

static std::string describe(const View &semaphore) {
  return describeElements(*semaphore.buffer, getFootprint(semaphore));
}

static void signal(Agent &agent, const View &semaphores, int64_t amount,
                   MgpuiScope scope, std::span<const Stamp> dma = {}) {
  // A DMA's own access stands for its signal, should that come too late.
  View noted = semaphores;
  if (!dma.empty())
    noted.device = noDevice;
  Mover mover{
      .engine = Engine::Semaphore, .scope = scope, .reduction = MgpuiReduceAdd};
  writeParts(agent, noted, mover, Effect::Reduce, [&](const View &one) {
    Flag &flag = getFlag(agent, one);
    flag.reduce(getParty(agent), {MgpuiOrderRelease, scope},
                getCount(agent, one), MgpuiReduceAdd, ElementType::I32,
                getWeight(agent, one, amount));
    if (!dma.empty())
      flag.addDma(getParty(agent), dma);
    checkContention(agent, one);
    addTo(agent, one, amount);
    if (one.buffer->space == Space::Global)
      Allocation::of(*one.buffer).lastSignal = agent.site;
  });
}

void mgpu::rt::signalSemaphore(Agent &agent, const View &semaphores,
                               int32_t amount, MgpuiScope scope) {
  awaitTurn(agent, {semaphores}, MgpuiReduceAdd);
  signal(agent, semaphores, amount, scope);
}

void mgpu::rt::waitOnSemaphore(Agent &agent, const View &semaphore,
                               int32_t amount, Semantics semantics, bool keep,
                               bool isUnsigned) {
  MgpuiScope scope = semantics.scope;
  checkNotMultimem(agent, semaphore);
  // Each stops the run if there is nothing to wait on.
  getFlag(agent, semaphore);
  getCount(agent, semaphore);
  auto isThere = [&] {
    int32_t count = getCount(agent, semaphore);
    return isUnsigned
               ? static_cast<uint32_t>(count) >= static_cast<uint32_t>(amount)
               : count >= amount;
  };
  startWait(agent, semaphore);
  agent.policy.awaitCondition(
      agent,
      getStep(agent, {semaphore}, keep ? Step::reads : Step::alone,
              /*canBlock=*/true),
      {isThere, [&] {
         return concat("for ", describe(semaphore), " to reach ", amount,
                       ", but it is ", getCount(agent, semaphore));
       }});
  if (!agent.observer().hasEffect())
    return;
  noteAtomic(agent, semaphore, {.engine = Engine::Semaphore, .scope = scope},
             keep ? Effect::Read : Effect::Reduce);
  Flag &flag = getFlag(agent, semaphore);
  int32_t count = getCount(agent, semaphore);
  if (isUnsigned && (amount < 0 || count < 0)) {
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "this wait takes a negative count for a large one, so it may pass "
             "before the signals that it seems to need";
    });
    flag.exchange(getParty(agent), semantics, count);
  } else {
    flag.awaitCount(getParty(agent), semantics, count, amount,
                    keep ? 0 : amount);
  }
  // Other signals release, and so need no record of having been seen.
  if (flag.hasMultimemWriter || agent.id.isLane())
    noteAtomic(agent, semaphore,
               {.engine = Engine::Semaphore,
                .scope = scope,
                .observes = true,
                .turn = flag.getFirstUnneededTurn()},
               Effect::Read);
  endWait(agent, semaphore);
  if (!keep)
    addTo(agent, semaphore, -int64_t{amount});
}

void mgpu::rt::expectZeroSemaphores(Context &host, const View &all) {
  checkBounds(host, all);
  host.chargeBytes(all.size() * all.element().itemBytes());
  const Allocation &buffer = Allocation::of(*all.buffer);
  forEachElement(all, [&](int64_t, int64_t offset) {
    View one{.buffer = all.buffer, .offset = offset};
    if (int32_t count = getCount(host, one); count != 0)
      host.journal.findings.report(
          {Check::SemaphoreNotZero, host.site, noSite, buffer.number},
          [&](Finding &finding) {
            finding.message = concat("the semaphore ", describe(one), " is ",
                                     count, " when the kernel ends");
            if (buffer.lastSignal != noSite)
              finding.notes = {
                  {buffer.lastSignal,
                   concat("the last signal to '", buffer.name, "'")}};
            finding.fix = "wait for every signal and every byte of a DMA, or "
                          "the next kernel finds them there";
          });
  });
}

namespace {
struct Dmas : UnitState {
  explicit Dmas(Cluster &cluster) : queues(cluster.components) {}

  DmaQueues queues;
};
} // namespace

void mgpu::rt::startDma(Agent &agent, const View &source, const View &target,
                        const View &signals,
                        const std::optional<View> &sentSignals) {
  if (source.shape() != target.shape())
    agent.halt(Check::Bounds, agent.id, " copies ", join(source.shape(), "x"),
               " elements to ", join(target.shape(), "x"));
  checkBounds(agent, source);
  checkBounds(agent, target);
  constexpr Indices origin = {};
  View received = takeElement(agent, signals, origin.data());
  View sent =
      sentSignals ? takeElement(agent, *sentSignals, origin.data()) : received;
  int64_t bytes = target.size() * target.element().bits / 8;
  if (bytes > INT32_MAX)
    agent.halt(Check::RunLimit, "cannot count the ", bytes,
               " bytes of a DMA in a semaphore");

  awaitTurn(agent, {received, sent}, MgpuiReduceAdd);
  auto identify = [](const View &semaphore) {
    return std::pair(semaphore.buffer->number, semaphore.offset);
  };
  std::array<Stamp, 2> readAndWrite = agent.cluster.get<Dmas>().queues.issue(
      identify(sent), identify(received));
  writeView(agent, target, {Engine::Dma, readAndWrite[1]},
            readTile(agent, source, {Engine::Dma, readAndWrite[0]}).data());
  if (sentSignals)
    signal(agent, sent, bytes, MgpuiScopeSystem,
           std::span(readAndWrite).first(1));
  signal(agent, received, bytes, MgpuiScopeSystem, readAndWrite);
}
