//===- Tracing.h - Runs that a tracer listens to ----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_TRACING_H
#define MGPU_LIB_RUNTIME_LAUNCH_TRACING_H

#include "Model/Cluster.h"

namespace mgpu::rt {

/// Numbers a launch that may write `written`. It stops a rerun that has seen
/// all that it came for.
void startLaunch(Context &host, const Kernel &kernel,
                 std::span<Buffer *const> written);

/// Returns the trace of a new cluster, or null if it has none.
std::shared_ptr<ClusterTrace> startTrace(const Device &device,
                                         const LaunchLink &link, int64_t index);

/// If a rerun is here to explain their deadlock, lets the clusters look ahead.
/// They are of no further use.
void traceDeadlock(std::span<Cluster *const> blocked);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_TRACING_H
