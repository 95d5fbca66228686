//===- Arguments.cpp - The caller's arrays, over several runs -------------===//

#include "Machine/Arguments.h"

#include <algorithm>

using namespace mgpu::rt;

Bytes Arguments::take(const Array &array, Budget &budget) {
  Entry &entry = entries[array.data.get()];
  if (array.byteSize() > entry.bytes)
    entry = {array.byteSize(), {}, {}};
  if (!isRerun)
    return array.data;
  // An array that is passed twice stays one array.
  if (!entry.copy) {
    entry.copy = budget.allocate(entry.bytes);
    std::copy_n(entry.original.empty() ? array.data.get()
                                       : entry.original.data(),
                entry.bytes, entry.copy.get());
  }
  return entry.copy;
}

void Arguments::noteWrite(const Buffer &buffer) {
  // A buffer that starts unwritten is filled again in each run.
  if (!mayRunAgain || isRerun || buffer.startsUnwritten)
    return;
  auto found = entries.find(buffer.data.get());
  if (found != entries.end() && found->second.original.empty())
    found->second.original.assign(found->first,
                                  found->first + found->second.bytes);
}

void Arguments::startRerun() {
  isRerun = true;
  for (auto &[data, entry] : entries)
    entry.copy = nullptr;
}

bool Arguments::matchFirstRun() const {
  return std::ranges::all_of(entries, [](const auto &pair) {
    const auto &[data, entry] = pair;
    return !entry.copy ||
           std::equal(data, data + entry.bytes, entry.copy.get());
  });
}

int64_t Arguments::countBytes() const {
  int64_t bytes = 0;
  for (const auto &[data, entry] : entries)
    bytes += entry.bytes;
  return bytes;
}
