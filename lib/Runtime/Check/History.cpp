//===- History.cpp - What is known of other clusters ----------------------===//

#include "Check/History.h"

#include <algorithm>
#include <atomic>

using namespace mgpu::rt;

static constexpr int fanOut = 8;
static constexpr std::array fences = {FencedGlobal, FencedAlias};

/// The root holds number 0. Any other number n lies under child
/// (n - 1) % fanOut, as number (n - 1) / fanOut.
struct History::Node {
  ClusterClock clock;
  std::array<Trie, fanOut> children;

  /// Two tries that grow side by side share no nodes, so a node remembers the
  /// last few that it has been found to include.
  bool includes(const Node &other) const {
    return std::ranges::count(included, other.id) > 0;
  }
  void remember(const Node &other) const {
    std::shift_right(included.begin(), included.end(), 1);
    included.front() = other.id;
  }

  static uint64_t makeId() {
    static std::atomic<uint64_t> last = 0;
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  }
  /// Unlike an address, it is never used again.
  const uint64_t id = makeId();
  mutable std::array<uint64_t, 6> included = {};
};

const ClusterClock *History::find(const Trie &trie, ClusterNumber cluster) {
  const Node *node = trie.get();
  for (; node && cluster > 0; cluster = (cluster - 1) / fanOut)
    node = node->children[(cluster - 1) % fanOut].get();
  return node ? &node->clock : nullptr;
}

History::Trie History::makePath(ClusterNumber cluster,
                                const ClusterClock &clock) {
  auto node = std::make_shared<Node>();
  if (cluster == 0)
    node->clock = clock;
  else
    node->children[(cluster - 1) % fanOut] =
        makePath((cluster - 1) / fanOut, clock);
  return node;
}

History::Trie History::merge(const Trie &left, const Trie &right) {
  if (!left || !right || left == right)
    return left ? left : right;
  if (left->includes(*right))
    return left;
  if (right->includes(*left))
    return right;
  // Returning one side where it suffices keeps later joins short.
  bool isLeft = right->clock.isWithin(left->clock);
  bool isRight = left->clock.isWithin(right->clock);
  std::array<Trie, fanOut> children;
  for (int i = 0; i < fanOut; ++i) {
    children[i] = merge(left->children[i], right->children[i]);
    isLeft &= children[i] == left->children[i];
    isRight &= children[i] == right->children[i];
  }
  if (isLeft)
    left->remember(*right);
  if (isRight)
    right->remember(*left);
  if (isLeft || isRight)
    return isRight ? right : left;
  auto node = std::make_shared<Node>(left->clock, std::move(children));
  node->clock.join(right->clock);
  node->remember(*left);
  node->remember(*right);
  return node;
}

bool History::covers(ClusterNumber cluster, const Stamp &stamp,
                     Order order) const {
  auto isIn = [&](const Trie &trie, Order in) {
    const ClusterClock *clock = find(trie, cluster);
    return clock && clock->covers(stamp, in);
  };
  return cluster < completedBelow || isIn(visible, order) ||
         (std::ranges::count(fences, order) > 0 &&
          isIn(fenced[order == FencedAlias], Visible));
}

bool History::knowsAnyOf(ClusterNumber cluster) const {
  const ClusterClock *clock = find(visible, cluster);
  return clock && !clock->empty();
}

ClusterClock History::get(ClusterNumber cluster) const {
  const ClusterClock *known = find(visible, cluster);
  ClusterClock result = known ? *known : ClusterClock();
  for (Order order : fences) {
    if (const ClusterClock *found =
            find(fenced[order == FencedAlias], cluster)) {
      ClusterClock atFence = *found;
      atFence.promote(Visible, [&](Component) { return order; });
      result.join(atFence);
    }
  }
  return result;
}

void History::add(ClusterNumber cluster, const ClusterClock &clock) {
  visible = merge(visible, makePath(cluster, clock));
}

void History::join(const History &other) {
  completedBelow = std::max(completedBelow, other.completedBelow);
  visible = merge(visible, other.visible);
  for (size_t i = 0; i < fenced.size(); ++i)
    fenced[i] = merge(fenced[i], other.fenced[i]);
}
