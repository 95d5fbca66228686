//===- Backup.cpp - Bytes that may have to be put back --------------------===//

#include "Support/Backup.h"

#include "Support/HostLimits.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <unistd.h>

using namespace mgpu::rt;

/// Repeats a `pread` or a `pwrite` until it is done. Returns false if it fails.
template <typename Data, typename Transfer>
static bool transferAll(Transfer transfer, int file, Data *data, int64_t size) {
  for (int64_t done = 0; done < size;) {
    int64_t moved = transfer(file, data + done, size - done, done);
    if (moved <= 0 && (moved == 0 || errno != EINTR))
      return false;
    done += std::max<int64_t>(moved, 0);
  }
  return true;
}

/// Returns a file with the bytes, or -1.
static int spill(const std::byte *data, int64_t size) {
  if (!mayWriteFile(size))
    return -1;
  const char *folder = std::getenv("TMPDIR");
  std::string path = std::string(folder ? folder : "/tmp") + "/mgpu-XXXXXX";
  int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0)
    return -1;
  unlink(path.c_str());
  if (transferAll(pwrite, file, data, size))
    return file;
  close(file);
  return -1;
}

Backup::Backup(const std::byte *data, int64_t size, Budget &budget)
    : size(size), file(size > mostInMemory ? spill(data, size) : -1) {
  if (file >= 0)
    return;
  copy = budget.allocate(size);
  std::memcpy(copy.get(), data, size);
}

Backup::~Backup() {
  if (file >= 0)
    close(file);
}

void Backup::copyTo(std::byte *data) const {
  if (copy)
    std::memcpy(data, copy.get(), size);
  else if (!transferAll(pread, file, data, size))
    throw OutOfMemory(size);
}
