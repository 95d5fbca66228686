//===- CopyLimits.h - What hardware allows a copy ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_COPYLIMITS_H
#define MGPU_LIB_RUNTIME_MACHINE_COPYLIMITS_H

#include "Machine/Context.h"

namespace mgpu::rt {

/// Reports the first limit that a tensor copy breaks (TMA1, TMA2, TMA4, SW4).
/// `shared` is the box in shared memory, of at most the rank of `global`.
void checkTensorCopy(Context &context, const View &global,
                     const int64_t *starts, const View &shared);

/// Reports a bulk copy whose sides are not aligned runs of bytes (TMA5).
/// Returns whether the shared side is one run at all.
bool checkBulkCopy(Context &context, const View &globalBox, const View &shared);

/// Reports a cp.async whose sides do not fall into aligned chunks (MEM3).
void checkChunks(Context &context, View globalBox, View shared,
                 int64_t chunkBytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_COPYLIMITS_H
