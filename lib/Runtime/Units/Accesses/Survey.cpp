//===- Survey.cpp - Where the addresses of a warp fall --------------------===//
//
// Highway compiles this file once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Units/Accesses/Survey.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Units/Accesses/Survey.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace mgpu::rt::HWY_NAMESPACE {

template <typename Address>
static HWY_INLINE uint64_t surveyAs(const Address *HWY_RESTRICT given,
                                    const Window window,
                                    LaneAccesses &accesses) {
  int64_t *HWY_RESTRICT addresses = accesses.addresses.data();
  const int shift = accesses.shift;
  const uint64_t lanes = accesses.lanes, first = given[0];
  uint64_t fitting = 0, gaps = 0, differences = 0, digest = 0;
  for (uint64_t lane = 0; lane < threadsPerWarp; ++lane) {
    uint64_t offset = (given[lane] & window.mask) - window.origin;
    uint64_t address = window.base + offset;
    uint64_t fits =
        static_cast<uint64_t>(offset <= uint64_t(window.room)) &
        static_cast<uint64_t>(address >> shift << shift == address) &
        lanes >> lane;
    addresses[lane] = static_cast<int64_t>(address);
    fitting |= fits << lane;
    gaps |= (given[lane] - first) ^ lane << shift;
    differences |= given[lane] ^ first;
    digest += (address & (0 - fits) & UINT32_MAX) *
              (0x9E3779B1 * ((2 * lane) + 1) & UINT32_MAX);
  }
  accesses.lanes = static_cast<LaneMask>(fitting);
  accesses.isDense = gaps == 0 && fitting == allLanes;
  accesses.isUniform = differences == 0;
  return digest;
}

static uint64_t surveyAll(const Inputs &inputs, const Window &window,
                          LaneAccesses &accesses) {
  Register name = inputs.getName(0);
  return name.isWide()
             ? surveyAs(inputs.registers->get<uint64_t>(name), window, accesses)
             : surveyAs(inputs.registers->get<uint32_t>(name), window,
                        accesses);
}

} // namespace mgpu::rt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mgpu::rt {

HWY_EXPORT(surveyAll);

uint64_t survey(Inputs inputs, const Window &window, LaneAccesses &accesses) {
  return HWY_DYNAMIC_DISPATCH(surveyAll)(inputs, window, accesses);
}

} // namespace mgpu::rt
#endif
