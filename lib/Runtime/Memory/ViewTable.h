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

  /// Returns the ref that `make` gives for a slice of `source` at `site`. The
  /// slots of a ring come round again, so recent answers are kept.
  template <typename Make>
  MgpuiRef slice(Site site, MgpuiRef source, const Box &box, const Make &make) {
    int rank = getRank(source);
    if (rank > Slice::highestRank)
      return make();
    size_t hash = (source * 31) + site;
    for (int d = 0; d < rank; ++d)
      hash = (hash + box.starts[d]) * 0x9E3779B97F4A7C15;
    Slice &known = slices[hash >> 56];
    bool isSame = known.site == site && known.source == source;
    for (int d = 0; d < rank && isSame; ++d)
      isSame =
          known.box[d] == std::array{box.starts[d], box.sizes[d], box.steps[d]};
    if (isSame)
      return known.result;
    known.result = make();
    known.site = site;
    known.source = source;
    for (int d = 0; d < rank; ++d)
      known.box[d] = {box.starts[d], box.sizes[d], box.steps[d]};
    return known.result;
  }

private:
  static constexpr int offsetBits = std::bit_width<uint64_t>(maxElements);

  struct Hash {
    size_t operator()(const View &view) const { return view.hash(); }
  };
  struct Slice {
    static constexpr int highestRank = 4;

    Site site = noSite;
    MgpuiRef source, result;
    std::array<std::array<int64_t, 3>, highestRank> box;
  };

  const View &getEntry(MgpuiRef ref) const {
    uint64_t number = static_cast<uint64_t>(ref) >> offsetBits;
    return number < firstNumber ? *inherited->entries[number]
                                : *entries[number - firstNumber];
  }

  const ViewTable *inherited = nullptr;
  uint64_t firstNumber = 0;
  std::unordered_map<View, uint64_t, Hash> numbers;
  std::vector<const View *> entries;
  std::vector<Slice> slices = std::vector<Slice>(256);
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H
