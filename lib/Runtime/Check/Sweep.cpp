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
  Line open{step.addresses[getFirstLane(step.lanes)] / lineBytes, 0};
  uint64_t twice = 0;
  forEachLane(step.lanes, [&](int lane) {
    auto address = static_cast<uint32_t>(step.addresses[lane]);
    if (address / lineBytes != open.number)
      lines.push_back(std::exchange(open, {address / lineBytes, 0}));
    uint64_t bits = item << address % lineBytes;
    twice |= open.bits & bits;
    open.bits |= bits;
  });
  lines.push_back(open);
  repeats = twice != 0;
}

Sweep::Window &Sweep::addWindow(size_t number) {
  positions.resize(std::max(positions.size(), number + 1));
  positions[number] = static_cast<uint32_t>(windows.size() + 1);
  return windows.emplace_back(static_cast<int64_t>(number));
}

bool Sweep::continues(const Access &whole, const Bundle::Step &step,
                      const StepBytes &bytes) {
  if (!isOpen())
    return true;
  // Each op of a warp has a time of its own.
  Stamp next = stamp;
  next.time += !whole.event.agent.isLane();
  const Side &side = sides[whole.effect == Effect::Write];
  if (whole.event.stamp != next || step.lanes != lanes ||
      (side.record && (side.record.buffer != whole.buffer ||
                       side.bundle->steps.size() == mostSteps)))
    return false;
  uint64_t shared = 0;
  for (auto [line, bits] : bytes.lines)
    for (const Window::Bitmap &taken : getWindow(line).taken)
      shared |= taken[line % linesPerWindow] & bits;
  return shared == 0;
}

std::optional<int64_t> Sweep::findUncleared(const StepBytes &bytes,
                                            Effect effect) {
  for (auto [line, bits] : bytes.lines)
    if (uint64_t left = bits & ~getWindow(line).cleared[effect == Effect::Write]
                                                       [line % linesPerWindow])
      return (line * lineBytes) + std::countr_zero(left);
  return std::nullopt;
}

void Sweep::clearNear(int64_t address, const Rectangle &area, Effect effect) {
  Window &window = getWindow(address / lineBytes);
  int64_t top = window.number * rowsPerWindow;
  for (int64_t column = area.left / lineBytes; column * lineBytes < area.right;
       ++column) {
    uint64_t bits = getBits(area.left - (column * lineBytes),
                            area.right - (column * lineBytes));
    for (int64_t row = std::max(top, area.top);
         row < std::min(top + rowsPerWindow, area.bottom); ++row)
      window.cleared[effect == Effect::Write]
                    [((row - top) * linesPerRow) + column] |= bits;
  }
}

void Sweep::clearOnly(const StepBytes &bytes, const Rectangle &area,
                      Effect effect) {
  for (auto [line, bits] : bytes.lines)
    getWindow(line).cleared[effect == Effect::Write][line % linesPerWindow] |=
        bits & getBitsIn(area, line);
}

bool Sweep::add(const Access &whole, const Bundle::Step &step,
                const StepBytes &bytes) {
  bool writes = whole.effect == Effect::Write;
  auto getTaken = [&](int64_t line) -> uint64_t & {
    return getWindow(line).taken[writes][line % linesPerWindow];
  };
  bool repeats = bytes.repeats;
  for (auto [line, bits] : bytes.lines) {
    uint64_t &taken = getTaken(line);
    repeats |= (taken & bits) != 0;
    taken |= bits;
  }
  if (repeats && writes) {
    for (auto [line, bits] : bytes.lines)
      getTaken(line) &= ~bits;
    return false;
  }
  Side &side = sides[writes];
  if (!side.record) {
    side = {whole, new Bundle};
    side.record.bundle = side.bundle;
    constexpr size_t usualSteps = 8;
    side.bundle->steps.reserve(usualSteps);
  }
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
  std::span<const uint64_t> open;
  int64_t top = 0, height = 0;
  for (uint32_t position : positions) {
    for (int64_t i = 0; position != 0 && i < rowsPerWindow; ++i) {
      const Window &window = windows[position - 1];
      std::span row = std::span(window.taken[effect == Effect::Write])
                          .subspan(i * linesPerRow, linesPerRow);
      int64_t number = (window.number * rowsPerWindow) + i;
      if (number == top + height && std::ranges::equal(row, open)) {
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
