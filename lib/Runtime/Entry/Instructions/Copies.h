//===- Copies.h - What the decoders of bulk copies share --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_COPIES_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_COPIES_H

#include "Entry/Instructions/Form.h"
#include "Units/Barriers/Signals.h"

namespace mgpu::rt {

/// The modifiers that say where a bulk or tensor copy goes.
struct Route {
  /// Takes both state spaces, the way of completion and the multicast.
  explicit Route(Form &form);

  bool isLoad() const { return source == StateSpace::Global; }
  bool isStore() const { return target == StateSpace::Global; }
  bool isMulticast() const { return flags & MgpuiSignalMulticast; }

  /// `mask` is read only for a multicast.
  Signal getSignal(Agent &agent, uint64_t barrier, Inputs mask) const;

  StateSpace target, source;
  /// MgpuiSignalFlag values.
  int64_t flags = 0;
};

void addTensorCopies(Decoders &instructions);

/// Must precede the views of a copy from global memory. Wide integers mostly
/// steer the kernel, so the copy does not skip them.
void keepIntegers(Agent &agent, const Buffer &source);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_COPIES_H
