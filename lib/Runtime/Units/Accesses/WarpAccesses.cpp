//===- WarpAccesses.cpp - The accesses of many lanes at once --------------===//

#include "Units/Accesses/WarpAccesses.h"

using namespace mgpu::rt;

namespace {
using Addresses = std::array<uint64_t, threadsPerWarp>;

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
  bool gather(const Addresses &given, LaneMask lanes);
  /// Returns those that the shadow need not judge.
  LaneMask clear();
  void noteEffects(LaneMask lanes) const;
  std::byte *getBytes() const {
    return getMemory(warp, View{.buffer = buffer});
  }

  LaneAccesses own;

private:
  bool isUsable() const;
  void fillUnwritten(LaneMask lanes) const;

  Warp &warp;
  const WarpAccess &access;
  const bool isWrite;
  Buffer *buffer = nullptr;
};
} // namespace

bool WarpVisit::isUsable() const {
  if (buffer->space == Space::Shared)
    return access.engine == Engine::Plain;
  const Allocation &allocation = Allocation::of(*buffer);
  return allocation.data && !allocation.isSkipped &&
         access.bytes <= allocation.alignment &&
         (!isWrite || (!allocation.isConstant &&
                       warp.policy.writable.contains(allocation))) &&
         (access.family == 0 || access.scope >= MgpuiScopeDevice);
}

bool WarpVisit::gather(const Addresses &given, LaneMask lanes) {
  uint64_t leading = given[getFirstLane(lanes)];
  std::optional<Pointer> start = findOwnMemory(warp, leading, access.space);
  if (!start)
    return false;
  own.buffer = buffer = start->buffer;
  int64_t room = buffer->byteSize() - access.bytes;
  if (room < 0 || !isUsable())
    return false;
  uint64_t origin = leading - start->offset, misfit = 0, gaps = 0;
  const uint64_t base = buffer->address, unit = access.bytes;
  // The top bit says that a lane is outside, and the low ones that it is not
  // aligned. This loop has no comparison, so any CPU can vectorise it.
  const uint64_t telling = uint64_t{1} << 63 | (unit - 1);
  auto getFlaws = [=](uint64_t offset) {
    return ((offset | (room - offset)) & uint64_t{1} << 63) |
           ((base + offset) & telling);
  };
  for (int lane = 0; lane < threadsPerWarp; ++lane) {
    uint64_t offset = given[lane] - origin;
    own.addresses[lane] = static_cast<int64_t>(base + offset);
    misfit |= getFlaws(offset);
    gaps |= (given[lane] - given[0]) ^ uint64_t { 1 } * lane << own.shift;
  }
  own.lanes = lanes;
  if (misfit != 0)
    forEachLane(lanes, [&](int lane) {
      if (getFlaws(given[lane] - origin) != 0)
        own.lanes ^= getLaneBit(lane);
    });
  own.isDense = gaps == 0 && own.lanes == allLanes;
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
      Allocation::of(*buffer).written.isWhole())
    return own.lanes;
  std::optional<BlockScreen> &screen = warp.block.screen;
  if (!screen)
    return 0;
  BlockScreen::Result result = screen->take(own);
  if (screen->isVoid())
    throw Halt();
  if (result.taken == 0)
    return 0;
  if (!isGlobal)
    fillUnwritten(result.unwritten);
  else if (isWrite)
    forEachLane(result.pioneers, [&](int lane) {
      Span bytes{own.addresses[lane], access.bytes};
      warp.system.heap.noteWrite(Allocation::of(*buffer), {&bytes, 1});
    });
  warp.noteWorkOf(result.taken, warp.site);
  warp.policy.noteAccess(warp, *buffer, access.effect, access.family != 0);
  if (isWrite) {
    warp.noteEffectOf(result.taken);
    noteChange(warp, *buffer);
  }
  return result.taken;
}

void WarpVisit::noteEffects(LaneMask lanes) const {
  uint64_t digest = buffer->number;
  forEachLane(lanes, [&](int lane) {
    auto address = static_cast<uint32_t>(own.addresses[lane]);
    digest += uint64_t{address} * (0x9E3779B1U * ((2 * lane) + 1));
  });
  warp.journal.notePath(digest);
  if (buffer->space == Space::Global)
    checkRegistered(warp, warp.getIdOf(getFirstLane(lanes)),
                    Allocation::of(*buffer));
  if (!warp.cluster.trace)
    return;
  forEachLane(lanes, [&](int index) {
    Lane &lane = warp.enterLane(index);
    Pointer start{buffer, own.addresses[index] - buffer->address};
    lane.observer().access(
        [&] { return viewAt(lane, start, ElementType::U8, access.bytes); },
        nullptr, {access.engine, access.effect, access.scope, {}});
  });
}

LaneMask
mgpu::rt::accessAtOnce(Warp &warp, LaneMask lanes, Inputs addresses,
                       const WarpAccess &access,
                       const std::function<void(const ClearedLanes &)> &move) {
  if (warp.cluster.kernel.countDevices() > 1)
    return lanes;
  bool isShort =
      access.space == StateSpace::Shared || access.space == StateSpace::Cluster;
  Addresses given;
  addresses.registers->readAll(
      addresses.getName(0), allLanes,
      [&, kept = isShort ? UINT32_MAX : UINT64_MAX](int lane, uint64_t value) {
        given[lane] = value & kept;
      });
  WarpVisit visit(warp, access);
  LaneMask left = lanes;
  for (LaneMask untried = lanes; untried != 0;) {
    if (!visit.gather(given, untried)) {
      untried &= untried - 1;
      continue;
    }
    untried &= ~visit.own.lanes;
    if (LaneMask cleared = visit.clear()) {
      visit.noteEffects(cleared);
      move({visit.own, cleared, visit.getBytes()});
      left ^= cleared;
    }
  }
  return left;
}
