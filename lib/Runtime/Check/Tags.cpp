//===- Tags.cpp - Who has last touched a granule --------------------------===//
//
// Highway compiles this file once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Check/Tags.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Check/Tags.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

/// Returns false, with nothing changed, if any granule needs care.
template <bool Writes>
static HWY_INLINE bool enterAll(const TagVisit visit, Tags at, int count,
                                int skipped, int shift) {
  Tag *HWY_RESTRICT writers = at.writers, *HWY_RESTRICT readers = at.readers;
  Tag needsCare = 0, isFresh = 0;
  for (int i = 0; i < count; ++i) {
    Tag own = visit.first + ((skipped + i) >> shift);
    needsCare |=
        static_cast<Tag>(!visit.precedes(writers[i], own)) |
        static_cast<Tag>(Writes ? !visit.precedes(readers[i], own)
                                : visit.isOfOtherKind(readers[i], own));
    isFresh |= static_cast<Tag>(writers[i] == 0);
  }
  if (needsCare || (isFresh && !Writes && !visit.ignoresFresh))
    return false;
  for (int i = 0; i < count; ++i) {
    Tag own = visit.first + ((skipped + i) >> shift);
    if constexpr (Writes)
      writers[i] = own;
    else
      readers[i] = visit.addReader(readers[i], own);
  }
  return true;
}

static void enterRowOf(TagVisit &visit, Tags at, int count, int skipped,
                       int shift) {
  auto enter = [&](int length) HWY_ATTR {
    return visit.writes ? enterAll<true>(visit, at, length, skipped, shift)
                        : enterAll<false>(visit, at, length, skipped, shift);
  };
  // A loop of a known length needs no remainder.
  if (count == threadsPerWarp ? enter(threadsPerWarp) : enter(count))
    return;
  for (int i = 0; i < count; ++i)
    visit.enterWithCare(at + i, (skipped + i) >> shift);
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(enterRowOf);

void TagVisit::enterRow(Tags at, int count, int skipped, int shift) {
  HWY_DYNAMIC_DISPATCH(enterRowOf)(*this, at, count, skipped, shift);
}

} // namespace mgpu::rt
#endif
