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

/// Host code that returns its results, from `exportArray`.
using HostProgram = std::function<std::vector<Array>(MgpuiContext *)>;

/// Like `run`, but where clocks leave a choice open it calls `program` again,
/// for other schedules. Only the first call prints, changes the arrays that it
/// imports, and gives the `results`. Each call must import the same arrays.
Outcome explore(const Options &options, const HostProgram &program,
                std::vector<Array> &results);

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
