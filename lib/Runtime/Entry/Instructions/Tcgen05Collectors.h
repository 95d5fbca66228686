//===- Tcgen05Collectors.h - Operands that MMAs reuse -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05COLLECTORS_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05COLLECTORS_H

#include "Entry/Instructions/Form.h"
#include "Units/TensorCores/Tcgen05Limits.h"

namespace mgpu::rt {

/// What an MMA does with a collector buffer. With `.ws` that is one of the four
/// for B, and otherwise the one for A.
struct Collector {
  enum Usage : uint8_t { Fill, Use, LastUse, Discard };

  Collector(Form &form, bool isStationary);

  bool reuses() const { return usage == Use || usage == LastUse; }

  /// Comes after `mma` has been issued. `operand` is the address or the
  /// descriptor of the matrix that the buffer is for.
  void apply(Agent &lane, uint64_t operand, const Tcgen05Mma &mma) const;

  Usage usage = Discard;
  /// Which of the buffers for B.
  int number = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05COLLECTORS_H
