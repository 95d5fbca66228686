//===- StepOrder.h - The order among the steps of a launch ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLORER_STEPORDER_H
#define MGPU_LIB_RUNTIME_EXPLORER_STEPORDER_H

#include "Explorer/Chooser.h"

#include <bitset>
#include <optional>
#include <set>

namespace mgpu::rt {

class StepOrder {
public:
  /// Each step is compared with all before it. A launch with more has too many
  /// orders to try anyway.
  static constexpr size_t maxSteps = 512;

  size_t size() const { return entries.size(); }
  void add(const Step &step);
  void noteContended(const FlagName &flag) { contended.insert(flag); }

  /// Two steps that do not commute and could have come in the other order.
  struct Reversal {
    /// The position of the earlier one.
    size_t position;
    /// The tickets of the steps with which that other order can begin.
    std::vector<int64_t> openers;
  };
  std::vector<Reversal> findReversals() const;

  /// Returns a step that follows a conflicting one only because memory is
  /// sequentially consistent here. PTX would let it miss that one.
  std::optional<Site> findWeakStep() const;

private:
  using Steps = std::bitset<maxSteps>;
  struct Entry {
    /// Its agent may be gone.
    Step step;
    Moment moment;
    /// The earlier steps that its agent's clock had in each of these orders.
    Steps executed, visible;
    Steps conflicts;
  };

  bool isContended(const Step &step) const;
  bool contend(size_t earlier, size_t later) const;
  bool isKnownThroughItsFlag(size_t earlier, size_t later) const;
  Reversal reverse(size_t earlier, size_t later, const Steps &own,
                   const std::vector<Steps> &pasts) const;
  /// Returns `steps` with all that precedes them.
  static Steps close(const Steps &steps, const std::vector<Steps> &pasts);

  std::vector<Entry> entries;
  std::set<FlagName> contended;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLORER_STEPORDER_H
