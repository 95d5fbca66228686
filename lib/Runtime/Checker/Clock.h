//===- Clock.h - All that precedes an agent ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_CLOCK_H
#define MGPU_LIB_RUNTIME_CHECKER_CLOCK_H

#include "Checker/History.h"

namespace mgpu::rt {

/// Dense for its own cluster, and shared with the others for theirs.
class Clock {
public:
  bool covers(const Stamp &stamp, Order order) const {
    return own.covers(stamp, order);
  }
  void raise(const Stamp &stamp, Order order) { own.raise(stamp, order); }

  void clear() {
    own.clear();
    history = {};
  }

  template <typename Choose>
  void promote(Order from, const Choose &choose) {
    own.promote(from, choose);
  }

  void join(const Clock &other, bool relaxed = false) {
    own.join(other.own, relaxed);
    if (!relaxed && !other.history.empty())
      history.join(other.history);
  }

  /// These convert to and from the form that any cluster can take. `self` is
  /// the number of the clock's own.
  History toHistory(ClusterNumber self) const {
    History all = history;
    all.add(self, own);
    return all;
  }
  void join(const History &other, ClusterNumber self, bool relaxed = false) {
    own.join(other.get(self), relaxed);
    if (!relaxed)
      history.join(other);
  }

  History history;

private:
  ClusterClock own;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_CLOCK_H
