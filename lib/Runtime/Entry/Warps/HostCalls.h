//===- HostCalls.h - What a warp does in the host's terms -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_WARPS_HOSTCALLS_H
#define MGPU_LIB_RUNTIME_ENTRY_WARPS_HOSTCALLS_H

#include "Model/Operands.h"
#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/WarpCode.h"

namespace mgpu::rt {

struct HostCall {
  enum Caller : uint8_t { Warp, Anyone, Cohort, Lane };

  static const HostCall &get(WarpCall call);

  /// Passes `context` in place of the argument that is one.
  uint64_t (*run)(MgpuiContext *context, Inputs arguments);
  Caller caller;
};

/// Each takes the fields of its op.
void loadFromHost(const uint32_t *fields, const Registers &registers,
                  LaneMask lanes);
void storeToHost(const uint32_t *fields, const Registers &registers,
                 LaneMask lanes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_WARPS_HOSTCALLS_H
