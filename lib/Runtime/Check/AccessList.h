//===- AccessList.h - Accesses that cells can share -------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ACCESSLIST_H
#define MGPU_LIB_RUNTIME_CHECK_ACCESSLIST_H

#include "Check/Access.h"

namespace mgpu::rt {

/// A stack of accesses, newest first. Copies share their nodes, so splitting a
/// cell that a whole grid has read costs nothing.
class AccessList {
public:
  explicit operator bool() const { return head != nullptr; }
  const Access &front() const { return *head->access; }

  void push(std::shared_ptr<const Access> access);
  void pop() { head = head->next; }

  /// Returns the newest access that `isSought` accepts, or null.
  template <typename IsSought>
  const Access *find(const IsSought &isSought) const {
    for (const Node *node = head.get(); node; node = node->next.get())
      if (isSought(*node->access))
        return node->access.get();
    return nullptr;
  }

  bool operator==(const AccessList &other) const {
    return head == other.head ||
           (head && other.head && head->access == other.head->access &&
            head->next == other.head->next);
  }

private:
  struct Node {
    Node(std::shared_ptr<const Access> access, std::shared_ptr<Node> next,
         size_t limit);
    Node(const Node &) = delete;
    Node &operator=(const Node &) = delete;
    ~Node();

    std::shared_ptr<const Access> access;
    std::shared_ptr<Node> next;
    size_t length;
    /// The length at which to compact.
    size_t limit;
  };

  /// Keeps the newest access of each agent and queue, which vouches for its
  /// others.
  void compact();

  std::shared_ptr<Node> head;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ACCESSLIST_H
