//===- RegionMap.h - A value for each byte, kept by region ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_REGIONMAP_H
#define MGPU_LIB_RUNTIME_MEMORY_REGIONMAP_H

#include "Support/Recycler.h"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

namespace mgpu::rt {

/// `count` runs of `bytes` bytes, whose starts are `stride` apart.
struct Span {
  int64_t address;
  int64_t bytes;
  int64_t count = 1;
  int64_t stride = 0;

  bool operator==(const Span &) const = default;
};

/// The bytes of one access.
using Footprint = std::vector<Span>;

/// Rows and columns of bytes, each up to and without its end.
struct Rectangle {
  int64_t top, bottom, left, right;
};

/// Maps every natural number to a value, by intervals.
template <typename Value>
class IntervalMap {
public:
  static constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();

  /// Calls `change(begin, end, value)` on the pieces of [begin, end). If they
  /// are more than `leftApart`, equal neighbours are then merged.
  template <typename Change>
  void update(int64_t begin, int64_t end, const Change &change,
              int64_t leftApart = 0) {
    if (begin >= end)
      return;
    auto next = pieces.upper_bound(begin);
    auto piece = std::prev(next);
    if (piece->first != begin)
      piece = pieces.emplace_hint(next, begin, piece->second);
    const auto first = piece;
    for (;; piece = next++) {
      if (next == pieces.end() || next->first > end)
        next = pieces.emplace_hint(next, end, piece->second);
      change(piece->first, next->first, piece->second);
      --leftApart;
      if (next->first == end)
        break;
    }
    if constexpr (std::equality_comparable<Value>)
      if (leftApart < 0)
        coalesce(first == pieces.begin() ? first : std::prev(first), end);
  }

  template <typename Visit>
  void visit(int64_t begin, int64_t end, const Visit &look) const {
    for (auto piece = std::prev(pieces.upper_bound(begin));
         piece != pieces.end() && piece->first < end; ++piece) {
      auto next = std::next(piece);
      look(std::max(piece->first, begin),
           next == pieces.end() ? end : std::min(next->first, end),
           piece->second);
    }
  }

  /// Returns the begin, the end and the value of the piece that has `number`.
  std::tuple<int64_t, int64_t, const Value &> find(int64_t number) const {
    auto next = pieces.upper_bound(number), piece = std::prev(next);
    return {piece->first, next == pieces.end() ? unbounded : next->first,
            piece->second};
  }

  size_t size() const { return pieces.size(); }

private:
  using Pieces = std::map<int64_t, Value, std::less<>,
                          Recycler<std::pair<const int64_t, Value>>>;

  void coalesce(typename Pieces::iterator kept, int64_t through) {
    for (auto next = std::next(kept);
         next != pieces.end() && next->first <= through;)
      if (next->second == kept->second)
        next = pieces.erase(next);
      else
        kept = next++;
  }

  /// Each piece reaches to the start of the next.
  Pieces pieces = {{0, Value()}};
};

/// Maps every byte of a memory to a cell. The memory is folded into rows as
/// long as the stride of the first span it sees, so that a tile of a matrix is
/// one rectangle. Spans of any other stride are as exact, but go run by run.
template <typename Cell>
class RegionMap {
public:
  RegionMap() = default;
  /// For a memory whose rows are known beforehand.
  explicit RegionMap(int64_t pitch) : pitch(pitch), folded(true) {}

  /// Calls `change(part, cell)` on the parts of `span` that have one cell each.
  /// `leftApart` is as for an `IntervalMap`.
  template <typename Change>
  void update(const Span &span, const Change &change, int64_t leftApart = 0) {
    if (!folded && span.count > 1)
      pitch = span.stride;
    folded = true;
    if (pitch == wholeMemory) {
      for (int64_t run = 0, left = span.address; run < span.count;
           ++run, left += span.stride)
        onlyRow.update(
            left, left + span.bytes,
            [&](int64_t begin, int64_t end, Cell &cell) {
              change(Span{begin, end - begin}, cell);
            },
            leftApart);
      return;
    }
    forEachRectangle(span, [&](const Rectangle &area) {
      rows.update(area.top, area.bottom,
                  [&](int64_t top, int64_t bottom, Row &row) {
                    row.update(
                        area.left, area.right,
                        [&](int64_t left, int64_t right, Cell &cell) {
                          change(toSpan({top, bottom, left, right}), cell);
                        },
                        leftApart);
                  });
    });
  }

  /// Like `update`, but changes nothing, so threads may share the map.
  template <typename Visit>
  void visit(const Span &span, const Visit &look) const {
    forEachRectangle(span, [&](const Rectangle &area) { visitIn(area, look); });
  }

  /// For a memory with rows: returns the cell of a byte, and its whole area.
  std::pair<const Cell &, Rectangle> find(int64_t address) const {
    auto [top, bottom, row] = rows.find(address / pitch);
    auto [left, right, cell] = row.find(address % pitch);
    return {cell, {top, bottom, left, std::min(right, pitch)}};
  }

  /// Visits at least every cell that was ever updated.
  template <typename Visit>
  void visitAll(const Visit &look) const {
    visitIn({0, wholeMemory / pitch, 0, pitch}, look);
  }

  /// Returns how many cells are stored.
  size_t size() const {
    size_t cells = onlyRow.size();
    rows.visit(0, Row::unbounded,
               [&](int64_t, int64_t, const Row &row) { cells += row.size(); });
    return cells;
  }

private:
  using Row = IntervalMap<Cell>;
  static constexpr int64_t wholeMemory = int64_t{1} << 60;

  Span toSpan(const Rectangle &area) const {
    int64_t address = (area.top * pitch) + area.left;
    int64_t height = area.bottom - area.top;
    int64_t width = area.right - area.left;
    if (height == 1 || width == pitch)
      return {address, width * height};
    return {address, width, height, pitch};
  }

  template <typename Visit>
  void visitIn(const Rectangle &area, const Visit &look) const {
    auto visitRow = [&](int64_t top, int64_t bottom, const Row &row) {
      row.visit(area.left, area.right,
                [&](int64_t left, int64_t right, const Cell &cell) {
                  look(toSpan({top, bottom, left, right}), cell);
                });
    };
    if (pitch == wholeMemory)
      visitRow(0, 1, onlyRow);
    else
      rows.visit(area.top, area.bottom, visitRow);
  }

  template <typename Use>
  void forEachRectangle(const Span &span, const Use &use) const {
    int64_t height = span.stride == pitch ? span.count : 1;
    for (int64_t run = 0; run < span.count; run += height) {
      int64_t address = span.address + (run * span.stride);
      for (int64_t left = span.bytes; left > 0;) {
        int64_t top = address / pitch;
        int64_t column = address % pitch;
        int64_t width = std::min(left, pitch - column);
        int64_t wholeRows = width == pitch && height == 1 ? left / pitch : 1;
        use(Rectangle{top, top + (height * wholeRows), column, column + width});
        address += width * wholeRows;
        left -= width * wholeRows;
      }
    }
  }

  int64_t pitch = wholeMemory;
  bool folded = false;
  IntervalMap<Row> rows;
  /// Takes their place while the pitch is the whole memory.
  Row onlyRow;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_REGIONMAP_H
