//===- AtomicRanges.h - Where reductions of tiles meet others ---*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ATOMICRANGES_H
#define MGPU_LIB_RUNTIME_CHECK_ATOMICRANGES_H

#include "Check/Access.h"
#include "Support/OpenChoices.h"

#include <map>

namespace mgpu::rt {

/// Reductions of whole tiles are too many to follow element by element. They
/// leave no choice if all atomics on their bytes are the same reduction, and
/// this tells that from the range that each op covers.
class AtomicRanges {
public:
  /// `reduction` is none for an op that loads or stores. With `hasFlag`, a
  /// `Contention` follows the op.
  void add(const Access &access, const Footprint &bytes,
           MgpuiReduction reduction, ElementType type, bool hasFlag);
  void absorb(const AtomicRanges &other);

  void findChoices(OpenChoices &choices) const;

private:
  struct Range {
    int64_t begin, end;
    MgpuiReduction reduction;
    int family;
    bool hasFlag;
    int64_t uses;
    std::string buffer;

    void widen(int64_t otherBegin, int64_t otherEnd, int64_t otherUses);
  };

  /// By buffer number, op and family.
  std::map<std::tuple<int64_t, Site, int>, Range> ranges;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ATOMICRANGES_H
