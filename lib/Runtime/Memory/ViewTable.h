//===- ViewTable.h - Views as 64-bit values ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H
#define MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H

#include "Memory/View.h"
#include "mgpu/Runtime/ABI.h"

#include <bit>
#include <unordered_map>

namespace mgpu::rt {

/// A ref packs a view's offset with the number of the rest of it. Views that
/// differ only in offset share one entry, so a loop over slices adds none.
class ViewTable {
public:
  /// Ends the life of every ref, but reads those that `host` has made so far.
  void reset(const ViewTable *host);

  MgpuiRef toRef(View view);
  View toView(MgpuiRef ref) const {
    View view = getEntry(ref);
    view.offset = ref & maxElements;
    return view;
  }
  int getRank(MgpuiRef ref) const { return getEntry(ref).rank; }
  int getPeer(MgpuiRef ref) const { return getEntry(ref).peer; }
  Buffer &getBuffer(MgpuiRef ref) const { return *getEntry(ref).buffer; }

  /// Returns the ref that `make` gives for the op at `site`, which must depend
  /// only on `source` and the `numbers`. The slots of a ring come round again,
  /// so recent answers are kept.
  template <typename Make>
  MgpuiRef recall(Site site, MgpuiRef source, std::span<const int64_t> numbers,
                  const Make &make) {
    if (numbers.size() > Answer::mostNumbers)
      return make();
    uint64_t hash = (source * 31) + site;
    for (int64_t number : numbers)
      hash = std::rotl(hash, 7) + number;
    Answer &known = answers[hash * 0x9E3779B97F4A7C15 >> (64 - answerBits)];
    bool isSame = known.site == site && known.source == source;
    for (size_t i = 0; i < numbers.size(); ++i)
      isSame &= known.numbers[i] == numbers[i];
    if (!isSame) {
      known = {site, source, make()};
      std::ranges::copy(numbers, known.numbers.begin());
    }
    return known.result;
  }

private:
  static constexpr int offsetBits = std::bit_width<uint64_t>(maxElements);

  struct Hash {
    size_t operator()(const View &view) const { return view.hash(); }
  };
  struct Answer {
    static constexpr size_t mostNumbers = 12;

    Site site = noSite;
    MgpuiRef source = 0, result = 0;
    std::array<int64_t, mostNumbers> numbers = {};
  };
  static constexpr int answerBits = 9;

  const View &getEntry(MgpuiRef ref) const {
    uint64_t number = static_cast<uint64_t>(ref) >> offsetBits;
    return number < firstNumber ? *inherited->entries[number]
                                : *entries[number - firstNumber];
  }

  const ViewTable *inherited = nullptr;
  uint64_t firstNumber = 0;
  std::unordered_map<View, uint64_t, Hash> numbers;
  std::vector<const View *> entries;
  std::vector<Answer> answers = std::vector<Answer>(1 << answerBits);
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H
