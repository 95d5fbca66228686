//===- TmemAccesses.h - Views, loads and stores of tensor memory -*- C++
//-*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H
#define MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H

#include "Machine/Movement.h"

namespace mgpu::rt {

/// Returns a view of tensor memory, and its copies in the other quarters of the
/// lanes if it is replicated.
std::vector<View> getReplicas(const View &view);

/// Returns the lane of a view's first element.
inline int64_t getFirstLane(const View &view) {
  return view.addressOf(view.firstOffset()) / tmemLaneBytes;
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_TMEMACCESSES_H
