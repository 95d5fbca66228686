//===- Sweep.cpp - Gathers a warp's accesses into bundles -----------------===//

#include "Check/Sweep.h"

using namespace mgpu::rt;

static constexpr int64_t lineBytes = StepBytes::lineBytes;

/// Returns the bits [begin, end) that fall in one word.
static uint64_t getBits(int64_t begin, int64_t end) {
  auto below = [](int64_t bit) {
    return bit >= lineBytes ? ~uint64_t{0}
                            : (uint64_t{1} << std::max<int64_t>(bit, 0)) - 1;
  };
  return below(end) & ~below(begin);
}

static uint64_t getBitsIn(const Rectangle &area, int64_t line) {
  int64_t row = line * lineBytes / Sweep::pitch;
  int64_t column = line * lineBytes % Sweep::pitch;
  return row < area.top || row >= area.bottom
             ? 0
             : getBits(area.left - column, area.right - column);
}

StepBytes::StepBytes(const Bundle::Step &step) {
  const uint64_t item = getBits(0, step.bytes);
  uint32_t number = step.addresses[getFirstLane(step.lanes)] / lineBytes;
  uint64_t open = 0, twice = 0;
  size_t last = 0;
  // It has no branch, since no pattern of lanes is the usual one.
  forEachLane(step.lanes, [&](int lane) {
    auto address = static_cast<uint32_t>(step.addresses[lane]);
    uint64_t isNew =
        std::exchange(number, address / lineBytes) != address / lineBytes;
    uint64_t bits = item << address % lineBytes;
    last += isNew;
    open &= isNew - 1;
    twice |= open & bits;
    lines[last] = {number, open |= bits};
  });
  count = last + 1;
  repeats = twice != 0;
}

Sweep::Window &Sweep::addWindow(size_t number) {
  positions.resize(std::max(positions.size(), number + 1));
  positions[number] = static_cast<uint32_t>(windows.size() + 1);
  return windows.emplace_back(static_cast<int64_t>(number));
}

Sweep::Fit Sweep::findFit(const Access &whole, const Bundle::Step &step,
                          const StepBytes &bytes) {
  if (!isOpen())
    return NeedsClearing;
  bool writes = whole.effect == Effect::Write;
  // Each op of a warp has a time of its own.
  Stamp next = stamp;
  next.time += !whole.event.agent.isLane();
  const Side &side = sides[writes];
  if (whole.event.stamp != next || step.lanes != lanes ||
      (side.record && (side.record.buffer != whole.buffer ||
                       side.bundle->steps.size() == mostSteps)))
    return NeedsNewSweep;
  uint64_t shared = 0, uncleared = 0;
  for (auto [line, bits] : bytes.getLines()) {
    const Marks &marks = getMarks(line);
    shared |= bits & (marks.taken[0] | marks.taken[1]);
    uncleared |= bits & ~marks.cleared[writes];
  }
  if (shared != 0)
    return NeedsNewSweep;
  return uncleared != 0 ? NeedsClearing : Fits;
}

std::optional<int64_t> Sweep::findUncleared(const StepBytes &bytes,
                                            Effect effect) {
  for (auto [line, bits] : bytes.getLines())
    if (uint64_t left = bits & ~getMarks(line).cleared[effect == Effect::Write])
      return (line * lineBytes) + std::countr_zero(left);
  return std::nullopt;
}

void Sweep::clearNear(int64_t address, const Rectangle &area, Effect effect) {
  int64_t top = address / pitch / rowsPerWindow * rowsPerWindow;
  Marks *window = &getMarks(top * linesPerRow);
  for (int64_t column = area.left / lineBytes; column * lineBytes < area.right;
       ++column) {
    uint64_t bits = getBits(area.left - (column * lineBytes),
                            area.right - (column * lineBytes));
    for (int64_t row = std::max(top, area.top);
         row < std::min(top + rowsPerWindow, area.bottom); ++row)
      window[((row - top) * linesPerRow) + column]
          .cleared[effect == Effect::Write] |= bits;
  }
}

void Sweep::clearOnly(const StepBytes &bytes, const Rectangle &area,
                      Effect effect) {
  for (auto [line, bits] : bytes.getLines())
    getMarks(line).cleared[effect == Effect::Write] |=
        bits & getBitsIn(area, line);
}

bool Sweep::add(const Access &whole, const Bundle::Step &step,
                const StepBytes &bytes) {
  bool writes = whole.effect == Effect::Write;
  bool repeats = bytes.repeats;
  for (auto [line, bits] : bytes.getLines()) {
    uint64_t &taken = getMarks(line).taken[writes];
    repeats |= (taken & bits) != 0;
    taken |= bits;
  }
  if (repeats && writes) {
    for (auto [line, bits] : bytes.getLines())
      getMarks(line).taken[writes] &= ~bits;
    return false;
  }
  Side &side = sides[writes];
  if (!side.record) {
    side = {whole, new Bundle};
    side.record.bundle = side.bundle;
  }
  constexpr size_t growth = 6;
  if (auto &steps = side.bundle->steps; steps.size() == steps.capacity())
    steps.reserve(growth * steps.size());
  side.bundle->steps.push_back(step);
  side.record.event.stamp = stamp = whole.event.stamp;
  lanes = step.lanes;
  return true;
}

/// Adds a rectangle for each run of bits in `row`.
static void addRuns(std::span<const uint64_t> row, int64_t top, int64_t height,
                    Footprint &bytes) {
  int64_t start = 0;
  uint64_t isInRun = 0;
  for (int64_t word = 0; word <= std::ssize(row); ++word) {
    uint64_t bits = word < std::ssize(row) ? row[word] : 0;
    uint64_t edges = bits ^ (bits << 1 | isInRun);
    for (; edges != 0; edges &= edges - 1) {
      int64_t column = (word * lineBytes) + std::countr_zero(edges);
      if (isInRun)
        bytes.push_back({(top * Sweep::pitch) + start, column - start, height,
                         Sweep::pitch});
      start = column;
      isInRun ^= 1;
    }
  }
}

Footprint Sweep::getFootprint(Effect effect) {
  Footprint bytes;
  std::array<uint64_t, linesPerRow> open = {}, row;
  int64_t top = 0, height = 0;
  for (uint32_t position : positions) {
    for (int64_t i = 0; position != 0 && i < rowsPerWindow; ++i) {
      const Window &window = windows[position - 1];
      for (int64_t j = 0; j < linesPerRow; ++j)
        row[j] =
            window.lines[(i * linesPerRow) + j].taken[effect == Effect::Write];
      int64_t number = (window.number * rowsPerWindow) + i;
      if (number == top + height && row == open) {
        ++height;
        continue;
      }
      addRuns(open, top, height, bytes);
      open = row;
      top = number;
      height = 1;
    }
  }
  addRuns(open, top, height, bytes);
  return bytes;
}

void Sweep::reset() {
  for (const Window &window : windows)
    positions[window.number] = 0;
  windows.clear();
  vouched.clear();
  sides = {};
}
