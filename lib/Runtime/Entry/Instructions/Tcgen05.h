//===- Tcgen05.h - What the tcgen05 decoders share --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05_H

#include "Entry/Instructions/Form.h"
#include "Entry/Instructions/MatrixDescriptor.h"

namespace mgpu::rt {

/// Takes the `.cta_group`, and returns whether it is a pair.
bool takePairing(Form &form);

/// The bit of a matrix descriptor that makes its leading offset an address.
constexpr uint64_t hasAbsoluteAddress = uint64_t{1} << 52;

/// Returns the matrix that a descriptor of Blackwell gives, as M x K or N x K.
/// Stops the run if its fields have no meaning (SW4).
View viewDescribed(Agent &agent, uint64_t bits, const MatrixFormat &format);

/// Does for two such descriptors what `MatrixDescriptor::isContinuedBy` does.
bool continuesMatrix(Agent &agent, uint64_t bits, MatrixFormat &format,
                     uint64_t next);

/// Like `inLane`, for an instruction with an effect: another agent may run
/// before it, and a loop that holds it is no spin.
template <typename Run>
Action issuedByLane(Run run) {
  return inLane(
      [run](Agent &lane, Operands operands) { run(lane.start(), operands); });
}

Action decodeTmemLoad(Form &form);
Action decodeTmemStore(Form &form);
Action decodeTcgen05Copy(Form &form);
Action decodeTcgen05Mma(Form &form);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_TCGEN05_H
