//===- OperandCache.h - MMA operands that are unpacked already --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_OPERANDCACHE_H
#define MGPU_LIB_RUNTIME_MEMORY_OPERANDCACHE_H

#include "Memory/View.h"
#include "Support/Pool.h"

namespace mgpu::rt {

/// The latest operands that MMAs took from one block's shared memory, as
/// floats. Warpgroups mostly multiply by the same tile, one after the other.
class OperandCache {
public:
  using Floats = std::shared_ptr<const Pool::Lease>;

  /// Returns null if the view is not here.
  Floats find(const View &view);
  void add(const View &view, const Footprint &bytes, Floats floats);

  /// Must come with every write to the block's shared memory.
  void noteWrite(const Footprint &bytes) {
    if (!empty())
      dropOverlapping(bytes);
  }
  /// Does so for one that lies between these.
  void dropOverlapping(int64_t begin, int64_t end);
  bool empty() const { return entries.empty(); }

private:
  struct Entry {
    View view;
    /// These bound its bytes.
    int64_t begin, end;
    Floats floats;
    int64_t lastUse;
  };

  void dropOverlapping(const Footprint &bytes);

  std::vector<Entry> entries;
  int64_t uses = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_OPERANDCACHE_H
