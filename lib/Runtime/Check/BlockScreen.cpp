//===- BlockScreen.cpp - One block's part of a launch's screen ------------===//

#include "Check/BlockScreen.h"

#include <utility>

using namespace mgpu::rt;

static constexpr int lineShift = LaunchScreen::lineShift;
static constexpr int64_t granulesPerLine = 1 << lineShift;
static constexpr int64_t linesPerChunk = 120;

/// Calls `use(granule, count, skipped, shift)` on the rows of granules that
/// `lanes` take, as a `TagVisit` has them.
template <typename Use>
static void forEachRow(const LaneAccesses &accesses, LaneMask lanes,
                       int granuleShift, const Use &use) {
  int shift = accesses.shift - granuleShift;
  if (accesses.isDense && lanes == allLanes)
    return use(accesses.addresses[0] >> granuleShift, threadsPerWarp << shift,
               0, shift);
  // A third lane at one address tells nothing new.
  if (accesses.isUniform && lanes != 0)
    lanes = getLaneBit(getFirstLane(lanes)) | std::bit_floor(lanes);
  for (; lanes != 0; lanes &= lanes - 1) {
    int lane = getFirstLane(lanes);
    use(accesses.addresses[lane] >> granuleShift, 1 << shift, lane << shift,
        shift);
  }
}

static void enter(TagVisit &visit, Tags at, int count, int skipped, int shift) {
  if (count == 1)
    visit.enter(at, skipped >> shift);
  else
    visit.enterRow(at, count, skipped, shift);
}

std::pair<BlockScreen::Memory *, size_t>
BlockScreen::findMemory(const Buffer &buffer, const Treatment &needed) {
  const Allocation *sought =
      buffer.space == Space::Global ? &Allocation::of(buffer) : nullptr;
  size_t index = std::ranges::find(memories, sought, &Memory::allocation) -
                 memories.begin();
  if (index == memories.size())
    memories.push_back(&launch.getMemory(buffer, needed));
  return {memories[index], index};
}

bool BlockScreen::admits(const Memory &memory, const Treatment &needed) {
  if (memory.treatment == needed ||
      memory.treatment.joinedWith(needed, !memory.allocation) ==
          memory.treatment)
    return true;
  launch.require(memory, needed);
  return false;
}

void BlockScreen::noteJudged(const Buffer &buffer, const Footprint &bytes,
                             bool isPlainRead) {
  bool isGlobalRead = isPlainRead && buffer.space == Space::Global;
  Treatment needed{isGlobalRead ? Treatment::ReadOnly : Treatment::Exact};
  const Memory &memory = *findMemory(buffer, needed).first;
  if (memory.treatment.kind == Treatment::Exact ||
      memory.treatment.kind == needed.kind)
    return;
  auto isWitness = [&](const Span &span) {
    int64_t last = span.address + span.bytes - 1;
    return span.count == 1 && memory.isWitness(last, cluster) &&
           (span.address ^ last) >> memory.treatment.mostShift == 0;
  };
  if (!std::ranges::all_of(bytes, isWitness))
    launch.require(memory, {Treatment::Exact});
}

void BlockScreen::noteValues(const Buffer &buffer, int64_t begin, int64_t end,
                             bool isSkipped) {
  if (buffer.space == Space::Global) {
    if (valueUses.emplace(&buffer, isSkipped).second)
      launch.noteValues(Allocation::of(buffer), isSkipped);
    return;
  }
  StandIns &standIns =
      buffer.space == Space::Shared ? inShared : inTensorMemory;
  if (isSkipped)
    standIns.add(begin, end);
  else if (standIns.hasAnyIn(begin, end))
    launch.needValues();
}

Tags BlockScreen::getSharedTags(const Memory &memory) {
  int64_t count = (smemBytes >> memory.treatment.leastShift) + 1;
  if (!sharedTags.data()) {
    sharedTags = pool.lease(2 * count * int64_t{sizeof(Tag)});
    std::fill_n(sharedTags.as<Tag>(), 2 * count, 0);
  }
  return {sharedTags.as<Tag>(), sharedTags.as<Tag>() + count};
}

BlockScreen::Slot &BlockScreen::findSlot(uint64_t key) const {
  auto *all = slots.as<Slot>();
  uint64_t position = key * 0x9E3779B97F4A7C15 >> (64 - slotBits);
  while (all[position].line && all[position].key != key)
    position = (position + 1) & ((uint64_t{1} << slotBits) - 1);
  return all[position];
}

void BlockScreen::growSlots() {
  int64_t before = slotBits == 0 ? 0 : int64_t{1} << slotBits;
  slotBits = std::max(slotBits + 2, 8);
  Pool::Lease old =
      std::exchange(slots, pool.lease(int64_t{sizeof(Slot)} << slotBits));
  std::fill_n(slots.as<Slot>(), int64_t{1} << slotBits, Slot{});
  for (const Slot &slot : std::span(old.as<Slot>(), before))
    if (slot.line)
      findSlot(slot.key) = slot;
}

BlockScreen::Line &BlockScreen::getLine(size_t memoryIndex, int64_t line) {
  if (2 * lines >= (int64_t{1} << slotBits) - 1)
    growSlots();
  uint64_t key = (uint64_t{memoryIndex} << 40) + line;
  Slot &slot = findSlot(key);
  if (!slot.line) {
    if (lines % linesPerChunk == 0)
      chunks.push_back(pool.lease(linesPerChunk * sizeof(Line)));
    slot = {key,
            new (chunks.back().as<Line>() + (lines++ % linesPerChunk)) Line};
  }
  return *slot.line;
}

/// Tells other blocks of the `granules` that a block takes. Returns those for
/// which it may race with them.
static uint32_t claim(LaunchScreen::LineUse &use, uint32_t granules,
                      uint32_t ownReads, bool writes) {
  if (writes) {
    uint32_t written = use.written.fetch_or(granules);
    return granules & (written | use.readTwice | (use.read & ~ownReads));
  }
  if (uint32_t again = use.read.fetch_or(granules) & granules)
    use.readTwice |= again;
  return granules & use.written;
}

void BlockScreen::visitGlobal(Memory &memory, size_t index,
                              const LaneAccesses &accesses, TagVisit &visit,
                              Result &result) {
  LaneMask contested = 0;
  int64_t number = -1;
  Line *line = nullptr;
  auto enterLine = [&](int64_t granule, int count, int skipped, int shift) {
    if (std::exchange(number, granule >> lineShift) != granule >> lineShift)
      line = &getLine(index, number);
    auto offset = static_cast<int>(granule % granulesPerLine);
    enter(visit, Tags{line->writers.data(), line->readers.data()} + offset,
          count, skipped, shift);
    uint32_t unclaimed = ~uint32_t{0} >> (granulesPerLine - count) << offset &
                         ~(line->written | (visit.writes ? 0 : line->read));
    if (unclaimed == 0)
      return;
    if (visit.writes && line->written == 0)
      result.pioneers |= getLaneBit(skipped >> shift);
    if (uint32_t rivals = claim(launch.getLine(memory, number), unclaimed,
                                line->read, visit.writes))
      contested |=
          getLaneBit((skipped + std::countr_zero(rivals) - offset) >> shift);
    (visit.writes ? line->written : line->read) |= unclaimed;
  };
  forEachRow(accesses, result.taken, memory.treatment.leastShift,
             [&](int64_t granule, int count, int skipped, int shift) {
               for (int done = 0, part = 0; done < count; done += part) {
                 int64_t next = granule + done;
                 part = static_cast<int>(std::min<int64_t>(
                     count - done, granulesPerLine - (next % granulesPerLine)));
                 enterLine(next, part, skipped + done, shift);
               }
             });
  doubt(memory, accesses, contested, /*isBetweenBlocks=*/true);
}

void BlockScreen::screen(Memory &memory, size_t index,
                         const LaneAccesses &accesses, Result &result) {
  if (!memory.witnesses.empty())
    forEachLane(accesses.lanes, [&](int lane) {
      if (memory.isWitness(accesses.addresses[lane], cluster))
        result.taken ^= getLaneBit(lane);
    });
  int warp = accesses.firstThread / threadsPerWarp;
  active[warp] |= result.taken;
  TagVisit visit{.first = now | (accesses.family ? tags::atomic : 0) |
                          accesses.firstThread,
                 .blockFloor = blockFloor,
                 .warpFloor = warpFloors[warp],
                 .writes = accesses.effect == Effect::Write,
                 .ignoresFresh =
                     memory.allocation && memory.allocation->written.isWhole()};
  result.pioneers = 0;
  if (memory.allocation)
    visitGlobal(memory, index, accesses, visit, result);
  else
    forEachRow(accesses, result.taken, memory.treatment.leastShift,
               [&, all = getSharedTags(memory)](int64_t granule, auto... rest) {
                 enter(visit, all + granule, rest...);
               });
  doubt(memory, accesses, visit.doubted, /*isBetweenBlocks=*/false);
  result.unwritten =
      accesses.isUniform && visit.fresh != 0 ? result.taken : visit.fresh;
}

void BlockScreen::doubt(const Memory &memory, const LaneAccesses &accesses,
                        LaneMask lanes, bool isBetweenBlocks) {
  if (lanes == 0) [[likely]]
    return;
  Plan::Doubt kind{memory.number, accesses.site, isBetweenBlocks};
  if (doubts.insert(kind).second)
    launch.doubt(memory, kind,
                 {accesses.addresses[getFirstLane(lanes)], cluster});
}

/// Returns those of `lanes` that take bytes which no earlier work has written.
static LaneMask findUnwritten(const Allocation &allocation,
                              const LaneAccesses &accesses, LaneMask lanes) {
  if (lanes == 0 || allocation.written.isWhole())
    return 0;
  int64_t size = int64_t{1} << accesses.shift;
  auto isWritten = [&](int lane, int64_t bytes) {
    return allocation.written.findUnwritten({{accesses.addresses[lane], bytes}})
        .empty();
  };
  if (accesses.isDense && isWritten(0, threadsPerWarp * size))
    return 0;
  LaneMask found = 0;
  forEachLane(lanes, [&](int lane) {
    found |= isWritten(lane, size) ? 0 : getLaneBit(lane);
  });
  return found;
}

static Treatment getNeeds(const LaneAccesses &accesses) {
  Treatment::Kind kind = Treatment::Screened;
  if (accesses.buffer->space == Space::Global &&
      accesses.effect != Effect::Write)
    kind = accesses.family ? Treatment::Reduced : Treatment::ReadOnly;
  return {kind, accesses.shift, accesses.shift, accesses.family,
          accesses.engine == Engine::ReadOnlyLoad};
}

BlockScreen::Result BlockScreen::take(const LaneAccesses &accesses) {
  Treatment needed = getNeeds(accesses);
  auto [memory, index] = findMemory(*accesses.buffer, needed);
  const Treatment &treatment = memory->treatment;
  if (treatment.kind == Treatment::Exact || !admits(*memory, needed))
    return {};
  Result result{accesses.lanes, accesses.lanes, accesses.lanes};
  if (treatment.kind == Treatment::Screened)
    screen(*memory, index, accesses, result);
  if (memory->allocation)
    result.unwritten =
        findUnwritten(*memory->allocation, accesses, result.unwritten);
  doubt(*memory, accesses, result.unwritten, /*isBetweenBlocks=*/false);
  return result;
}

/// Once time has run out, barriers order nothing here.
std::optional<Tag> BlockScreen::advance() {
  return now > ~Tag{0} - tags::timeUnit ? std::nullopt
                                        : std::optional(now += tags::timeUnit);
}

void BlockScreen::noteBlockBarrier() {
  if (std::optional<Tag> floor = hasLostAccess ? std::nullopt : advance()) {
    blockFloor = *floor;
    active = {};
  }
}

void BlockScreen::noteWarpBarrier(int warp) {
  if (active[warp] != 0)
    warpFloors[warp] = advance().value_or(warpFloors[warp]);
}
