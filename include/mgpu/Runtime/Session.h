//===- Session.h - Running a converted program ------------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_SESSION_H
#define MGPU_RUNTIME_SESSION_H

#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Finding.h"
#include "mgpu/Runtime/Options.h"

#include <functional>

namespace mgpu::rt {

/// Calls `program` as host code on the calling thread, with a fresh simulated
/// device. The context that it gets is for the functions of ABI.h, and dies
/// with the call.
///
/// The runtime stops a program by throwing through it, so the program's frames
/// must be able to unwind. Runs share no state and may overlap in time.
Outcome run(const Options &options,
            const std::function<void(MgpuiContext *)> &program);

/// Makes `array` a buffer of global memory. Kernels write to the array itself,
/// unless its elements are smaller than a byte.
MgpuiRef importArray(MgpuiContext *host, std::string name, const Array &array);

/// Like `importArray`, but the buffer starts as unwritten memory.
MgpuiRef importUnwritten(MgpuiContext *host, std::string name,
                         const Array &array);

/// Returns the contents of a view of global memory. They outlive the run.
Array exportArray(MgpuiContext *host, MgpuiRef ref);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_SESSION_H
