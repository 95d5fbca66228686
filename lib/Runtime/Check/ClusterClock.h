//===- ClusterClock.h - Vector clocks within a cluster ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_CLUSTERCLOCK_H
#define MGPU_LIB_RUNTIME_CHECK_CLUSTERCLOCK_H

#include "Numerics/Simd.h"
#include "Support/Recycler.h"

#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace mgpu::rt {

/// An agent, or a completion mechanism: an mbarrier or a warp's group queue.
using Component = uint32_t;
using Time = uint32_t;

/// When something happens. It is past for whoever has reached `time` in each of
/// `width` consecutive components: work that four warps share takes four.
struct Stamp {
  Component component = 0;
  uint32_t width = 1;
  Time time = 0;

  bool operator==(const Stamp &) const = default;
};

/// The ways in which an event can precede an agent, weakest first.
enum Order : uint8_t {
  /// It has run. Relaxed operations and the start of a copy carry only this,
  /// which is enough to fix the phase of a barrier.
  Executed,
  /// Its own agent has then run a `tcgen05.fence before` (TC8).
  Handed,
  /// It happens before: its memory accesses are ordered.
  Visible,
  /// It happens before a proxy fence that happens before. The fence covers
  /// global memory, the shared memory of its component's block, or that of the
  /// whole cluster.
  FencedGlobal,
  FencedShared,
  FencedCluster,
  /// The same for a fence between multimem and ordinary addresses (PX8).
  FencedAlias,
  /// As `Visible`, but only for the shared memory of its component's block.
  /// Fences with `.sync_restrict` carry no more.
  SharedVisible,
};

/// Copies share storage until one of them changes, so agents that have just met
/// at a barrier hold one clock between them. They share it by pages, since a
/// warp changes few of the entries that hundreds of lanes take. No two threads
/// may hold copies of one clock.
class ClusterClock {
public:
  bool covers(const Stamp &stamp, Order order) const {
    if (stamp.width != 1)
      return coversAll(stamp, order);
    const Page *page = findPage(stamp.component / pageSize);
    return page &&
           page->entries[stamp.component % pageSize][order] >= stamp.time;
  }

  /// Takes in everything of `other`, or only the orders below `Visible`.
  void join(const ClusterClock &other, bool relaxed = false);

  /// Makes `stamp` past in one order.
  void raise(const Stamp &stamp, Order order) {
    forEachPage(stamp, [&](size_t index, uint32_t begin, uint32_t end) {
      Page &page = mutatePage(index);
      page.used = std::max(page.used, (end + 1) & ~1U);
      for (uint32_t i = begin; i < end; ++i)
        page.entries[i][order] = std::max(page.entries[i][order], stamp.time);
    });
  }

  /// Forgets the accesses of a component after `time`, but not that they ran.
  void hideAfter(Component component, Time time) {
    const Page *page = findPage(component / pageSize);
    if (!page ||
        *std::ranges::max_element(
            std::span(page->entries[component % pageSize]).subspan(Visible)) <=
            time)
      return;
    Entry &entry =
        mutatePage(component / pageSize).entries[component % pageSize];
    for (Time &own : std::span(entry).subspan(Visible))
      own = std::min(own, time);
  }

  /// Forgets what comes after `last` in one order.
  void lower(const Stamp &last, Order order) {
    if (covers({last.component, 1, last.time + 1}, order))
      mutatePage(last.component / pageSize)
          .entries[last.component % pageSize][order] = last.time;
  }

  /// Makes what is past in the order `from` past in `choose(component)` too.
  template <typename Choose>
  void promote(Order from, const Choose &choose) {
    for (uint32_t index = 0; index < countPages(); ++index) {
      const Page *page = findPage(index);
      for (uint32_t i = 0; page && i < page->used; ++i) {
        Time time = page->entries[i][from];
        if (time == 0)
          continue;
        Order to = choose((index * pageSize) + i);
        if (page->entries[i][to] >= time)
          continue;
        Page &own = mutatePage(index);
        own.entries[i][to] = time;
        page = &own;
      }
    }
  }

  /// Calls `use(stamp)` on the latest of each component in one order.
  template <typename Use>
  void forEach(Order order, const Use &use) const {
    forEachAhead({}, order, use);
  }

  /// The same for those that `other` does not cover.
  template <typename Use>
  void forEachAhead(const ClusterClock &other, Order order,
                    const Use &use) const {
    for (uint32_t index = 0; index < countPages(); ++index) {
      const Page *page = findPage(index), *theirs = other.findPage(index);
      for (uint32_t i = 0; page && page != theirs && i < page->used; ++i)
        if (Time time = page->entries[i][order];
            time > (theirs ? theirs->entries[i][order] : 0))
          use(Stamp{(index * pageSize) + i, 1, time});
    }
  }

  /// Forgets everything, but may keep storage that it does not share.
  void clear();

  bool sharesStorage(const ClusterClock &other) const {
    return table == other.table;
  }

  bool isWithin(const ClusterClock &other) const;
  bool empty() const { return !table; }

  static constexpr uint32_t pageSize = 16;

private:
  using Entry = std::array<Time, timesPerGroup>;
  static_assert(SharedVisible < timesPerGroup);

  template <typename Self>
  using Counted =
      boost::intrusive_ref_counter<Self, boost::thread_unsafe_counter>;
  struct Page : Counted<Page>, Recycled {
    const Time *data() const { return entries.front().data(); }
    /// An even number, from which on all entries are zero.
    uint32_t used = 0;
    alignas(16) std::array<Entry, pageSize> entries = {};
  };
  using PageRef = boost::intrusive_ptr<Page>;
  struct Table : Counted<Table>, Recycled {
    /// A page that is null or missing has only zeros.
    boost::container::small_vector<PageRef, 40> pages;
  };

  /// Calls `use(page, begin, end)` on the entries of a stamp.
  template <typename Use>
  static void forEachPage(const Stamp &stamp, const Use &use) {
    for (uint32_t next = stamp.component, left = stamp.width; left > 0;) {
      uint32_t begin = next % pageSize;
      uint32_t count = std::min(left, pageSize - begin);
      use(next / pageSize, begin, begin + count);
      next += count;
      left -= count;
    }
  }

  bool coversAll(const Stamp &stamp, Order order) const;
  size_t countPages() const { return table ? table->pages.size() : 0; }
  const Page *findPage(size_t index) const {
    return index < countPages() ? table->pages[index].get() : nullptr;
  }
  bool ownsPage(size_t index) const {
    const Page *page = findPage(index);
    return page && page->use_count() == 1 && table->use_count() == 1;
  }
  Page &mutatePage(size_t index) {
    return ownsPage(index) ? *table->pages[index] : copyPage(index);
  }
  Page &copyPage(size_t index);
  PageRef &mutateSlot(size_t index);

  boost::intrusive_ptr<Table> table;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_CLUSTERCLOCK_H
