//===- Clock.h - All that precedes an agent ---------------------*- C++ -*-===//
//
// This folder owns what happens before what: clocks, the shadow of memory, and
// the protocols of barriers and flags. It is told of events and judges them. It
// may use memory and all below it, and knows no agent.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CLOCK_H
#define MGPU_LIB_RUNTIME_CHECK_CLOCK_H

#include "Check/History.h"

namespace mgpu::rt {

/// Dense for its own cluster, and shared with the others for theirs.
class Clock {
public:
  bool covers(const Stamp &stamp, Order order) const {
    return own.covers(stamp, order);
  }
  void raise(const Stamp &stamp, Order order) { own.raise(stamp, order); }

  void lower(const Stamp &last, Order order) { own.lower(last, order); }

  void hideAfter(Component component, Time time) {
    own.hideAfter(component, time);
  }

  void clear() {
    own.clear();
    history = {};
  }

  template <typename Choose>
  void promote(Order from, const Choose &choose) {
    own.promote(from, choose);
  }

  template <typename Use>
  void forEach(Order order, const Use &use) const {
    own.forEach(order, use);
  }

  template <typename Use>
  void forEachAhead(const Clock &other, Order order, const Use &use) const {
    own.forEachAhead(other.own, order, use);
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

  /// The lanes of a warp mostly hold one clock and change it alike. This lets
  /// them share the result too.
  struct Memo {
    ClusterClock before, operand, after;
    int64_t key = -1;
  };

  void join(const Clock &other, bool relaxed, Memo &memo) {
    recall(memo, relaxed, other.own, [&] { own.join(other.own, relaxed); });
    if (!relaxed && !other.history.empty())
      history.join(other.history);
  }

  /// What `change` does must depend on nothing but this clock and `key`, and
  /// leave its history alone.
  template <typename Change>
  void change(Memo &memo, int64_t key, const Change &change) {
    recall(memo, key, {}, change);
  }

  /// Returns true only if the two are equal, and that is cheap to tell.
  bool isCopyOf(const Clock &other) const {
    return own.sharesStorage(other.own) && history.isCopyOf(other.history);
  }

  bool empty() const { return own.empty() && history.empty(); }

  History history;

private:
  template <typename Change>
  void recall(Memo &memo, int64_t key, const ClusterClock &operand,
              const Change &change) {
    if (memo.key == key && memo.before.sharesStorage(own) &&
        memo.operand.sharesStorage(operand)) {
      own = memo.after;
      return;
    }
    memo = {own, operand, {}, -1};
    change();
    memo.after = own;
    memo.key = key;
  }

  ClusterClock own;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CLOCK_H
