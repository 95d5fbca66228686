//===- AtomicRanges.cpp - Where reductions of tiles meet others -----------===//

#include "Check/AtomicRanges.h"

#include "Check/Contention.h"
#include "Support/Text.h"

using namespace mgpu::rt;

void AtomicRanges::Range::widen(int64_t otherBegin, int64_t otherEnd,
                                int64_t otherUses) {
  begin = std::min(begin, otherBegin);
  end = std::max(end, otherEnd);
  uses += otherUses;
}

void AtomicRanges::add(const Access &access, const Footprint &bytes,
                       MgpuiReduction reduction, ElementType type,
                       bool hasFlag) {
  int family = getFamily(reduction, type);
  auto [found, isNew] =
      ranges.try_emplace({access.buffer->number, access.event.site, family});
  Range &range = found->second;
  if (isNew)
    range = {INT64_MAX, 0, reduction, family, hasFlag, 0, access.buffer->name};
  ++range.uses;
  for (const Span &span : bytes)
    range.widen(span.address,
                span.address + ((span.count - 1) * span.stride) + span.bytes,
                0);
}

void AtomicRanges::absorb(const AtomicRanges &other) {
  for (const auto &[key, range] : other.ranges)
    if (auto [found, isNew] = ranges.try_emplace(key, range); !isNew)
      found->second.widen(range.begin, range.end, range.uses);
}

void AtomicRanges::findChoices(OpenChoices &choices) const {
  for (const auto &[key, tile] : ranges) {
    if (tile.hasFlag)
      continue;
    auto [buffer, site, family] = key;
    for (auto next = ranges.lower_bound({buffer, noSite, 0});
         next != ranges.end() && std::get<0>(next->first) == buffer; ++next) {
      const Range &other = next->second;
      if (other.begin >= tile.end || tile.begin >= other.end ||
          (other.family == family && commutes(tile.reduction)) ||
          (&other == &tile && tile.uses == 1))
        continue;
      choices.add(site, Reach::Sampled, [name = tile.buffer] {
        return concat("this reduction of '", name,
                      "' may come before or after atomics that it does not "
                      "commute with");
      });
    }
  }
}
