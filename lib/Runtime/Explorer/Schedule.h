//===- Schedule.h - Names one run of a program ------------------*- C++ -*-===//
//
// This folder owns schedules, and the search for those that differ. It may use
// the checker, and runs nothing itself.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_EXPLORER_SCHEDULE_H
#define MGPU_LIB_RUNTIME_EXPLORER_SCHEDULE_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace mgpu::rt {

/// The answers of a `Chooser` that are not zero, by the number of the question.
using Path = std::map<uint32_t, uint32_t>;

struct Schedule {
  enum Kind : uint8_t {
    /// Agents take turns in order, or with a seed other than 0 by priority.
    Seeded,
    /// The opposite of seed 0.
    Mirrored,
    /// Devices, clusters, warpgroups, warps and lanes all go from the last.
    Reversed,
    /// Every choice is drawn from the seed.
    Sampled,
    /// Every choice is given.
    Guided,
  };

  /// Takes what `getName` returns.
  static std::optional<Schedule> parse(std::string_view name);
  /// Returns "seed:0", "mirror", "reversed", "sample:7" or "path:3.1-8.2".
  std::string getName() const;

  Kind kind = Seeded;
  uint32_t seed = 0;
  Path path = {};
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLORER_SCHEDULE_H
