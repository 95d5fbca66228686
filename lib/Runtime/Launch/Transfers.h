//===- Transfers.h - Copies, memsets and frees, as work ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_TRANSFERS_H
#define MGPU_LIB_RUNTIME_LAUNCH_TRANSFERS_H

#include "Launch/Host.h"

namespace mgpu::rt {

// Each goes on the host's current stream, and takes generic addresses.

/// Until `host.copiedRuns` is cleared, calls are equal runs of one copy.
void submitCopy(Host &host, uint64_t target, uint64_t source, uint64_t bytes);

/// Writes `count` repeats of `element`.
void submitMemset(Host &host, uint64_t target, uint64_t count,
                  std::vector<std::byte> element);

void submitFree(Host &host, uint64_t address);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_TRANSFERS_H
