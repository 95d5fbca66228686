//===- Recording.h - What happened in a run, as plain data ------*- C++ -*-===//

#ifndef MGPU_RUNTIME_RECORDING_H
#define MGPU_RUNTIME_RECORDING_H

#include "mgpu/Runtime/Site.h"

#include <string>
#include <vector>

namespace mgpu::rt {

/// Its size is bounded, whatever the grid. Time is logical: it orders events,
/// and says nothing of how long they take on a GPU.
struct Recording {
  /// An agent, or an asynchronous engine that works for one.
  struct Track {
    /// Such as "launch 0, block (1, 0, 0)".
    std::string block;
    /// Such as "warpgroup 1" or "warpgroup 1 TMA".
    std::string name;
  };

  enum class Activity : uint8_t { Wait, Arrive, Access, Copy, Mma, Fence };

  /// It ends after it starts. Those of an engine's track may overlap.
  struct Slice {
    size_t track;
    int64_t start, end;
    Activity activity;
    Site site;
    /// Such as "wait 'full'[1] phase 3".
    std::string name;
  };

  /// From an arrival, or the end of asynchronous work, to a wait that it ends.
  struct Arrow {
    size_t fromSlice, toSlice;
  };

  /// A slice that takes part in one of the outcome's findings.
  struct Mark {
    size_t finding, slice;
  };

  std::vector<Track> tracks;
  std::vector<Slice> slices;
  std::vector<Arrow> arrows;
  std::vector<Mark> marks;
  /// A sentence for each thing that was left out to keep the size bounded.
  std::vector<std::string> omissions;
};

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_RECORDING_H
