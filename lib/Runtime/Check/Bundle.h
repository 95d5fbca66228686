//===- Bundle.h - Many accesses that share one record -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_BUNDLE_H
#define MGPU_LIB_RUNTIME_CHECK_BUNDLE_H

#include "Check/Event.h"
#include "Memory/RegionMap.h"
#include "Support/Lanes.h"

namespace mgpu::rt {

/// Plain loads or plain stores of shared memory that one warp, or its lanes,
/// made in a row. No two steps share a byte. The shadow needs only the bytes
/// and the stamp of the whole, until some later access does not follow it all.
struct Bundle
    : boost::intrusive_ref_counter<Bundle, boost::thread_unsafe_counter>,
      Recycled {
  /// One instruction.
  struct Step {
    /// Returns whether both give each byte to the same lanes.
    bool isLike(const Step &other) const {
      return addresses == other.addresses && lanes == other.lanes &&
             bytes == other.bytes;
    }

    Site site;
    Time time;
    /// That of its last lane.
    OpNumber op;
    LaneMask lanes;
    /// What each lane takes: a power of two, which divides its address.
    int32_t bytes;
    /// Zero for the other lanes.
    std::array<int32_t, threadsPerWarp> addresses;
  };

  /// One lane's access, and its bytes among those sought.
  struct Part {
    Event event;
    Span bytes;
  };
  /// Returns those that touch `sought`, by address. `whole` is the event of the
  /// bundle's record.
  std::vector<Part> findParts(const Event &whole, const Span &sought) const;

  bool hasStepLike(const Step &step) const {
    return std::ranges::any_of(
        steps, [&](const Step &own) { return own.isLike(step); });
  }
  bool isLike(const Bundle &other) const {
    return std::ranges::equal(steps, other.steps, &Step::isLike);
  }

  std::vector<Step, Recycler<Step>> steps;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_BUNDLE_H
