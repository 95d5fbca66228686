//===- Occupancy.h - How much of a launch a device holds --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_OCCUPANCY_H
#define MGPU_LIB_RUNTIME_MODEL_OCCUPANCY_H

#include "Model/Kernel.h"
#include "System/Device.h"

namespace mgpu::rt {

/// Hardware hands registers out in eights.
constexpr int64_t roundUpRegisters(int64_t registers) {
  return (registers + 7) / 8 * 8;
}

/// Returns how many blocks of `kernel` an SM is sure to hold or, `atBest`, can
/// hold.
int64_t countBlocksPerSm(const Device &device, const Kernel &kernel,
                         bool atBest);

/// Returns how many clusters of `kernel` one device is sure to hold or,
/// `atBest`, can hold (GL6).
int64_t getCapacity(const Device &device, const Kernel &kernel,
                    bool atBest = false);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_OCCUPANCY_H
