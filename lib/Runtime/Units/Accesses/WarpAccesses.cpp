//===- WarpAccesses.cpp - The accesses of many lanes at once --------------===//

#include "Units/Accesses/WarpAccesses.h"

#include "Units/Accesses/Bundles.h"
#include "Units/Accesses/Survey.h"

using namespace mgpu::rt;

/// The bytes of the widest access.
static constexpr size_t longest = 32;

namespace {
/// One instruction of a warp, taken buffer by buffer.
class WarpVisit {
public:
  WarpVisit(Warp &warp, const WarpAccess &access)
      : warp(warp), access(access), isWrite(access.effect != Effect::Read) {
    own.site = warp.site;
    own.firstThread = static_cast<int>(warp.getIdOf(0).getThread());
    own.shift = std::countr_zero(static_cast<unsigned>(access.bytes));
    own.effect = access.effect;
    own.engine = access.engine;
    own.family = access.family;
  }

  /// Keeps those of `lanes` that stay in the buffer of the first, if that is
  /// one that they may use.
  bool gather(Inputs given, LaneMask lanes);
  /// Returns those that the shadow need not judge.
  LaneMask clear();
  /// These return whether the shadow has taken all of them in a bundle, of the
  /// lanes or of their warp.
  bool bundle(const MoveLanes &move) const;
  bool bundleAsWarp() const;
  /// Makes the accesses of those, unless the instruction skips its values.
  void finish(LaneMask lanes, const MoveLanes &move) const;
  std::byte *getBytes() const {
    return buffer->space == Space::Shared
               ? warp.block.getSmem()
               : warp.system.heap.getData(Allocation::of(*buffer));
  }

  LaneAccesses own;

private:
  bool isUsable() const;
  bool mayBundle() const {
    return buffer->space == Space::Shared && access.family == 0 &&
           !access.offset && warp.options.screen;
  }
  void fillUnwritten(LaneMask lanes) const;
  bool leavesAnyUnchanged(const MoveLanes &move) const;
  void noteWork(LaneMask lanes) const;
  void tellObservers(LaneMask lanes) const;

  Warp &warp;
  const WarpAccess &access;
  const bool isWrite;
  Buffer *buffer = nullptr;
  uint64_t digest = 0;
};
} // namespace

bool WarpVisit::isUsable() const {
  if (buffer->space == Space::Shared)
    return access.engine == Engine::Plain;
  const Allocation &allocation = Allocation::of(*buffer);
  return allocation.data && !allocation.isSkipped &&
         allocation.copies.empty() && access.bytes <= allocation.alignment &&
         (!isWrite || (!allocation.isConstant &&
                       warp.policy.writable.contains(allocation))) &&
         (access.family == 0 || access.scope >= MgpuiScopeDevice);
}

bool WarpVisit::gather(Inputs given, LaneMask lanes) {
  bool isShort =
      access.space == StateSpace::Shared || access.space == StateSpace::Cluster;
  uint64_t mask = isShort ? UINT32_MAX : UINT64_MAX;
  given.lane = getFirstLane(lanes);
  uint64_t leading = given[0] & mask;
  std::optional<Pointer> start =
      findOwnMemory(warp, leading + access.offset.value_or(0), access.space);
  if (!start)
    return false;
  own.buffer = buffer = start->buffer;
  int64_t room = buffer->byteSize() - access.bytes;
  if (room < 0 || !isUsable())
    return false;
  own.lanes = lanes;
  digest = survey(given, {mask, leading - start->offset, buffer->address, room},
                  own);
  return own.lanes != 0;
}

/// As the shadow does, for a run that is only a search for witnesses.
void WarpVisit::fillUnwritten(LaneMask lanes) const {
  forEachLane(lanes, [&](int lane) {
    std::fill_n(getBytes() + own.addresses[lane], access.bytes,
                warp.getUnwrittenByte());
  });
}

LaneMask WarpVisit::clear() {
  bool isGlobal = buffer->space == Space::Global;
  if (isGlobal && !warp.policy.writable.contains(*buffer) &&
      Allocation::of(*buffer).written.isWhole()) {
    warp.journal.notePath(digest + buffer->number);
    return own.lanes;
  }
  std::optional<BlockScreen> &screen = warp.block.screen;
  if (!screen)
    return 0;
  BlockScreen::Result result = screen->take(own);
  if (screen->isVoid())
    throw Halt();
  if (result.taken == 0)
    return 0;
  warp.journal.notePath(digest + buffer->number);
  if (!isGlobal)
    fillUnwritten(result.unwritten);
  else if (isWrite)
    forEachLane(result.pioneers, [&](int lane) {
      Span bytes{own.addresses[lane], access.bytes};
      warp.system.heap.noteWrite(Allocation::of(*buffer), {&bytes, 1});
    });
  noteWork(result.taken);
  return result.taken;
}

void WarpVisit::noteWork(LaneMask lanes) const {
  warp.noteWorkOf(lanes, warp.site);
  warp.policy.noteAccess(warp, *buffer, access.effect, access.family != 0);
  if (isWrite) {
    warp.noteEffectOf(lanes);
    noteChange(warp, *buffer);
  }
}

bool WarpVisit::leavesAnyUnchanged(const MoveLanes &move) const {
  std::array<std::byte, threadsPerWarp * longest> stored;
  std::array<int64_t, threadsPerWarp> offsets;
  forEachLane(allLanes, [&](int lane) { offsets[lane] = lane << own.shift; });
  move({own.lanes, reinterpret_cast<uintptr_t>(stored.data()), offsets.data(),
        own.lanes == allLanes});
  const std::byte *memory = getBytes();
  bool leavesAny = false;
  const int size = access.bytes / access.parts;
  forEachLane(own.lanes, [&](int lane) {
    const std::byte *old = memory + own.addresses[lane];
    const std::byte *bytes = &stored[offsets[lane]];
    for (const std::byte *end = old + access.bytes; old < end;
         old += size, bytes += size)
      leavesAny |= std::mismatch(old, old + size, bytes).first == old + size;
  });
  return leavesAny;
}

bool WarpVisit::bundle(const MoveLanes &move) const {
  if (!mayBundle())
    return false;
  warp.journal.notePath(digest + buffer->number);
  warp.placed |= own.lanes;
  auto isAnyUnchanged = [&] {
    return !warp.skipsValues && leavesAnyUnchanged(move);
  };
  if (warp.options.checks && !bundleLanes(warp, own, std::cref(isAnyUnchanged)))
    return false;
  noteWork(own.lanes);
  return true;
}

bool WarpVisit::bundleAsWarp() const {
  if (!mayBundle() || !warp.options.checks || warp.cluster.trace)
    return false;
  if (std::optional<BlockScreen> &screen = warp.block.screen) {
    screen->noteJudged(*buffer, {{0, warp.cluster.kernel.smemBytes}},
                       /*isPlainRead=*/false);
    if (screen->isVoid())
      throw Halt();
  }
  if (!bundleRows(warp, own))
    return false;
  warp.journal.notePath(digest + buffer->number);
  warp.policy.noteAccess(warp, *buffer, access.effect, /*isStrong=*/false);
  if (isWrite)
    noteChange(warp, *buffer);
  return true;
}

void WarpVisit::finish(LaneMask lanes, const MoveLanes &move) const {
  bool isGlobal = buffer->space == Space::Global;
  if (isGlobal)
    checkRegistered(warp, warp.getIdOf(getFirstLane(lanes)),
                    Allocation::of(*buffer));
  if (warp.cluster.trace)
    tellObservers(lanes);
  if (warp.cluster.skipsValues()) {
    auto [begin, end] = own.getRange(lanes);
    noteValues(warp, *buffer, noPeer, begin, end,
               access.effect != Effect::Write, warp.skipsValues);
  }
  if (!warp.skipsValues)
    move({lanes, reinterpret_cast<uintptr_t>(getBytes()), own.addresses.data(),
          own.isDense && lanes == allLanes, isGlobal});
}

void WarpVisit::tellObservers(LaneMask lanes) const {
  forEachLane(lanes, [&](int index) {
    Lane &lane = warp.enterLane(index);
    Pointer start{buffer, own.addresses[index] - buffer->address};
    lane.observer().access(
        [&] { return viewAt(lane, start, ElementType::U8, access.bytes); },
        nullptr, {access.engine, access.effect, access.scope, {}});
  });
}

/// Returns the lanes that it has served.
template <size_t Size>
static LaneMask accessLocals(Warp &warp, LaneMask lanes, Inputs given,
                             const WarpAccess &access, const MoveLanes &move) {
  using Bytes = std::array<std::byte, Size>;
  Bytes allWritten;
  allWritten.fill(std::byte{true});
  std::array<int64_t, threadsPerWarp> addresses;
  std::array<Bytes, threadsPerWarp> old;
  ClearedLanes cleared{0, 0, addresses.data()};
  bool writes = access.effect == Effect::Write;
  // Takes lanes of one cohort that give the same address.
  auto serve = [&](const Lane &cohort, LaneMask alike) {
    int first = given.lane = getFirstLane(alike);
    const LocalBytes local =
        findOwnLocal(cohort, first, given[0] + access.offset.value_or(0), Size);
    forEachLane(local ? alike : 0, [&](int lane) {
      int64_t skipped = (lane - first) * local.stride;
      addresses[lane] = reinterpret_cast<intptr_t>(local.data + skipped);
      if (writes) {
        std::memcpy(local.isWritten + skipped, &allWritten, Size);
        std::memcpy(&old[lane], local.data + skipped, Size);
      } else if (std::memcmp(local.isWritten + skipped, &allWritten, Size) !=
                 0) {
        alike ^= getLaneBit(lane);
      }
    });
    cleared.lanes |= local ? alike : 0;
  };
  warp.forEachCohort(lanes, [&](const Lane &cohort) {
    for (LaneMask left = cohort.getLanes() & lanes; left != 0;) {
      LaneMask alike = Operands{given, {}}.findAlike(0, left);
      left ^= alike;
      serve(cohort, alike);
    }
  });
  move(cleared);
  // A loop may keep all of its state here.
  LaneMask changed = 0;
  forEachLane(writes ? cleared.lanes : 0, [&](int lane) {
    changed |= LaneMask{std::memcmp(&old[lane], cleared.at(lane), Size) != 0}
               << lane;
  });
  if (changed != 0) {
    warp.noteEffectOf(changed);
    warp.cluster.noteChange();
  }
  return cleared.lanes;
}

/// By the logarithm of the size.
static constexpr std::array localAccessors = {
    accessLocals<1>, accessLocals<2>,  accessLocals<4>,
    accessLocals<8>, accessLocals<16>, accessLocals<longest>};

LaneMask mgpu::rt::accessAtOnce(Warp &warp, LaneMask lanes, Inputs addresses,
                                const WarpAccess &access,
                                const MoveLanes &move) {
  addresses.lane = getFirstLane(lanes);
  if (access.effect != Effect::Reduce &&
      (access.space == StateSpace::Local ||
       (access.space == StateSpace::Generic &&
        getSpaceOf(addresses[0]) == StateSpace::Local))) {
    if (warp.skipsValues && access.effect == Effect::Write)
      return lanes;
    return lanes ^ localAccessors[std::countr_zero(unsigned(access.bytes))](
                       warp, lanes, addresses, access, move);
  }
  WarpVisit visit(warp, access);
  LaneMask left = lanes;
  for (LaneMask untried = lanes; untried != 0;) {
    if (!visit.gather(addresses, untried)) {
      untried &= untried - 1;
      continue;
    }
    untried &= ~visit.own.lanes;
    LaneMask cleared = visit.clear();
    if (cleared == 0 && visit.own.lanes == lanes && visit.bundle(move))
      cleared = lanes;
    if (cleared != 0) {
      visit.finish(cleared, move);
      left ^= cleared;
    }
  }
  return left;
}

LaneMask mgpu::rt::findInSharedMemory(Warp &warp, LaneMask lanes,
                                      Inputs addresses,
                                      const WarpAccess &access) {
  WarpVisit visit(warp, access);
  return lanes != 0 && visit.gather(addresses, lanes) &&
                 visit.own.buffer->space == Space::Shared
             ? visit.own.lanes
             : 0;
}

bool mgpu::rt::accessRows(Warp &warp, LaneMask lanes, Inputs addresses,
                          const WarpAccess &access, const MoveLanes &move) {
  WarpVisit visit(warp, access);
  if (!visit.gather(addresses, lanes) || visit.own.lanes != lanes ||
      !visit.bundleAsWarp())
    return false;
  visit.finish(lanes, move);
  return true;
}
