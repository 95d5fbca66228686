//===- IterationChecker.cpp - Races within a parallel loop ----------------===//

#include "Check/IterationChecker.h"

#include <algorithm>
#include <bit>

using namespace mgpu::rt;

void IterationChecker::enterLoop(Site site) { loops.push_back({site}); }

void IterationChecker::startIteration(std::span<const int64_t> indices) {
  Loop &loop = loops.back();
  loop.starts.push_back(++time);
  loop.indices.insert(loop.indices.end(), indices.begin(), indices.end());
}

bool IterationChecker::leaveLoop() {
  loops.pop_back();
  return loops.empty();
}

const IterationChecker::Loop *
IterationChecker::findUnordered(const Mark &mark) const {
  for (const Loop &loop : loops)
    if (!loop.starts.empty() && loop.starts.front() <= mark.time &&
        mark.time < loop.starts.back())
      return &loop;
  return nullptr;
}

std::span<IterationChecker::Marks> IterationChecker::getCells(uint64_t address,
                                                              uint64_t bytes) {
  std::vector<Marks> &cells = pages[address / pageBytes];
  size_t needed = pageBytes >> std::countr_zero(address | bytes | pageBytes);
  if (cells.size() < needed) {
    std::vector<Marks> finer(needed);
    for (size_t i = 0; i < needed && !cells.empty(); ++i)
      finer[i] = cells[i * cells.size() / needed];
    cells = std::move(finer);
  }
  uint64_t width = pageBytes / cells.size();
  return std::span(cells).subspan(address % pageBytes / width, bytes / width);
}

std::optional<IterationChecker::Race> IterationChecker::access(Site site,
                                                               Kind kind,
                                                               uint64_t address,
                                                               uint64_t bytes) {
  std::optional<Race> race;
  auto compare = [&](const Mark &mark, Kind earlier) {
    const Loop *loop = findUnordered(mark);
    if (race || !loop || (earlier == kind && kind != Write))
      return;
    size_t rank = loop->indices.size() / loop->starts.size();
    size_t position = std::ranges::upper_bound(loop->starts, mark.time) -
                      loop->starts.begin() - 1;
    std::span indices(loop->indices);
    race = {mark.site,
            earlier,
            address,
            loop->site,
            indices.subspan(position * rank, rank),
            indices.last(rank)};
  };
  while (bytes > 0) {
    uint64_t part = std::min(bytes, pageBytes - (address % pageBytes));
    std::span<Marks> cells = getCells(address, part);
    for (Marks &marks : cells) {
      for (Kind earlier : {Write, Update, Read})
        compare(marks[earlier], earlier);
      // Whatever is unordered with this access is so with such a mark too.
      if (kind == Write || !findUnordered(marks[kind]))
        marks[kind] = {time, site};
      address += part / cells.size();
    }
    bytes -= part;
  }
  return race;
}

void IterationChecker::forget(uint64_t address, uint64_t bytes) {
  uint64_t end = address + bytes;
  for (auto page = pages.lower_bound(address / pageBytes);
       page != pages.end() && page->first * pageBytes < end; ++page) {
    uint64_t first = std::max(address, page->first * pageBytes);
    uint64_t last = std::min(end, (page->first + 1) * pageBytes);
    std::ranges::fill(getCells(first, last - first), Marks());
  }
}
