//===- Kernel.h - What every block of a launch is given ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_KERNEL_H
#define MGPU_LIB_RUNTIME_MACHINE_KERNEL_H

#include "Support/AgentId.h"
#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

struct Kernel {
  Site site;
  MgpuiRegion body;
  void *captures;
  GridPoint grid;
  int64_t warpgroups;
  /// Per thread, or zero if the launch leaves it to the compiler.
  int64_t registers;
  int64_t smemBytes;

  int64_t getThreads() const { return warpgroups * threadsPerWarpgroup; }
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_KERNEL_H
