//===- TensorCores.h - How each kind of MMA sums ----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_TENSORCORES_H
#define MGPU_LIB_RUNTIME_NUMERICS_TENSORCORES_H

#include "Numerics/Mma.h"
#include "mgpu/Runtime/Arch.h"

namespace mgpu::rt {

enum class MmaFamily : uint8_t { Mma, Wmma, Wgmma, Tcgen05 };

/// Returns the best model of a product of floats, if there is any.
std::optional<MmaModel> findModel(Arch arch, MmaFamily family, const Mma &mma);

/// Returns what keeps the bits of a product from being known to be the
/// hardware's, or null if its model rests on recordings or on a published one.
const char *findUnknownBits(Arch arch, MmaFamily family, const Mma &mma);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_TENSORCORES_H
