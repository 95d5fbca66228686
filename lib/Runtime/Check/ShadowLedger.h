//===- ShadowLedger.h - Holds a shadow to the memory limit ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_SHADOWLEDGER_H
#define MGPU_LIB_RUNTIME_CHECK_SHADOWLEDGER_H

#include "Check/AccessSets.h"
#include "Support/Pool.h"

namespace mgpu::rt {

/// Weighs the cells of some shadows now and then, and takes that much of a
/// budget. The more cells there are, the less often, so it costs constant time
/// for each update.
class ShadowLedger {
public:
  explicit ShadowLedger(Budget &budget) : budget(budget) {}

  /// Follows an update of some `cells`. Each of `all` maps numbers to shadows.
  /// Throws `OutOfMemory`.
  template <typename... Shadows>
  void noteUpdate(int64_t cells, const Shadows &...all) {
    untilWeighing -= cells;
    if (untilWeighing > 0) [[likely]]
      return;
    int64_t count = 0, bytes = 0;
    auto add = [&](const auto &shadows) {
      for (const auto &[number, shadow] : shadows)
        shadow.visitAll([&](const Span &, const auto &cell) {
          ++count;
          bytes += weigh(cell) + (cell.displaced ? weigh(*cell.displaced) : 0);
        });
    };
    (add(all), ...);
    share = nullptr;
    share = budget.reserve(bytes);
    // Until they are next weighed, all ledgers together grow by less than what
    // is left, or else by a sixteenth.
    int64_t eighthsLeft = 8 * budget.getLeft() / budget.getLimit();
    untilWeighing =
        std::max(count * std::max<int64_t>(eighthsLeft, 1) / 16, leastInterval);
  }

private:
  static constexpr int64_t leastInterval = 1 << 15;
  /// What a node of a map or a list takes besides its value.
  static constexpr int64_t overhead = 64;

  template <typename Cell>
  static int64_t weigh(const Cell &cell) {
    return overhead + sizeof(Cell) + weighOthers(cell.others);
  }
  static size_t weighOthers(const FewAccesses &others) {
    return others.capacity() * sizeof(Access);
  }
  /// Cells share all but the heads of their lists.
  static size_t weighOthers(const ManyAccesses &others) {
    return others.size() * (overhead + sizeof(Access));
  }

  Budget &budget;
  int64_t untilWeighing = leastInterval;
  std::shared_ptr<void> share;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_SHADOWLEDGER_H
