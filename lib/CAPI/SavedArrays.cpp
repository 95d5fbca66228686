//===- SavedArrays.cpp - Protects the caller's arrays ---------------------===//

#include "SavedArrays.h"

#include <cstring>

using namespace llvm;
using namespace mgpu;

namespace {
/// Memory that is covered by arrays which overlap.
struct Stretch {
  std::byte *start, *end;
  SmallVector<rt::Array *> arrays;
};
} // namespace

static std::vector<Stretch> findStretches(ArrayRef<rt::Array *> arrays) {
  SmallVector<rt::Array *> sorted(arrays);
  erase_if(sorted, [](rt::Array *array) { return !array->data; });
  sort(sorted, [](rt::Array *a, rt::Array *b) { return a->data < b->data; });
  std::vector<Stretch> stretches;
  for (rt::Array *array : sorted) {
    std::byte *start = array->data.get();
    if (stretches.empty() || stretches.back().end <= start)
      stretches.push_back({start, start, {}});
    Stretch &last = stretches.back();
    last.end = std::max(last.end, start + array->byteSize());
    last.arrays.push_back(array);
  }
  return stretches;
}

bool mgpu::shareMemory(ArrayRef<rt::Array *> arrays) {
  return any_of(findStretches(arrays), [](const Stretch &stretch) {
    return stretch.arrays.size() > 1;
  });
}

Error mgpu::moveToCopies(ArrayRef<rt::Array *> arrays) {
  for (const Stretch &stretch : findStretches(arrays)) {
    int64_t size = stretch.end - stretch.start;
    rt::Bytes copy = rt::allocateBytes(std::max<int64_t>(size, 1));
    if (!copy)
      return createStringError(
          "there is not enough memory for a copy of the arguments");
    std::memcpy(copy.get(), stretch.start, size);
    for (rt::Array *array : stretch.arrays)
      array->data = {copy, copy.get() + (array->data.get() - stretch.start)};
  }
  return Error::success();
}
