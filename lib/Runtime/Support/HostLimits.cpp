//===- HostLimits.cpp - What the host allows this process -----------------===//

#include "Support/HostLimits.h"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

int64_t mgpu::rt::readHostMemory(const std::string &folder) {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // Past a container's limit no allocation fails: the process is killed.
  for (const char *file : {"/memory.max", "/memory/memory.limit_in_bytes"})
    if (int64_t limit = 0; std::ifstream(folder + file) >> limit)
      bytes = std::min(bytes, limit);
  return bytes;
}

int64_t mgpu::rt::getHostMemory() {
  static const int64_t bytes = readHostMemory("/sys/fs/cgroup");
  return bytes;
}

bool mgpu::rt::mayWriteFile(int64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
         limit.rlim_cur >= static_cast<rlim_t>(bytes);
}
