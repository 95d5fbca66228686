//===- History.h - What is known of other clusters --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_HISTORY_H
#define MGPU_LIB_RUNTIME_CHECK_HISTORY_H

#include "Check/ClusterClock.h"

namespace mgpu::rt {

/// Tells apart the clusters of launches that overlap.
using ClusterNumber = int32_t;

/// A clock for each cluster. They sit in immutable tries that share their
/// nodes, so a copy is free, and a join costs only what the two sides do not
/// share. A chain of n releases thus takes O(n log n), not O(n^2).
class History {
public:
  bool covers(ClusterNumber cluster, const Stamp &stamp, Order order) const;
  bool knowsAnyOf(ClusterNumber cluster) const;

  /// Returns all that is known of one cluster.
  ClusterClock get(ClusterNumber cluster) const;

  void add(ClusterNumber cluster, const ClusterClock &clock);
  void join(const History &other);

  /// Makes all that is visible past in `FencedGlobal` or `FencedAlias`.
  void fence(Order order) { getFenced(order) = visible; }

  bool isCopyOf(const History &other) const {
    return visible == other.visible && fenced == other.fenced &&
           completedBelow == other.completedBelow;
  }

  bool empty() const { return !visible && completedBelow == 0; }

  /// The clusters with lower numbers are past in every order (HB5).
  ClusterNumber completedBelow = 0;

private:
  struct Node;
  using Trie = std::shared_ptr<const Node>;

  static const ClusterClock *find(const Trie &trie, ClusterNumber cluster);
  static Trie makePath(ClusterNumber cluster, const ClusterClock &clock);
  static Trie merge(const Trie &left, const Trie &right);

  Trie &getFenced(Order order) { return fenced[order == FencedAlias]; }

  Trie visible;
  /// What was visible at a fence. Its clocks say so in the order `Visible`.
  std::array<Trie, 2> fenced;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_HISTORY_H
