//===- IterationChecker.h - Races within a parallel loop --------*- C++ -*-===//
//
// One agent runs the iterations in order, and time counts them. An access is
// unordered with the present one if an earlier iteration of a loop that is
// still open made it. Loops nest, so one write and one read for each byte are
// enough to find a race wherever there is one (Feng and Leiserson, 1997).
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ITERATIONCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_ITERATIONCHECKER_H

#include "mgpu/Runtime/Site.h"

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace mgpu::rt {

class IterationChecker {
public:
  enum Kind : uint8_t { Read, Write, Update };

  struct Race {
    /// These describe the earlier access.
    Site site;
    Kind kind;
    uint64_t address;
    Site loop;
    std::span<const int64_t> earlier, later;
  };

  void enterLoop(Site site);
  void startIteration(std::span<const int64_t> indices);
  /// Returns whether no loop is left.
  bool leaveLoop();

  /// Records an access, and returns its first race.
  std::optional<Race> access(Site site, Kind kind, uint64_t address,
                             uint64_t bytes);
  /// Takes the bytes to be new memory.
  void forget(uint64_t address, uint64_t bytes);

private:
  static constexpr uint64_t pageBytes = 512;

  struct Mark {
    uint64_t time = 0;
    Site site = noSite;
  };
  using Marks = std::array<Mark, 3>;

  struct Loop {
    Site site;
    /// When each iteration so far began, and the indices of all.
    std::vector<uint64_t> starts = {};
    std::vector<int64_t> indices = {};
  };

  const Loop *findUnordered(const Mark &mark) const;
  /// Returns the cells of bytes within one page. A page has as few cells as its
  /// accesses allow.
  std::span<Marks> getCells(uint64_t address, uint64_t bytes);

  std::vector<Loop> loops;
  uint64_t time = 0;
  std::map<uint64_t, std::vector<Marks>> pages;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ITERATIONCHECKER_H
