//===- Heap.cpp - The allocations of global memory ------------------------===//

#include "System/Heap.h"

#include "Memory/Transfer.h"
#include "Numerics/Items.h"

#include <future>
#include <utility>

using namespace mgpu::rt;

static constexpr int64_t pageBytes = Checkpoint::pageBytes;

uint64_t mgpu::rt::getFreshBits(Fill fill, ElementType type) {
  return fill == Fill::NaN ? getPoison(getInfo(type)) : 0;
}

Heap::Entry &Heap::add(std::string name, ElementType type, Shape shape) {
  return entries.emplace_back(
      Buffer{.name = std::move(name),
             .number = firstNumber + std::ssize(entries),
             .space = Space::Global,
             .type = type,
             .shape = std::move(shape)});
}

static size_t countPages(const Buffer &buffer) {
  return (buffer.byteSize() + pageBytes - 1) / pageBytes;
}

void Heap::startUnwritten(Entry &entry, const Variation &variation) const {
  entry.pattern = {getFreshBits(options.fill, entry.type),
                   variation.findFill(entry.number)};
  entry.isFilled = entry.isHollow;
  entry.isPoisoned = options.fill == Fill::NaN;
  entry.written.clear(entry.byteSize());
}

Allocation &Heap::allocate(std::string name, ElementType type, Shape shape,
                           const Variation &variation) {
  Entry &entry = add(std::move(name), type, std::move(shape));
  startUnwritten(entry, variation);
  // In a sync-only run, a large buffer is unlikely ever to be written.
  constexpr int64_t large = 8 << 20;
  if (options.syncOnly && entry.byteSize() >= large)
    entry.data = budget.allocateRepeating(
        entry.byteSize(), [&](std::span<std::byte> unit) {
          fillMemory(entry, unit.data(), {0, std::ssize(unit)},
                     entry.pattern.bits);
        });
  entry.isFilled = entry.data != nullptr;
  if (!entry.data) {
    constexpr int64_t granule = 256;
    entry.slack = -entry.byteSize() & (granule - 1);
    entry.data = budget.allocate(entry.byteSize() + entry.slack);
  }
  entry.seenIn.resize(countPages(entry));
  return entry;
}

Allocation &Heap::borrow(std::string name, const Array &array) {
  Entry &entry = add(std::move(name), array.type, array.shape);
  entry.isBorrowed = true;
  entry.isSkipped = entry.isHollow = !array.data;
  entry.data = entry.isHollow ? budget.allocate(1) : array.data;
  if (!entry.isHollow) {
    entry.seenIn.resize(countPages(entry));
    borrowedBytes += entry.byteSize();
  }
  return entry;
}

void Heap::free(Allocation &allocation) {
  auto &entry = static_cast<Entry &>(allocation);
  entry.data = nullptr;
  entry.written = {};
  entry.seenIn = {};
}

void Heap::wipe(Allocation &allocation, const Variation &variation) {
  auto &entry = static_cast<Entry &>(allocation);
  entry.wasWiped = true;
  if (!entry.isHollow)
    savePages(entry, 0, entry.byteSize());
  startUnwritten(entry, variation);
  // The caller can look at it without asking.
  getData(entry);
}

void Heap::paint(Entry &entry, const Span &bytes, const Pattern &pattern) {
  if (!pattern.byte)
    return fillMemory(entry, entry.data.get(), bytes, pattern.bits);
  for (int64_t run = 0; run < bytes.count; ++run)
    std::fill_n(entry.data.get() + bytes.address + (run * bytes.stride),
                bytes.bytes, std::byte{*pattern.byte});
}

void Heap::fillOnce(Entry &entry) {
  std::scoped_lock lock(filling);
  if (entry.isFilled)
    return;
  // The first touch of a page costs more than filling it, so threads share it.
  constexpr int64_t minShare = 4 << 20;
  int64_t size = entry.byteSize();
  int64_t share = std::max((size + threads - 1) / threads, minShare);
  auto fillFrom = [&](int64_t start) {
    paint(entry, {start, std::min(share, size - start)}, entry.pattern);
  };
  std::vector<std::future<void>> others;
  for (int64_t start = share; start < size; start += share)
    others.push_back(std::async(fillFrom, start));
  fillFrom(0);
  for (std::future<void> &other : others)
    other.get();
  std::fill_n(entry.data.get() + size, entry.slack, std::byte{0xFF});
  entry.isFilled.store(true, std::memory_order_release);
}

void Heap::savePages(Entry &entry, int64_t begin, int64_t end) {
  for (int64_t page = begin / pageBytes; page * pageBytes < end; ++page) {
    std::atomic_ref seenIn(entry.seenIn[page]);
    if (seenIn.load(std::memory_order_acquire) == epoch)
      continue;
    getData(entry);
    std::scoped_lock lock(saving);
    int64_t start = page * pageBytes;
    Checkpoint::Copy copy;
    for (Checkpoint *checkpoint : checkpoints)
      if (entry.isBorrowed || checkpoint->extent == Checkpoint::AllMemory)
        checkpoint->save(entry,
                         {start, std::min(pageBytes, entry.byteSize() - start)},
                         entry.wasWiped, budget, copy);
    seenIn.store(epoch, std::memory_order_release);
  }
}

void Heap::noteWrite(Allocation &allocation, std::span<const Span> bytes) {
  auto &entry = static_cast<Entry &>(allocation);
  if (!entry.isChanged.load(std::memory_order_relaxed) &&
      !entry.isChanged.exchange(true)) {
    std::scoped_lock lock(saving);
    changed.push_back(&entry);
  }
  // Nothing depends on what a skipped buffer held.
  if (entry.isSkipped || checkpoints.empty())
    return;
  for (const Span &span : bytes) {
    // Runs that lie closer than a page leave none out.
    int64_t together = span.stride <= pageBytes ? span.count : 1;
    for (int64_t run = 0; run < span.count; run += together) {
      int64_t first = span.address + (run * span.stride);
      savePages(entry, first,
                first + ((together - 1) * span.stride) + span.bytes);
    }
  }
}

void Heap::endWrites() {
  for (Entry *entry : changed) {
    entry->isChanged = false;
    // Nothing has followed the writes of a kernel.
    if (!options.checks)
      entry->written = {};
    if (std::exchange(entry->isPoisoned, entry->isSkipped) ||
        !entry->isSkipped || entry->isHollow)
      continue;
    entry->pattern = {getPoison(getInfo(entry->type))};
    entry->isFilled = false;
    getData(*entry);
  }
  changed.clear();
}

void Heap::refill(Allocation &allocation, std::optional<uint8_t> fill) {
  auto &entry = static_cast<Entry &>(allocation);
  if (!entry.data || entry.isHollow)
    return;
  getData(entry);
  Footprint unwritten = entry.written.findUnwritten({{0, entry.byteSize()}});
  for (const Span &span : unwritten) {
    savePages(entry, span.address,
              span.address + ((span.count - 1) * span.stride) + span.bytes);
    paint(entry, span, {getFreshBits(options.fill, entry.type), fill});
  }
}

Heap::Saving::Saving(Heap &heap, Checkpoint &checkpoint) : heap(heap) {
  heap.checkpoints.push_back(&checkpoint);
  ++heap.epoch;
}

Heap::Saving::~Saving() {
  heap.checkpoints.pop_back();
  ++heap.epoch;
}

void Heap::rewind(const Checkpoint &checkpoint) { checkpoint.rewind(repaint); }

void Heap::restoreResults(const Checkpoint &checkpoint) {
  checkpoint.restoreResults(repaint);
}

void Heap::repaint(Allocation &allocation, const Span &bytes) {
  auto &entry = static_cast<Entry &>(allocation);
  paint(entry, bytes, entry.pattern);
}
