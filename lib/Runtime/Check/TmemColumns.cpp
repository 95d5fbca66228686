//===- TmemColumns.cpp - Which columns of tensor memory are live ----------===//

#include "Check/TmemColumns.h"

#include "Support/Text.h"

using namespace mgpu::rt;

void TmemColumns::vacate(int64_t column, int64_t columns, const Event &event) {
  allocations.erase(column);
  freed.update(column, column + columns,
               [&](int64_t, int64_t, std::optional<Event> &dealloc) {
                 dealloc = event;
               });
}

bool TmemColumns::isFree(int64_t column, int64_t columns) const {
  return std::ranges::none_of(allocations, [&](const auto &entry) {
    return entry.first < column + columns &&
           column < entry.first + entry.second.columns;
  });
}

int64_t TmemColumns::countUsed() const {
  int64_t used = 0;
  for (const auto &entry : allocations)
    used += entry.second.columns;
  return used;
}

std::optional<int64_t> TmemColumns::findSize(int64_t column) const {
  auto found = allocations.find(column);
  return found == allocations.end() ? std::nullopt
                                    : std::optional(found->second.columns);
}

bool TmemColumns::checkAllocated(const Timeline &timeline, bool isOwn,
                                 const Buffer &matrix, const Footprint &bytes,
                                 FindingLog &log) const {
  for (const Span &span : bytes) {
    int64_t column = span.bytes >= tmemLaneBytes
                         ? 0
                         : span.address % tmemLaneBytes / tmemCellBytes;
    int64_t end = std::min(
        ((span.address % tmemLaneBytes) + span.bytes - 1) / tmemCellBytes + 1,
        tmemColumns);
    for (const auto &[first, allocation] : allocations)
      if (first <= column)
        column = std::max(column, first + allocation.columns);
    if (column >= end)
      continue;

    std::optional<Event> dealloc;
    freed.visit(column, column + 1,
                [&](int64_t, int64_t, const std::optional<Event> &event) {
                  dealloc = event;
                });
    // The shadow reports a race with the dealloc, as it would in the other
    // order.
    if (dealloc && !timeline.isAfter(dealloc->stamp, Executed) && isOwn)
      continue;
    log.report({Check::TmemBounds, timeline.site}, [&](Finding &finding) {
      finding.message =
          concat(timeline.agent, " takes ", describeElements(matrix, bytes),
                 ", but column ", column, " is not allocated");
      if (dealloc)
        finding.notes = {{dealloc->site, concat("freed by ", dealloc->agent)}};
    });
    return false;
  }
  return true;
}

void TmemColumns::checkExit(FindingLog &log) const {
  for (const auto &entry : allocations) {
    const Range &leak = entry.second;
    log.report({Check::TmemLifetime, leak.event.site}, [&](Finding &finding) {
      finding.message =
          concat("the ", leak.columns, " columns that ", leak.event.agent,
                 " allocates are still allocated when its block exits");
      finding.fix =
          concat("run ", Term::TmemDealloc, " once all work on them is over");
    });
  }
}
