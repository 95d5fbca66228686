//===- TmemColumns.h - Which columns of tensor memory are live --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_TMEMCOLUMNS_H
#define MGPU_LIB_RUNTIME_CHECK_TMEMCOLUMNS_H

#include "Check/Timeline.h"
#include "Memory/Buffer.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// Those of one block.
class TmemColumns {
public:
  void occupy(int64_t column, int64_t columns, const Event &event) {
    allocations[column] = {columns, event};
  }
  void vacate(int64_t column, int64_t columns, const Event &event);

  bool isFree(int64_t column, int64_t columns) const;
  int64_t countUsed() const;
  /// Returns the size of the allocation that starts at `column`, if any does.
  std::optional<int64_t> findSize(int64_t column) const;

  /// Reports bytes that lie in no allocation (TC1), and then returns false.
  /// `isOwn` says that the agent is of this block.
  bool checkAllocated(const Timeline &timeline, bool isOwn,
                      const Buffer &matrix, const Footprint &bytes,
                      FindingLog &log) const;

  /// Reports leaks (TC4).
  void checkExit(FindingLog &log) const;

private:
  struct Range {
    int64_t columns;
    Event event;
  };

  /// By first column.
  std::map<int64_t, Range> allocations;
  /// The latest dealloc of the columns that have had one.
  IntervalMap<std::optional<Event>> freed;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_TMEMCOLUMNS_H
