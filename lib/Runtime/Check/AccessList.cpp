//===- AccessList.cpp - Accesses that cells can share ---------------------===//

#include "Check/AccessList.h"

#include <ranges>
#include <set>
#include <utility>

using namespace mgpu::rt;

static constexpr size_t firstLimit = 64;

AccessList::Node::Node(std::shared_ptr<const Access> access,
                       std::shared_ptr<Node> next, size_t limit)
    : access(std::move(access)), next(std::move(next)),
      length(this->next ? this->next->length + 1 : 1), limit(limit) {}

AccessList::Node::~Node() {
  // Recursion would overflow the stack.
  while (next && next.use_count() == 1)
    next = std::exchange(next->next, nullptr);
}

void AccessList::push(std::shared_ptr<const Access> access) {
  size_t limit = head ? head->limit : firstLimit;
  head = std::make_shared<Node>(std::move(access), std::move(head), limit);
  if (head->length > limit)
    compact();
}

void AccessList::compact() {
  std::vector<std::shared_ptr<const Access>> kept;
  std::set<std::tuple<ClusterNumber, Component, uint32_t>> seen;
  for (const Node *node = head.get(); node; node = node->next.get()) {
    const Stamp &stamp = node->access->event.stamp;
    if (seen.emplace(node->access->cluster, stamp.component, stamp.width)
            .second)
      kept.push_back(node->access);
  }
  size_t limit = std::max(4 * kept.size(), firstLimit);
  head = nullptr;
  for (std::shared_ptr<const Access> &access : std::views::reverse(kept))
    head = std::make_shared<Node>(std::move(access), std::move(head), limit);
}
