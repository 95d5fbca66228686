//===- Checkpoint.cpp - Global memory as it was ---------------------------===//

#include "System/Checkpoint.h"

#include <ranges>

using namespace mgpu::rt;

static bool coversAll(const Footprint &parts, const Span &bytes) {
  int64_t covered = 0;
  for (const Span &part : parts)
    covered += part.bytes * part.count;
  return covered == bytes.bytes;
}

Checkpoint::Copy Checkpoint::makeCopy(const Page &page, Budget &budget) {
  if (!backup)
    backup = std::make_shared<Backup>();
  return {backup,
          backup->add({page.data, page.data + page.bytes.bytes}, budget)};
}

void Checkpoint::save(Allocation &allocation, const Span &bytes, bool isBlank,
                      Budget &budget, Copy &copy) {
  Page page{allocation.data.get() + bytes.address, bytes,
            extent == AllMemory ? &allocation : nullptr};
  if (known.contains({page.data, bytes.bytes}))
    return;
  if (page.allocation) {
    page.original.unwritten = allocation.written.findUnwritten({bytes});
    isBlank = coversAll(page.original.unwritten, bytes);
  }
  if (!isBlank && !copy.backup)
    copy = makeCopy(page, budget);
  if (!isBlank)
    page.original.copy = copy;
  known.emplace(page.data, bytes.bytes);
  pages.push_back(std::move(page));
}

void Checkpoint::put(const Page &page, const Contents &contents,
                     const Refill &refill) {
  if (const Copy &copy = contents.copy; copy.backup)
    copy.backup->read(copy.offset, {page.data, page.data + page.bytes.bytes});
  else if (page.allocation)
    refill(*page.allocation, page.bytes);
  if (!page.allocation)
    return;
  page.allocation->written.add(page.bytes);
  for (const Span &span : contents.unwritten)
    page.allocation->written.remove(span);
}

void Checkpoint::rewind(const Refill &refill) const {
  // Two arrays of the caller may overlap, and the older copy is the true one.
  for (const Page &page : pages | std::views::reverse)
    put(page, page.original, refill);
}

void Checkpoint::keepResults(Budget &budget) {
  if (hasResults())
    return;
  for (Page &page : pages) {
    page.result.copy = makeCopy(page, budget);
    if (page.allocation)
      page.result.unwritten =
          page.allocation->written.findUnwritten({page.bytes});
  }
  resultPages = pages.size();
}

bool Checkpoint::matchesResults() const {
  std::vector<std::byte> expected(pageBytes);
  return std::ranges::all_of(pages, [&](const Page &page) {
    const Copy &copy =
        page.result.copy.backup ? page.result.copy : page.original.copy;
    if (!copy.backup)
      return !page.allocation ||
             coversAll(page.allocation->written.findUnwritten({page.bytes}),
                       page.bytes);
    std::span part = std::span(expected).first(page.bytes.bytes);
    copy.backup->read(copy.offset, part);
    return std::ranges::equal(part, std::span(page.data, part.size()));
  });
}

void Checkpoint::restoreResults(const Refill &refill) const {
  size_t count = resultPages.value_or(0);
  for (const Page &page : std::span(pages).subspan(count) | std::views::reverse)
    put(page, page.original, refill);
  for (const Page &page : std::span(pages).first(count))
    put(page, page.result, refill);
}
