//===- TmemAccesses.h - Views, loads and stores of tensor memory -*- C++
//-*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H
#define MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H

#include "Machine/Movement.h"

namespace mgpu::rt {

/// The first row of the second half of a matrix of split scales.
inline constexpr int64_t splitScalesHalf = 128;

/// Returns a view of tensor memory as it is or, if it is replicated, as each
/// quarter of the lanes holds it. Of split scales a quarter holds only one
/// half, and the other overhangs.
std::vector<View> getReplicas(const View &view);

/// Returns the lane of a view's first element.
inline int64_t getFirstLane(const View &view) {
  return view.addressOf(view.firstOffset()) / tmemLaneBytes;
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H
