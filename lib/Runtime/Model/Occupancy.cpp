//===- Occupancy.cpp - How much of a launch a device holds ----------------===//

#include "Model/Occupancy.h"

#include <algorithm>

using namespace mgpu::rt;

int64_t mgpu::rt::countBlocksPerSm(const Device &device, const Kernel &kernel,
                                   bool atBest) {
  constexpr int64_t fewestRegisters = 16;
  const Target &target = device.target;
  int64_t threads = kernel.getThreads();
  int64_t guess = atBest ? fewestRegisters : target.registersPerThread;
  int64_t registers =
      roundUpRegisters(kernel.registers > 0 ? kernel.registers : guess);
  int64_t perSm = std::min(
      {target.blocksPerSm, target.threadsPerSm / threads,
       target.registersPerBlock / (registers * threads),
       target.smemBytesPerSm / (kernel.smemBytes - kernel.reservedSmemBytes +
                                target.reservedSmemBytes)});
  // As in a ParallelRun, which cluster steals what does not depend on
  // occupancy.
  return (kernel.maySteal() && !atBest) || perSm < 1 ? 1 : perSm;
}

int64_t mgpu::rt::getCapacity(const Device &device, const Kernel &kernel,
                              bool atBest) {
  constexpr int64_t smsPerGroup = 16;
  int64_t size = kernel.getClusterSize();
  int64_t blocks = device.sms * countBlocksPerSm(device, kernel, atBest);
  // A cluster lies in one group of SMs, so each group may have some to spare.
  if (!atBest && !kernel.maySteal() && size > 2)
    blocks -= device.sms / smsPerGroup * (size - 2);
  return std::max<int64_t>(blocks / size, 1);
}
