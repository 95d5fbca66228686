//===- Bundle.cpp - Many accesses that share one record -------------------===//

#include "Check/Bundle.h"

using namespace mgpu::rt;

/// Calls `use` on what the bytes [begin, end) have in common with each run.
template <typename Use>
static void forEachOverlap(int64_t begin, int64_t end, const Span &span,
                           const Use &use) {
  int64_t run = span.count > 1 && begin > span.address
                    ? (begin - span.address) / span.stride
                    : 0;
  for (int64_t start = span.address + (run * span.stride);
       run < span.count && start < end; ++run, start += span.stride) {
    int64_t from = std::max(begin, start);
    if (int64_t to = std::min(end, start + span.bytes); from < to)
      use(Span{from, to - from});
  }
}

std::vector<Bundle::Part> Bundle::findParts(const Event &whole,
                                            const Span &sought) const {
  int64_t end =
      sought.address + ((sought.count - 1) * sought.stride) + sought.bytes;
  std::vector<Part> parts;
  for (const Step &step : steps) {
    LaneMask near = 0;
    forEachLane(allLanes, [&](int lane) {
      int32_t address = step.addresses[lane];
      near |= LaneMask{address < end && address + step.bytes > sought.address}
              << lane;
    });
    forEachLane(near & step.lanes, [&](int lane) {
      Event own = whole.ofLane(lane - whole.agent.lane);
      own.stamp.time = step.time;
      own.site = step.site;
      own.op = step.op;
      if (whole.agent.isLane())
        own.op -= std::popcount(step.lanes >> lane) - 1;
      forEachOverlap(step.addresses[lane], step.addresses[lane] + step.bytes,
                     sought,
                     [&](const Span &bytes) { parts.push_back({own, bytes}); });
    });
  }
  std::ranges::sort(parts, {}, [](const Part &part) {
    return std::pair(part.bytes.address, part.event.agent.lane);
  });
  return parts;
}
