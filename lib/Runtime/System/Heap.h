//===- Heap.h - The allocations of global memory ----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_HEAP_H
#define MGPU_LIB_RUNTIME_SYSTEM_HEAP_H

#include "System/Checkpoint.h"
#include "System/Variation.h"
#include "mgpu/Runtime/Options.h"

#include <deque>
#include <mutex>

namespace mgpu::rt {

/// Returns the bits of an unwritten element.
uint64_t getFreshBits(Fill fill, ElementType type);

/// An allocation costs no time until something touches it. Only host code makes
/// and frees them, and never while a kernel's threads run.
class Heap {
public:
  Heap(const Options &options, Budget &budget, int threads)
      : options(options), budget(budget), threads(threads) {}

  /// These return an allocation whose record stays valid as long as the heap.
  /// The first is unwritten. The second has the bytes of `array` itself, or is
  /// skipped if that has none.
  Allocation &allocate(std::string name, ElementType type, Shape shape,
                       const Variation &variation);
  Allocation &borrow(std::string name, const Array &array);
  static void free(Allocation &allocation);

  int64_t countBorrowedBytes() const { return borrowedBytes; }

  /// Makes a borrowed array unwritten.
  void wipe(Allocation &allocation, const Variation &variation);

  /// These number the allocations in the order in which they were made.
  static int64_t getIndex(const Buffer &global) {
    return global.number - firstNumber;
  }
  Allocation *find(int64_t index) {
    return index >= 0 && index < std::ssize(entries) ? &entries[index]
                                                     : nullptr;
  }
  Allocation *findNumber(int64_t number) { return find(number - firstNumber); }

  // Threads may call the next two at once.

  /// Returns its bytes, of which the unwritten ones hold the fill.
  std::byte *getData(Allocation &allocation) {
    auto &entry = static_cast<Entry &>(allocation);
    if (!entry.isFilled.load(std::memory_order_acquire)) [[unlikely]]
      fillOnce(entry);
    return entry.data.get();
  }

  /// Must come before each write.
  void noteWrite(Allocation &allocation, std::span<const Span> bytes);

  /// Follows the writes of host code or a launch. Whatever they have skipped
  /// becomes poison.
  void endWrites();

  /// Gives the bytes that are still unwritten another fill, or else the usual.
  void refill(Allocation &allocation, std::optional<uint8_t> fill);

  /// Feeds a checkpoint for as long as it lives. Such scopes must nest.
  class Saving {
  public:
    Saving(Heap &heap, Checkpoint &checkpoint);
    Saving(const Saving &) = delete;
    Saving &operator=(const Saving &) = delete;
    ~Saving();

  private:
    Heap &heap;
  };

  /// These are as in a `Checkpoint`.
  static void rewind(const Checkpoint &checkpoint);
  static void restoreResults(const Checkpoint &checkpoint);

private:
  /// Other buffers are numbered by their site.
  static constexpr int64_t firstNumber = int64_t{1} << 32;

  /// What unwritten memory holds: `byte` in each byte, or else `bits` in each
  /// element.
  struct Pattern {
    uint64_t bits = 0;
    std::optional<uint8_t> byte = {};
  };

  struct Entry : Allocation {
    using Allocation::Allocation;

    Pattern pattern;
    std::atomic<bool> isFilled = true;
    bool isBorrowed = false, wasWiped = false;
    /// For a skipped one: whether every element is poison.
    bool isPoisoned = false;
    /// Whether it is among the `changed`.
    std::atomic<bool> isChanged = false;
    /// For each page: the latest `epoch` in which the checkpoints have seen it.
    std::vector<uint32_t> seenIn;
  };

  Entry &add(std::string name, ElementType type, Shape shape);
  void startUnwritten(Entry &entry, const Variation &variation) const;
  static void paint(Entry &entry, const Span &bytes, const Pattern &pattern);
  static void repaint(Allocation &allocation, const Span &bytes);
  void fillOnce(Entry &entry);
  void savePages(Entry &entry, int64_t begin, int64_t end);

  const Options &options;
  Budget &budget;
  const int threads;
  std::deque<Entry> entries;
  int64_t borrowedBytes = 0;

  /// The outermost first.
  std::vector<Checkpoint *> checkpoints;
  /// Changes whenever they do.
  uint32_t epoch = 1;
  /// Those that `endWrites` has yet to look at.
  std::vector<Entry *> changed;
  std::mutex filling, saving;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_HEAP_H
