//===- ClusterClock.cpp - Vector clocks within a cluster ------------------===//

#include "Checker/ClusterClock.h"

using namespace mgpu::rt;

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

void ClusterClock::clear() {
  // A few pages are cheaper to zero than to allocate again.
  constexpr size_t few = 4;
  if (countPages() > few || (table && table->use_count() != 1))
    table = nullptr;
  for (size_t index = 0; index < countPages(); ++index) {
    if (ownsPage(index))
      table->pages[index]->entries = {};
    else
      table->pages[index] = nullptr;
  }
}

bool ClusterClock::isWithin(const ClusterClock &other) const {
  static const Page zeros;
  for (size_t index = 0; index < countPages(); ++index) {
    const Page *mine = findPage(index), *theirs = other.findPage(index);
    if (mine && mine != theirs &&
        compareGroups(mine->data(), (theirs ? *theirs : zeros).data(), pageSize)
            .firstIsAhead)
      return false;
  }
  return true;
}

void ClusterClock::join(const ClusterClock &other, bool relaxed) {
  if (!other.table || table == other.table)
    return;
  if (!table && !relaxed) {
    table = other.table;
    return;
  }
  for (size_t index = 0; index < other.countPages(); ++index) {
    const Page *mine = findPage(index), *theirs = other.findPage(index);
    if (!theirs || mine == theirs)
      continue;
    // A page of its own is cheaper to update than to give up and copy later.
    if (!ownsPage(index)) {
      Lead lead = mine ? compareGroups(mine->data(), theirs->data(), pageSize)
                       : Lead{false, true};
      if (!lead.secondIsAhead)
        continue;
      if (!lead.firstIsAhead && !relaxed) {
        mutateSlot(index) = other.table->pages[index];
        continue;
      }
    }
    raiseGroups(mutatePage(index).entries.front().data(), theirs->data(),
                pageSize, relaxed ? int{Visible} : timesPerGroup);
  }
}
