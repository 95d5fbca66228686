//===- TensorMemory.cpp - A block's tensor memory and its allocations -----===//

#include "Units/TensorMemory/TensorMemory.h"

#include "Memory/Footprint.h"
#include "Model/Occupancy.h"
#include "Units/Accesses/Movement.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// What a dealloc writes, and what findings call it.
static const Buffer &getAllCells() {
  static const Buffer cells{.name = "tensor memory",
                            .number = INT64_MAX,
                            .space = Space::Tensor,
                            .type = ElementType::I32,
                            .shape = {tmemLanes, tmemColumns}};
  return cells;
}

static Span getColumns(int64_t column, int64_t columns) {
  return {column * tmemCellBytes, columns * tmemCellBytes, tmemLanes,
          tmemLaneBytes};
}

static void awaitObserved(Agent &agent, const char *what, DescribeWait describe,
                          WaitList *list = nullptr) {
  agent.observer().startWait(what);
  if (list)
    list->await(agent, std::move(describe));
  else
    agent.await(std::move(describe));
  agent.observer().endWait();
}

std::vector<int> mgpu::rt::enterPairable(Agent &agent, bool paired) {
  auto [firstSite, firstPaired] =
      agent.cluster.pairing.value_or(std::pair(agent.site, paired));
  agent.cluster.pairing = {firstSite, firstPaired};
  if (firstPaired != paired)
    reportMixedPairing(agent, paired, firstSite);
  if (!paired)
    return {noPeer};
  if (agent.cluster.blocks.size() % 2 != 0)
    agent.halt(Check::BadPairing,
               "a paired op needs a cluster of an even size, found ",
               agent.cluster.blocks.size());
  return {agent.toPeer(agent.block.rank & ~1),
          agent.toPeer(agent.block.rank | 1)};
}

TensorMemory &TensorMemory::getPeer() const {
  return block.cluster.blocks[block.rank ^ 1].get<TensorMemory>();
}

void TensorMemory::checkRequest(Agent &agent, int64_t columns) {
  checkTmemColumns(agent, columns);
  Timeline &timeline = agent.getTimeline();
  if (latest && (columns > latest->columns ||
                 (columns < latest->columns &&
                  !timeline.isAfter(latest->event.stamp, Executed))))
    agent.journal.findings.report(
        {Check::TmemRequest, agent.site, latest->event.site},
        [&](Finding &finding) {
          finding.message =
              concat("a block's requests may not grow, but one for ",
                     std::max(columns, latest->columns),
                     " columns can follow one for ",
                     std::min(columns, latest->columns));
          finding.notes = {{latest->event.site, concat("the other request, by ",
                                                       latest->event.agent)}};
        });
  if (relinquished)
    agent.journal.findings.report(
        {Check::TmemLifetime, agent.site, relinquished->site},
        [&](Finding &finding) {
          finding.message = concat(
              agent.id, " allocates after its block has given up the right to");
          finding.notes = {{relinquished->site,
                            concat("relinquished by ", relinquished->agent)}};
        });
  latest = {columns, timeline.now()};
}

void TensorMemory::relinquish(Agent &agent, bool paired) {
  relinquished = agent.getTimeline().now();
  if (latest && !agent.getTimeline().isAfter(latest->event.stamp, Executed))
    agent.journal.findings.report(
        {Check::TmemLifetime, agent.site, latest->event.site},
        [&](Finding &finding) {
          finding.message =
              concat(agent.id, " can give up the right to allocate before its "
                               "block has allocated");
          finding.notes = {{latest->event.site,
                            concat("the allocation by ", latest->event.agent)}};
        });
  if (!paired)
    return;
  int64_t count = ++pairedRelinquishes;
  getPeer().awaitingRelinquish.wakeAll();
  while (getPeer().pairedRelinquishes < count) {
    awaitObserved(
        agent, "wait for the peer",
        [&] {
          return concat("for rank ", block.rank ^ 1,
                        " to join this relinquish");
        },
        &awaitingRelinquish);
  }
}

TensorMemory::Request *TensorMemory::meetPeer(Request &own, const char *what) {
  Agent &agent = *own.agent;
  if (waiting || (lastMeeting &&
                  !agent.getTimeline().isAfter(lastMeeting->stamp, Executed)))
    agent.halt(Check::PairDisagrees, "one warp of each block joins a paired ",
               what, ", but ", agent.id, " can come while ", lastMeeting->agent,
               " waits for its peer");
  lastMeeting = agent.getTimeline().now();
  Request *other = std::exchange(getPeer().waiting, nullptr);
  if (!other) {
    waiting = &own;
    awaitObserved(agent, "wait for the peer", [&] {
      return concat("for rank ", block.rank ^ 1, " to join this ", what);
    });
  } else if (other->column != own.column || other->columns != own.columns) {
    agent.halt(Check::PairDisagrees, agent.id, " meets ", other->agent->id,
               ", whose op differs from this ", what, " of ",
               plural(own.columns, "column"),
               own.column ? concat(" at address ", *own.column) : "");
  }
  return other;
}

void TensorMemory::noteRequest(Agent &agent, bool allocates) {
  Viewpoint viewpoint = agent.getViewpoint();
  if (!allocs.precedes(viewpoint) ||
      (allocates && !deallocs.precedes(viewpoint)))
    agent.journal.choices.add(agent.site, Reach::Sampled, [] {
      return "this op can come before or after another agent's request for "
             "tensor memory, which decides addresses and who must wait";
    });
  (allocates ? allocs : deallocs).add(viewpoint);
}

void TensorMemory::checkRivals(Agent &agent, int64_t columns,
                               bool paired) const {
  const Kernel &kernel = block.cluster.kernel;
  int64_t blocks = kernel.countClusters() * kernel.getClusterSize();
  int64_t rivals =
      std::min(blocks / (paired ? 2 : 1),
               countBlocksPerSm(agent.system.device, kernel, /*atBest=*/true));
  // A block holds columns while it waits for more, or for its cluster.
  int64_t held = block.columns.countUsed();
  int64_t needed = kernel.getClusterSize() > (paired ? 2 : 1)
                       ? rivals * (held + columns)
                       : (rivals * held) + columns;
  if (rivals < 2 || needed <= tmemColumns)
    return;
  static constexpr const char *danger =
      "blocks that share an SM can each hold tensor memory that another waits "
      "for";
  if (blocks <= agent.system.device.sms)
    return agent.report(Check::BlocksSpread, danger);
  agent.journal.choices.add(agent.site, Reach::None, [] {
    return concat(danger, "; allocate once, or take over half of an SM's "
                          "shared memory");
  });
}

std::optional<int64_t> TensorMemory::findRoom(Agent &agent, int64_t columns,
                                              const TensorMemory &other) const {
  bool isLowest =
      columns >= tmemColumns || agent.assumes(Premise::LowestColumns);
  // Requests are powers of two and do not grow, so aligned ones always fit
  // alike.
  int64_t step = isLowest ? tmemColumnUnit : std::max(columns, tmemColumnUnit);
  std::vector<int64_t> places;
  for (int64_t column = 0; column + columns <= tmemColumns; column += step)
    if (block.columns.isFree(column, columns) &&
        other.block.columns.isFree(column, columns))
      places.push_back(column);
  if (places.empty())
    return std::nullopt;
  // A rerun starts at the top, and differs from one block or request to the
  // next.
  int64_t turn =
      allocationsMade + (&other == this ? block.rank : block.rank / 2);
  return isLowest ? places.front() : places.rbegin()[turn % std::ssize(places)];
}

int64_t TensorMemory::awaitRoom(Agent &agent, int64_t columns,
                                const TensorMemory &other) {
  while (true) {
    if (std::optional<int64_t> column = findRoom(agent, columns, other))
      return *column;
    awaitObserved(
        agent, "wait for tensor memory",
        [&] {
          return concat("for ", columns, " columns of tensor memory, while ",
                        block.columns.countUsed(), " of ", tmemColumns,
                        " are allocated");
        },
        &awaitingRoom);
  }
}

void TensorMemory::occupy(Agent &agent, int64_t column, int64_t columns) {
  block.columns.occupy(column, columns, agent.getTimeline().now());
  ++allocationsMade;
  // An access through a stale or a guessed address must race with this.
  block.cluster.memoryChecker.access(agent.getTimeline(),
                                     describeWipe(agent, Engine::TmemAlloc),
                                     {getColumns(column, columns)}, {});
  std::byte fresh = agent.getUnwrittenByte(/*allocates=*/true);
  Span span = getColumns(column, columns);
  for (int64_t lane = 0; lane < span.count; ++lane)
    std::fill_n(block.getTmem() + span.address + (lane * span.stride),
                span.bytes, fresh);
  agent.chargeBytes(span.bytes * span.count);
}

void TensorMemory::allocate(Agent &agent, const View &slot, int64_t columns,
                            bool paired) {
  checkRequest(agent, columns);
  checkRivals(agent, columns, paired);
  if (block.completedAtTrigger)
    agent.policy.noteLateAllocation();
  noteRequest(agent, /*allocates=*/true);
  Request own{&agent, std::nullopt, columns};
  Request *other = nullptr;
  if (paired) {
    getPeer().block.visits.checkStarted(agent.getTimeline(), getAllCells());
    other = meetPeer(own, "alloc");
  }
  if (!own.column) {
    own.column = awaitRoom(agent, columns, paired ? getPeer() : *this);
    occupy(agent, *own.column, columns);
  }
  if (other) {
    other->column = own.column;
    getPeer().occupy(*other->agent, *own.column, columns);
    other->agent->wake();
  }
  auto address = static_cast<int32_t>(*own.column);
  writeView(agent, slot, {Engine::TmemAlloc},
            reinterpret_cast<const std::byte *>(&address));
}

Access TensorMemory::describeWipe(Agent &agent, Engine engine) const {
  return {.event = agent.getTimeline().now(),
          .engine = engine,
          .effect = Effect::Write,
          .buffer = &getAllCells(),
          .rank = block.rank,
          .isRemote = &agent.block != &block};
}

void TensorMemory::vacate(Agent &agent, int64_t column, int64_t columns) {
  block.cluster.memoryChecker.access(agent.getTimeline(),
                                     describeWipe(agent, Engine::TmemDealloc),
                                     {getColumns(column, columns)}, {});
  block.columns.vacate(column, columns, agent.getTimeline().now());
  awaitingRoom.wakeAll();
}

void TensorMemory::deallocate(Agent &agent, int64_t address, int64_t columns,
                              bool paired) {
  std::optional<int64_t> size = block.columns.findSize(address);
  if (size != columns)
    agent.halt(Check::TmemLifetime, agent.id, " frees ",
               plural(columns, "column"), " at address ", address, ", but ",
               size ? concat("that allocation has ", *size)
                    : "no allocation starts there");
  agent.observer().act(Activity::Access, [&] {
    return concat("dealloc of columns ", address, ":", address + columns);
  });
  noteRequest(agent, /*allocates=*/false);
  Request own{&agent, address, columns};
  Request *other = paired ? meetPeer(own, "dealloc") : nullptr;
  if (other) {
    // Either side may free both blocks' columns, so each must know that all
    // work on both is over.
    Footprint bytes = {getColumns(address, columns)};
    MemoryChecker &checker = block.cluster.memoryChecker;
    checker.probe(agent.getTimeline(),
                  getPeer().describeWipe(agent, Engine::TmemDealloc), bytes);
    checker.probe(other->agent->getTimeline(),
                  describeWipe(*other->agent, Engine::TmemDealloc), bytes);
    getPeer().vacate(*other->agent, address, columns);
    other->agent->wake();
  }
  if (other || !paired)
    vacate(agent, address, columns);
}
