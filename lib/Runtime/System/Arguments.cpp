//===- Arguments.cpp - The caller's arrays, over several runs -------------===//

#include "System/Arguments.h"

#include <algorithm>
#include <utility>

using namespace mgpu::rt;

void Arguments::makeCopy(const std::byte *data, Entry &entry, Budget &budget) {
  entry.copy = budget.allocate(entry.bytes);
  std::copy_n(data, entry.bytes, entry.copy.get());
  if (entry.original)
    entry.original->copyTo(entry.copy.get());
  // An array that is passed twice stays one array.
  for (Buffer *borrower : std::exchange(entry.borrowers, {}))
    if (borrower->data)
      borrower->data = entry.copy;
}

void Arguments::lend(const Array &array, Buffer &buffer, Budget &budget) {
  Entry &entry = entries[array.data.get()];
  if (array.byteSize() > entry.bytes) {
    entry.bytes = array.byteSize();
    entry.copy = nullptr;
  }
  buffer.data = entry.copy ? entry.copy : array.data;
  if (!isRerun || entry.copy)
    return;
  entry.borrowers.push_back(&buffer);
  if (entry.isChanged)
    makeCopy(array.data.get(), entry, budget);
}

std::shared_ptr<const Backup> Arguments::noteWrite(const Buffer &buffer,
                                                   Budget &budget) {
  auto found = entries.find(buffer.data.get());
  if (!mayRunAgain || found == entries.end())
    return nullptr;
  auto &[data, entry] = *found;
  if (isRerun) {
    makeCopy(data, entry, budget);
    return nullptr;
  }
  // Nothing depends on what an unwritten or a skipped buffer held.
  if (std::exchange(entry.isChanged, true) || buffer.startsUnwritten ||
      buffer.isSkipped)
    return nullptr;
  entry.original = std::make_shared<Backup>(data, entry.bytes, budget);
  return entry.original;
}

void Arguments::startRerun() {
  isRerun = true;
  for (auto &[data, entry] : entries) {
    entry.copy = nullptr;
    entry.borrowers.clear();
  }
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
