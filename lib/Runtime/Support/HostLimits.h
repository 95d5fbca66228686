//===- HostLimits.h - What the host allows this process ---------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_HOSTLIMITS_H
#define MGPU_LIB_RUNTIME_SUPPORT_HOSTLIMITS_H

#include <cstdint>
#include <string>

namespace mgpu::rt {

/// Returns the bytes of RAM, or a container's share if that is less.
int64_t getHostMemory();

/// The same, for the control groups that are mounted at `folder`.
int64_t readHostMemory(const std::string &folder);

/// Returns whether a file may have this size. Past the process's limit, a write
/// would kill it.
bool mayWriteFile(int64_t bytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_HOSTLIMITS_H
