//===- BlockScreen.cpp - One block's part of a launch's screen ------------===//

#include "Check/BlockScreen.h"

#include <utility>

using namespace mgpu::rt;

static constexpr int lineShift = LaunchScreen::lineShift;
static constexpr int64_t granulesPerLine = 1 << lineShift;
static constexpr int64_t linesPerChunk = 120;

/// Enters one instruction's lanes in the tags.
class BlockScreen::Visit {
public:
  Visit(const BlockScreen &block, const LaneAccesses &accesses, LaneMask lanes,
        const Memory &memory)
      : accesses(accesses), lanes(lanes), shift(memory.treatment.leastShift),
        granules(1 << (accesses.shift - shift)),
        isDense(accesses.isDense && lanes == allLanes),
        writes(accesses.effect == Effect::Write),
        seeksFresh(!writes && !(memory.allocation &&
                                memory.allocation->written.isWhole())),
        first(block.now | (accesses.family ? atomic : 0) |
              accesses.firstThread),
        blockFloor(block.blockFloor),
        warpFloor(block.warpFloors[accesses.firstThread / threadsPerWarp]) {}

  /// Calls `use(granule, count, getLane)` on runs of granules.
  template <typename Use>
  void forEachRun(const Use &use) const {
    const auto &addresses = accesses.addresses;
    int perLane = accesses.shift - shift;
    if (isDense)
      return use(addresses[0] >> shift, threadsPerWarp << perLane,
                 [perLane](int i) { return i >> perLane; });
    for (LaneMask left = lanes; left != 0; left &= left - 1) {
      int lane = getFirstLane(left);
      auto getLane = [lane](int) { return lane; };
      if (perLane == 0)
        use(addresses[lane] >> shift, 1, getLane);
      else
        use(addresses[lane] >> shift, granules, getLane);
    }
  }

  /// Takes `count` granules in a row, of which `getLane(i)` has the i-th.
  template <typename GetLane>
  void enter(Tags tags, int count, const GetLane &getLane) {
    Tag *__restrict writers = tags.writers, *__restrict readers = tags.readers;
    bool isDoubtful = false, isFresh = false;
    for (int i = 0; i < count; ++i) {
      isDoubtful |= needsCare(writers[i], readers[i], first + getLane(i));
      isFresh |= writers[i] == 0;
    }
    if (isDoubtful || (isFresh && seeksFresh)) [[unlikely]]
      for (int i = 0; i < count; ++i)
        inspect(writers[i], readers[i], getLane(i));
    if (writes)
      for (int i = 0; i < count; ++i) {
        writers[i] = first + getLane(i);
        readers[i] = 0;
      }
    else
      for (int i = 0; i < count; ++i)
        readers[i] = addReader(readers[i], first + getLane(i));
  }

  const LaneAccesses &accesses;
  const LaneMask lanes;
  /// The logarithm of a granule's size, and how many each lane takes.
  const int shift, granules;
  const bool isDense, writes, seeksFresh;
  /// The lanes that may race in the block, and those that read granules which
  /// it has not written.
  LaneMask doubted = 0, fresh = 0;

private:
  // Who is a thread. With `several`, it is some of the warp of that thread, or
  // with the lowest bit too, some of the block.
  static constexpr Tag several = 1 << 10, atomic = 1 << 11;
  static constexpr Tag who = atomic - 1, inBlock = several | 1;
  static constexpr Tag warpBits = several - threadsPerWarp;

  // These have no branches, so that their loops can be vectorised.

  static bool isOfWarp(Tag old, Tag own) {
    return static_cast<int>(((old ^ own) & warpBits) == 0) &
           static_cast<int>((old & inBlock) != inBlock);
  }
  bool precedes(Tag old, Tag own) const {
    return static_cast<int>(old < blockFloor) |
           static_cast<int>(((old ^ own) & who) == 0) |
           (static_cast<int>(old < warpFloor) &
            static_cast<int>(isOfWarp(old, own)));
  }
  /// Reads may share a granule, and so may atomics, but not with each other.
  bool isOfOtherKind(Tag reader, Tag own) const {
    return static_cast<int>(reader >= blockFloor) &
           static_cast<int>(((reader ^ own) & atomic) != 0);
  }
  bool needsCare(Tag writer, Tag reader, Tag own) const {
    return static_cast<int>(!precedes(writer, own)) |
           static_cast<int>(writes ? !precedes(reader, own)
                                   : isOfOtherKind(reader, own));
  }
  Tag addReader(Tag reader, Tag own) const {
    Tag together = (own & ~(threadsPerWarp - 1U)) | several |
                   static_cast<Tag>(!isOfWarp(reader, own));
    return precedes(reader, own) ? own : together;
  }

  [[gnu::noinline]] void inspect(Tag &writer, Tag reader, int lane) {
    Tag own = first + lane;
    bool isRival = writes || isOfOtherKind(reader, own);
    if (!precedes(writer, own) || (isRival && !precedes(reader, own)))
      doubted |= getLaneBit(lane);
    if (writes)
      return;
    if (writer == 0)
      fresh |= getLaneBit(lane);
    // Whoever shares the granule with this lane must still follow that one.
    if (isRival)
      writer = reader;
  }

  /// The tag of lane 0.
  const Tag first;
  const Tag blockFloor, warpFloor;
};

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

BlockScreen::Tags BlockScreen::getSharedTags(const Memory &memory) {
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

void BlockScreen::visitShared(const Memory &memory, Visit &visit) {
  Tags tags = getSharedTags(memory);
  visit.forEachRun([&](int64_t granule, int count, const auto &getLane) {
    visit.enter({tags.writers + granule, tags.readers + granule}, count,
                getLane);
  });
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

void BlockScreen::visitGlobal(Memory &memory, size_t index, Visit &visit,
                              Result &result) {
  LaneMask contested = 0;
  int64_t number = -1;
  Line *line = nullptr;
  auto enterLine = [&](int64_t granule, int count, const auto &getLane) {
    if (std::exchange(number, granule >> lineShift) != granule >> lineShift)
      line = &getLine(index, number);
    auto offset = static_cast<int>(granule % granulesPerLine);
    visit.enter({&line->writers[offset], &line->readers[offset]}, count,
                getLane);
    uint32_t unclaimed = ~uint32_t{0} >> (granulesPerLine - count) << offset &
                         ~(line->written | (visit.writes ? 0 : line->read));
    if (unclaimed == 0)
      return;
    if (visit.writes && line->written == 0)
      result.pioneers |= getLaneBit(getLane(0));
    if (uint32_t rivals = claim(launch.getLine(memory, number), unclaimed,
                                line->read, visit.writes))
      contested |= getLaneBit(getLane(std::countr_zero(rivals) - offset));
    (visit.writes ? line->written : line->read) |= unclaimed;
  };
  visit.forEachRun([&](int64_t granule, int count, const auto &getLane) {
    for (int done = 0; done < count;) {
      int part = static_cast<int>(std::min<int64_t>(
          count - done,
          granulesPerLine - ((granule + done) % granulesPerLine)));
      enterLine(granule + done, part, [&](int i) { return getLane(done + i); });
      done += part;
    }
  });
  doubt(memory, visit.accesses, contested, /*isBetweenBlocks=*/true);
}

void BlockScreen::doubt(const Memory &memory, const LaneAccesses &accesses,
                        LaneMask lanes, bool isBetweenBlocks) {
  Plan::Doubt kind{memory.number, accesses.site, isBetweenBlocks};
  if (lanes != 0 && doubts.insert(kind).second)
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
  if (treatment.kind == Treatment::Screened) {
    if (!memory->witnesses.empty())
      forEachLane(accesses.lanes, [&, memory = memory](int lane) {
        if (memory->isWitness(accesses.addresses[lane], cluster))
          result.taken ^= getLaneBit(lane);
      });
    result.pioneers = 0;
    active[accesses.firstThread / threadsPerWarp] |= result.taken;
    Visit visit(*this, accesses, result.taken, *memory);
    if (memory->allocation)
      visitGlobal(*memory, index, visit, result);
    else
      visitShared(*memory, visit);
    doubt(*memory, accesses, visit.doubted, /*isBetweenBlocks=*/false);
    result.unwritten = visit.fresh;
  }
  if (memory->allocation)
    result.unwritten =
        findUnwritten(*memory->allocation, accesses, result.unwritten);
  doubt(*memory, accesses, result.unwritten, /*isBetweenBlocks=*/false);
  return result;
}

/// Once time has run out, barriers order nothing here.
std::optional<BlockScreen::Tag> BlockScreen::advance() {
  return now > ~Tag{0} - timeUnit ? std::nullopt
                                  : std::optional(now += timeUnit);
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
