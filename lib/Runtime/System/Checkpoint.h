//===- Checkpoint.h - Global memory as it was -------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_CHECKPOINT_H
#define MGPU_LIB_RUNTIME_SYSTEM_CHECKPOINT_H

#include "Memory/Allocation.h"
#include "Support/Backup.h"

#include <set>

namespace mgpu::rt {

/// Gets a copy of each page before its first write, so it costs what is written
/// and nothing more. A `Heap` feeds it.
class Checkpoint {
public:
  static constexpr int64_t pageBytes = 64 << 10;

  /// Where some bytes are kept. Checkpoints that need the same page share it.
  struct Copy {
    std::shared_ptr<Backup> backup;
    int64_t offset = 0;
  };

  /// One that keeps only the `CallersArrays` may outlive its heap.
  enum Extent : uint8_t { AllMemory, CallersArrays };

  explicit Checkpoint(Extent extent) : extent(extent) {}

  /// Keeps the `bytes` of `allocation`, unless it has them. If it needs a copy
  /// and `copy` is empty, it makes that. A `blank` page needs none.
  void save(Allocation &allocation, const Span &bytes, bool isBlank,
            Budget &budget, Copy &copy);

  /// Fills bytes that are unwritten again.
  using Refill = std::function<void(Allocation &, const Span &)>;

  /// Puts back what the pages held before their first write.
  void rewind(const Refill &refill) const;

  /// Remembers what the pages hold now, unless it has done so before.
  void keepResults(Budget &budget);
  bool hasResults() const { return resultPages.has_value(); }
  /// These come after `keepResults`.
  bool matchesResults() const;
  void restoreResults(const Refill &refill) const;

  int64_t countBytes() const { return std::ssize(pages) * pageBytes; }

  Extent extent;

private:
  struct Contents {
    /// Empty if nothing depends on the bytes.
    Copy copy;
    Footprint unwritten = {};
  };
  struct Page {
    std::byte *data;
    Span bytes;
    /// Null among the `CallersArrays`.
    Allocation *allocation;
    Contents original, result = {};
  };

  Copy makeCopy(const Page &page, Budget &budget);
  static void put(const Page &page, const Contents &contents,
                  const Refill &refill);

  std::shared_ptr<Backup> backup;
  std::vector<Page> pages;
  std::set<std::pair<const std::byte *, int64_t>> known;
  /// How many pages have a result. The others came later.
  std::optional<size_t> resultPages;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_CHECKPOINT_H
