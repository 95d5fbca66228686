//===- Variation.h - Another answer to what PTX leaves open -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_VARIATION_H
#define MGPU_LIB_RUNTIME_SYSTEM_VARIATION_H

#include "Support/FindingLog.h"

namespace mgpu::rt {

/// A choice of the simulation that only a rerun can show not to matter.
enum class Premise : uint8_t {
  LowestLaneElected,
  CommitPassesOn,
  OwnRows,
  LanesRunTogether,
  LowestColumns,
  FragmentLayout,
  OpaqueBits,
};

/// Those that a run has made, each with its first op.
using Premises = std::map<Premise, Site>;

/// Changes what PTX leaves open, to tell whether a program depends on it.
struct Variation {
  /// Returns the fill of a buffer of global memory, if it varies.
  std::optional<uint8_t> findFill(int64_t buffer) const {
    return !read || read->buffer == buffer ? fill : std::nullopt;
  }

  explicit operator bool() const { return fill || dropped; }

  /// What each byte of unwritten memory holds.
  std::optional<uint8_t> fill = {};
  /// If set, the fill changes only for this read.
  std::optional<Defect> read = {};
  std::optional<Premise> dropped = {};
  /// How many lanes `elect.sync` goes back from the lowest, round the warp.
  int electionShift = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_VARIATION_H
