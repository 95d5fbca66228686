//===- Bundles.cpp - One record for the accesses of many lanes ------------===//

#include "Units/Accesses/Bundles.h"

#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

namespace {
struct LaneRow {
  Span bytes;
  int firstLane, lanes;
};
using LaneRows = boost::container::small_vector<LaneRow, threadsPerWarp>;
} // namespace

static LaneRows findRows(const LaneAccesses &accesses) {
  int64_t size = int64_t{1} << accesses.shift;
  if (accesses.isDense)
    return {
        {{accesses.addresses[0], threadsPerWarp * size}, 0, threadsPerWarp}};
  LaneRows rows;
  forEachLane(accesses.lanes, [&](int lane) {
    int64_t address = accesses.addresses[lane];
    if (rows.empty() || rows.back().firstLane + rows.back().lanes != lane ||
        rows.back().bytes.address + rows.back().bytes.bytes != address)
      rows.push_back({{address, 0}, lane, 0});
    rows.back().bytes.bytes += size;
    ++rows.back().lanes;
  });
  return rows;
}

static bool shareBytes(LaneRows rows) {
  std::ranges::sort(rows, {},
                    [](const LaneRow &row) { return row.bytes.address; });
  return std::ranges::adjacent_find(
             rows, [](const LaneRow &low, const LaneRow &high) {
               return low.bytes.address + low.bytes.bytes > high.bytes.address;
             }) != rows.end();
}

bool mgpu::rt::enterBundles(Warp &warp, const LaneAccesses &accesses,
                            bool unchanged) {
  LaneRows rows = findRows(accesses);
  bool writes = accesses.effect == Effect::Write;
  if (2 * std::ssize(rows) > std::popcount(accesses.lanes) ||
      (writes && shareBytes(rows)))
    return false;
  warp.unfold();
  warp.getTimeline().stampLanes(accesses.lanes);
  auto getBundle = [&](const LaneRow &row) {
    Access bundle{warp.enterLane(row.firstLane).getTimeline().now(),
                  Engine::Plain, accesses.effect, 0, accesses.buffer};
    bundle.event.stamp.width = row.lanes;
    bundle.rank = warp.block.rank;
    bundle.cluster = warp.cluster.number;
    bundle.laneBytes = 1 << accesses.shift;
    bundle.firstByte = static_cast<int32_t>(row.bytes.address);
    return bundle;
  };
  MemoryChecker &checker = warp.cluster.memoryChecker;
  if (!std::ranges::all_of(rows, [&](const LaneRow &row) {
        return checker.admits(getBundle(row), unchanged);
      }))
    return false;
  Footprint written;
  for (const LaneRow &row : rows) {
    checker.enter(getBundle(row));
    if (writes)
      written.push_back(row.bytes);
  }
  warp.block.flags.erase(written, 0);
  warp.block.operands.noteWrite(written);
  return true;
}
