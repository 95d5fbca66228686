//===- Allocation.cpp - A buffer of global memory -------------------------===//

#include "Memory/Allocation.h"

#include <utility>

using namespace mgpu::rt;

void WrittenBytes::add(const Span &bytes) {
  if (!isWhole())
    flipped.update(bytes, [&](const Span &part, bool &isFlipped) {
      if (std::exchange(isFlipped, !startsWritten) == startsWritten)
        unwritten -= part.bytes * part.count;
    });
}

void WrittenBytes::remove(const Span &bytes) {
  flipped.update(bytes, [&](const Span &part, bool &isFlipped) {
    if (std::exchange(isFlipped, startsWritten) != startsWritten)
      unwritten += part.bytes * part.count;
  });
}

void WrittenBytes::clear(int64_t size) {
  unwritten = size;
  startsWritten = false;
  flipped = {};
}

Footprint WrittenBytes::findUnwritten(const Footprint &bytes) const {
  Footprint found;
  if (!isWhole())
    for (const Span &span : bytes)
      flipped.visit(span, [&](const Span &part, bool isFlipped) {
        if (isFlipped == startsWritten)
          found.push_back(part);
      });
  return found;
}
