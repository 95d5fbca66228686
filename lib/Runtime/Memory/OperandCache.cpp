//===- OperandCache.cpp - MMA operands that are unpacked already ----------===//

#include "Memory/OperandCache.h"

#include "Memory/Footprint.h"

using namespace mgpu::rt;

/// More would crowd the second-level cache.
static constexpr size_t mostOperands = 4;

OperandCache::Floats OperandCache::find(const View &view) {
  auto found = std::ranges::find(entries, view, &Entry::view);
  if (found == entries.end())
    return nullptr;
  found->lastUse = ++uses;
  return found->floats;
}

void OperandCache::add(const View &view, const Footprint &bytes,
                       Floats floats) {
  if (entries.size() == mostOperands)
    entries.erase(std::ranges::min_element(entries, {}, &Entry::lastUse));
  auto [begin, end] = getAddressRange(bytes);
  entries.push_back({view, begin, end, std::move(floats), ++uses});
}

void OperandCache::dropOverlapping(const Footprint &bytes) {
  auto [begin, end] = getAddressRange(bytes);
  dropOverlapping(begin, end);
}

void OperandCache::dropOverlapping(int64_t begin, int64_t end) {
  std::erase_if(entries, [&](const Entry &entry) {
    return entry.begin < end && begin < entry.end;
  });
}
