//===- Outputs.cpp - What a program is to have written --------------------===//

#include "System/Outputs.h"

#include "Memory/Footprint.h"
#include "Support/Text.h"

#include <set>

using namespace mgpu::rt;

namespace {
/// Half-open ranges of indices, one for each dimension.
using Ranges = std::vector<std::pair<int64_t, int64_t>>;

/// Gathers runs of elements, in any order, into few boxes.
class Boxes {
public:
  explicit Boxes(const Shape &shape) : shape(shape) {}

  void addRun(int64_t first, int64_t count);
  std::string describe() const;

private:
  static constexpr size_t maxBoxes = 4;

  void addBox(Ranges box);

  const Shape &shape;
  std::vector<Ranges> boxes;
  bool hasMore = false;
};
} // namespace

/// Extends `box` by `other`, if the two make up a box.
static bool extendBox(Ranges &box, const Ranges &other) {
  auto [own, theirs] = std::ranges::mismatch(box, other);
  if (own == box.end() ||
      (own->second != theirs->first && theirs->second != own->first) ||
      !std::equal(own + 1, box.end(), theirs + 1))
    return false;
  *own = {std::min(own->first, theirs->first),
          std::max(own->second, theirs->second)};
  return true;
}

void Boxes::addBox(Ranges box) {
  while (true) {
    auto part = std::ranges::find_if(
        boxes, [&](const Ranges &known) { return extendBox(box, known); });
    if (part == boxes.end())
      break;
    boxes.erase(part);
  }
  // The spare ones may yet merge.
  if (boxes.size() < 4 * maxBoxes)
    boxes.push_back(std::move(box));
  else
    hasMore = true;
}

void Boxes::addRun(int64_t first, int64_t count) {
  while (count > 0 && !hasMore) {
    // It takes whole inner dimensions for as long as it can.
    Ranges box(shape.size());
    int64_t taken = 1, rest = first;
    bool isWhole = true;
    for (size_t dim = shape.size(); dim-- > 0; rest /= shape[dim]) {
      int64_t index = rest % shape[dim];
      int64_t size = isWhole ? std::min(shape[dim] - index, count / taken) : 1;
      box[dim] = {index, index + size};
      taken *= size;
      isWhole &= size == shape[dim];
    }
    addBox(std::move(box));
    first += taken;
    count -= taken;
  }
}

std::string Boxes::describe() const {
  std::vector<Ranges> sorted = boxes;
  std::ranges::sort(sorted);
  std::string text;
  for (const Ranges &box :
       std::span(sorted).first(std::min(sorted.size(), maxBoxes))) {
    text += text.empty() ? "[" : ", [";
    for (const auto &range : box)
      text += concat(
          &range == box.data() ? "" : ", ", range.first,
          range.second == range.first + 1 ? "" : concat(":", range.second));
    text += "]";
  }
  return hasMore || sorted.size() > maxBoxes ? text + " and more" : text;
}

static void describeUnwritten(Finding &finding, const View &view,
                              const Footprint &unwritten) {
  const Buffer &buffer = *view.buffer;
  int64_t all = countElements(buffer.shape).value_or(0);
  Boxes boxes(buffer.shape);
  int64_t count = 0;
  for (const Span &span : unwritten) {
    for (int64_t run = 0; run < span.count; ++run) {
      int64_t address = span.address + (run * span.stride);
      int64_t first = address * 8 / buffer.bits();
      int64_t end = std::min((address + span.bytes) * 8 / buffer.bits(), all);
      boxes.addRun(first, end - first);
      count += end - first;
    }
  }
  finding.message =
      count == all ? concat("nothing writes the output '", buffer.name, "'")
                   : concat("nothing writes ", count, " of the ", all,
                            " elements of the output '", buffer.name,
                            "': ", boxes.describe());
  finding.fix = "on a device they hold whatever was there before: check that "
                "the grid, the loop bounds and the masks cover them";
}

void Outputs::check(FindingLog &log) const {
  std::set<int64_t> reported;
  for (const View &view : views) {
    const Allocation &buffer = Allocation::of(*view.buffer);
    if (buffer.written.isWhole() || view.sizeInside() == 0)
      continue;
    Footprint unwritten = buffer.written.findUnwritten(getFootprint(view));
    if (unwritten.empty() || !reported.insert(buffer.number).second)
      continue;
    auto found = writers.find(buffer.number);
    Writer writer = found == writers.end() ? Writer() : found->second;
    if (buffer.isAddressed && writerOfAddressed.order > writer.order)
      writer = writerOfAddressed;
    log.report(
        {Check::UnwrittenOutput, writer.site, noSite, buffer.number},
        [&](Finding &finding) { describeUnwritten(finding, view, unwritten); });
  }
}
