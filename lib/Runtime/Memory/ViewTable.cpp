//===- ViewTable.cpp - Views as 64-bit values -----------------------------===//

#include "Memory/ViewTable.h"

#include <bit>
#include <new>

using namespace mgpu::rt;

static constexpr int offsetBits = std::bit_width<uint64_t>(maxElements);

size_t ViewTable::Hash::operator()(const View &view) const {
  size_t hash = view.buffer->number;
  auto mix = [&](int64_t value) { hash = (hash ^ value) * 0x9E3779B97F4A7C15; };
  mix(view.overhang.start);
  mix(view.device);
  for (const Dim &dim : view.dims())
    for (int64_t field :
         {dim.extent, dim.skip, dim.size, dim.stride, dim.phase})
      mix(field);
  return hash;
}

void ViewTable::reset(const ViewTable *host) {
  inherited = host;
  firstNumber = host->entries.size();
  numbers.clear();
  entries.clear();
}

MgpuiRef ViewTable::toRef(View view) {
  // A void view has no first element, and its offset may be anything.
  int64_t offset = view.isVoid ? 0 : view.offset;
  view.offset = 0;
  auto [entry, isNew] = numbers.try_emplace(view, firstNumber + entries.size());
  if (entry->second >> (64 - offsetBits))
    throw std::bad_alloc();
  if (isNew)
    entries.push_back(&entry->first);
  return static_cast<MgpuiRef>(entry->second << offsetBits | offset);
}

const View &ViewTable::getEntry(MgpuiRef ref) const {
  uint64_t number = static_cast<uint64_t>(ref) >> offsetBits;
  return number < firstNumber ? *inherited->entries[number]
                              : *entries[number - firstNumber];
}

View ViewTable::toView(MgpuiRef ref) const {
  View view = getEntry(ref);
  view.offset = ref & maxElements;
  return view;
}
