//===- Sweep.h - Gathers a warp's accesses into bundles ---------*- C++ -*-===//
//
// A warp mostly goes over a tile with many instructions, each of which takes
// scattered bytes. Together they take a few rectangles. So their bytes are
// marked in bitmaps, and reach the shadow only when something else needs it.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_SWEEP_H
#define MGPU_LIB_RUNTIME_CHECK_SWEEP_H

#include "Check/Access.h"
#include "Memory/Footprint.h"

namespace mgpu::rt {

/// The bytes of one step, with a bit for each.
struct StepBytes {
  static constexpr int64_t lineBytes = 64;
  struct Line {
    int64_t number;
    uint64_t bits;
  };

  explicit StepBytes(const Bundle::Step &step);

  /// One number may come several times.
  std::span<const Line> getLines() const { return {lines.data(), count}; }

  std::array<Line, threadsPerWarp> lines;
  size_t count = 0;
  /// Whether two lanes have the same bits in one entry.
  bool repeats = false;
};

class Sweep {
public:
  /// The length of the rows of its rectangles.
  static constexpr int64_t pitch = swizzlePeriod;

  enum Fit : uint8_t { NeedsNewSweep, NeedsClearing, Fits };
  /// Returns whether a step can join those that it has. `whole` is the record
  /// that the step would have alone.
  Fit findFit(const Access &whole, const Bundle::Step &step,
              const StepBytes &bytes);

  /// Returns one of `bytes` that has not been cleared for this `effect`.
  std::optional<int64_t> findUncleared(const StepBytes &bytes, Effect effect);
  /// These clear the part of `area` that is near `address`, or is in `bytes`.
  void clearNear(int64_t address, const Rectangle &area, Effect effect);
  void clearOnly(const StepBytes &bytes, const Rectangle &area, Effect effect);

  /// Takes a step that fits. Refuses stores that share a byte.
  bool add(const Access &whole, const Bundle::Step &step,
           const StepBytes &bytes);

  /// Returns its bundle of reads or of writes, which may be no access.
  const Access &getRecord(Effect effect) const {
    return sides[effect == Effect::Write].record;
  }
  Footprint getFootprint(Effect effect);

  bool isOpen() const { return !windows.empty(); }
  void reset();

  /// The serials of earlier bundles of reads, which its own vouch for.
  std::vector<uint64_t> vouched;

private:
  static constexpr int64_t linesPerRow = pitch / StepBytes::lineBytes;
  static constexpr int64_t rowsPerWindow = 4;
  static constexpr int64_t linesPerWindow = rowsPerWindow * linesPerRow;
  static constexpr size_t mostSteps = 128;

  /// Each pair has reads and then writes.
  struct Marks {
    std::array<uint64_t, 2> cleared, taken;
  };
  struct Window {
    int64_t number;
    std::array<Marks, linesPerWindow> lines = {};
  };
  struct Side {
    Access record;
    boost::intrusive_ptr<Bundle> bundle;
  };

  Marks &getMarks(uint64_t line) {
    size_t number = line / linesPerWindow;
    Window &window = number < positions.size() && positions[number] != 0
                         ? windows[positions[number] - 1]
                         : addWindow(number);
    return window.lines[line % linesPerWindow];
  }
  Window &addWindow(size_t number);

  std::vector<Window, Recycler<Window>> windows;
  /// By number: one more than a window's position, or zero.
  std::vector<uint32_t> positions;
  std::array<Side, 2> sides;
  /// Those of its last step.
  Stamp stamp;
  LaneMask lanes = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_SWEEP_H
