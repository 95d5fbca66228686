//===- ClusterClock.cpp - Vector clocks within a cluster ------------------===//

#include "Check/ClusterClock.h"

using namespace mgpu::rt;

/// Up to so many are cheaper to update and to zero than to share.
static constexpr size_t fewPages = 2;

ClusterClock::PageRef &ClusterClock::mutateSlot(size_t index) {
  if (!table)
    table = new Table();
  else if (table->use_count() != 1)
    table = new Table(*table);
  if (index >= table->pages.size())
    table->pages.resize(index + 1);
  return table->pages[index];
}

ClusterClock::Page &ClusterClock::copyPage(size_t index) {
  PageRef &page = mutateSlot(index);
  if (!page)
    page = new Page();
  else if (page->use_count() != 1)
    page = new Page(*page);
  return *page;
}

bool ClusterClock::coversAll(const Stamp &stamp, Order order) const {
  bool covers = true;
  forEachPage(stamp, [&](size_t index, uint32_t begin, uint32_t end) {
    const Page *page = findPage(index);
    covers &= page != nullptr;
    for (uint32_t i = begin; i < end && covers; ++i)
      covers = page->entries[i][order] >= stamp.time;
  });
  return covers;
}

void ClusterClock::clear() {
  if (countPages() > fewPages || (table && table->use_count() != 1))
    table = nullptr;
  for (size_t index = 0; index < countPages(); ++index) {
    PageRef &page = table->pages[index];
    if (ownsPage(index))
      std::fill_n(page->entries.begin(), page->used, Entry());
    else
      page = nullptr;
  }
}

bool ClusterClock::isWithin(const ClusterClock &other) const {
  static const Page zeros;
  for (size_t index = 0; index < countPages(); ++index) {
    const Page *mine = findPage(index), *theirs = other.findPage(index);
    if (mine && mine != theirs &&
        compareGroups(mine->data(), (theirs ? *theirs : zeros).data(),
                      mine->used)
            .firstIsAhead)
      return false;
  }
  return true;
}

void ClusterClock::join(const ClusterClock &other, bool relaxed) {
  if (!other.table || table == other.table)
    return;
  bool shares = other.countPages() > fewPages;
  if (shares && !table && !relaxed) {
    table = other.table;
    return;
  }
  for (size_t index = 0; index < other.countPages(); ++index) {
    const Page *mine = findPage(index), *theirs = other.findPage(index);
    if (!theirs || mine == theirs)
      continue;
    // A page of its own is cheaper to update than to give up and copy later.
    if (shares && !ownsPage(index)) {
      Lead lead = mine ? compareGroups(mine->data(), theirs->data(), pageSize)
                       : Lead{false, true};
      if (!lead.secondIsAhead)
        continue;
      if (!lead.firstIsAhead && !relaxed) {
        mutateSlot(index) = other.table->pages[index];
        continue;
      }
    }
    Page &own = mutatePage(index);
    own.used = std::max(own.used, theirs->used);
    raiseGroups(own.entries.front().data(), theirs->data(), theirs->used,
                relaxed ? int{Visible} : timesPerGroup);
  }
}
