//===- ViewTable.h - Views as 64-bit values ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H
#define MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H

#include "Memory/View.h"
#include "mgpu/Runtime/ABI.h"

#include <unordered_map>

namespace mgpu::rt {

/// A ref packs a view's offset with the number of the rest of it. Views that
/// differ only in offset share one entry, so a loop over slices adds none.
class ViewTable {
public:
  /// Forgets every view, but reads the refs that `host` has made so far.
  void reset(const ViewTable *host);

  MgpuiRef toRef(View view);
  View toView(MgpuiRef ref) const;
  int getPeer(MgpuiRef ref) const { return getEntry(ref).peer; }
  Buffer &getBuffer(MgpuiRef ref) const { return *getEntry(ref).buffer; }

private:
  struct Hash {
    size_t operator()(const View &view) const;
  };
  const View &getEntry(MgpuiRef ref) const;

  const ViewTable *inherited = nullptr;
  uint64_t firstNumber = 0;
  std::unordered_map<View, uint64_t, Hash> numbers;
  std::vector<const View *> entries;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_VIEWTABLE_H
