//===- Bundles.cpp - One record for the accesses of many lanes ------------===//

#include "Units/Accesses/Bundles.h"

using namespace mgpu::rt;

static bool enterStep(Warp &warp, const LaneAccesses &accesses,
                      const Event &whole, MemoryChecker::Makers makers) {
  Bundle::Step step{warp.site,      whole.stamp.time,    warp.op,
                    accesses.lanes, 1 << accesses.shift, {}};
  forEachLane(accesses.lanes, [&](int lane) {
    step.addresses[lane] = static_cast<int32_t>(accesses.addresses[lane]);
  });
  Access record{whole, Engine::Plain, accesses.effect, 0, accesses.buffer};
  record.rank = warp.block.rank;
  record.cluster = warp.cluster.number;
  if (!warp.cluster.memoryChecker.sweep(record, step, makers))
    return false;
  Block &block = warp.block;
  if (accesses.effect == Effect::Write && !block.flags.empty())
    forEachLane(step.lanes, [&](int lane) {
      block.flags.erase({{step.addresses[lane], step.bytes}}, 0);
    });
  if (accesses.effect == Effect::Write && !block.operands.empty()) {
    auto [begin, end] = accesses.getRange(accesses.lanes);
    block.operands.dropOverlapping(begin, end);
  }
  return true;
}

bool mgpu::rt::bundleLanes(Warp &warp, const LaneAccesses &accesses,
                           const std::function<bool()> &leavesAnyUnchanged) {
  LaneMask lanes = accesses.lanes;
  if (std::has_single_bit(lanes))
    return false;
  warp.single(lanes);
  Timeline &timeline = warp.getTimeline();
  int first = getFirstLane(lanes);
  AgentId id = warp.getIdOf(first);
  Stamp stamp{static_cast<Component>(warp.block.firstLane + id.getThread()),
              static_cast<uint32_t>(std::bit_width(lanes) - first),
              timeline.stampLanes(lanes)};
  return enterStep(warp, accesses, {stamp, id, warp.site},
                   {timeline, lanes, &leavesAnyUnchanged});
}

bool mgpu::rt::bundleRows(Warp &warp, const LaneAccesses &accesses) {
  Timeline &timeline = warp.getTimeline();
  if (!enterStep(warp, accesses, timeline.now(), {timeline}))
    return false;
  timeline.noteWarpAccess();
  return true;
}
