//===- AccessSets.h - Two ways to hold the accesses of a cell ---*- C++ -*-===//
//
// In both, `forEachRival(access, use)` calls `use` on at least those that could
// conflict with `access`. If that returns true, others like it may be left out.
// `findStandIn(earlier, accepts)` looks through at least those that could stand
// in for `earlier`.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ACCESSSETS_H
#define MGPU_LIB_RUNTIME_CHECK_ACCESSSETS_H

#include "Check/AccessList.h"

namespace mgpu::rt {

/// For the few of one cluster, which take no allocation each.
struct FewAccesses : std::vector<Access, Recycler<Access>> {
  template <typename Use>
  void forEachRival(const Access &, const Use &use) const {
    for (const Access &other : *this)
      use(other);
  }

  template <typename Accepts>
  const Access *findStandIn(const Access &, const Accepts &accepts) const {
    auto found = std::ranges::find_if(*this, accepts);
    return found == end() ? nullptr : &*found;
  }
};

/// For those of a whole grid. It has a list for each op and device, so that an
/// access skips in one step the thousands with which it cannot conflict.
struct ManyAccesses : std::vector<AccessList> {
  template <typename Use>
  void forEachRival(const Access &access, const Use &use) const {
    for (const AccessList &list : *this) {
      Access foreign = list.front();
      foreign.cluster = -1;
      if (conflict(foreign, access))
        list.find(use);
      // The newest of such atomics has been judged against the others.
      else if (findAtomicsCaveat(foreign, access))
        use(list.front());
    }
  }

  template <typename Accepts>
  const Access *findStandIn(const Access &earlier,
                            const Accepts &accepts) const {
    for (const AccessList &list : *this) {
      if (!list.front().isLaneStore() &&
          !(list.front().observes && earlier.isStrong()))
        continue;
      const Access *found = list.find([&](const Access &other) {
        return other.serial <= earlier.serial || accepts(other);
      });
      if (found && found->serial > earlier.serial)
        return found;
    }
    return nullptr;
  }

  /// Adds `access` in place of the newest like it that it `vouchesFor`.
  template <typename VouchesFor>
  void add(const std::shared_ptr<const Access> &access,
           const VouchesFor &vouchesFor) {
    // An access of another cluster conflicts with all of a list or with none.
    auto alike = std::ranges::find_if(*this, [&](const AccessList &list) {
      const Access &other = list.front();
      return other.event.site == access->event.site &&
             other.event.agent.device == access->event.agent.device &&
             other.engine == access->engine && areOfOneKind(other, *access);
    });
    AccessList &list = alike == end() ? emplace_back() : *alike;
    while (list && vouchesFor(list.front()))
      list.pop();
    list.push(access);
  }
};

template <typename Cell, typename Use>
void forEachAccess(const Cell &cell, const Use &use) {
  if (cell.write)
    use(cell.write);
  for (const Access &other : cell.others)
    use(other);
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ACCESSSETS_H
