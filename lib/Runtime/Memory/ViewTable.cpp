//===- ViewTable.cpp - Views as 64-bit values -----------------------------===//

#include "Memory/ViewTable.h"

#include <new>

using namespace mgpu::rt;

void ViewTable::reset(const ViewTable *host) {
  // The next cluster is likely to make the same views.
  constexpr size_t mostKept = 1024;
  if (inherited == host && firstNumber == host->entries.size() &&
      entries.size() <= mostKept)
    return;
  for (Answer &answer : answers)
    answer.site = noSite;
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
