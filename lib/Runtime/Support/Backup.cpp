//===- Backup.cpp - Bytes that may have to be put back --------------------===//

#include "Support/Backup.h"

#include "Support/HostLimits.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

using namespace mgpu::rt;

/// Repeats a `pread` or a `pwrite` until it is done. Returns false if it fails.
template <typename Data, typename Transfer>
static bool transferAll(Transfer transfer, int file, std::span<Data> bytes,
                        int64_t offset) {
  for (int64_t done = 0; done < std::ssize(bytes);) {
    int64_t moved =
        transfer(file, bytes.data() + done, bytes.size() - done, offset + done);
    if (moved <= 0 && (moved == 0 || errno != EINTR))
      return false;
    done += std::max<int64_t>(moved, 0);
  }
  return true;
}

/// Returns -1 if it cannot.
static int openNameless() {
  const char *folder = std::getenv("TMPDIR");
  std::string path = std::string(folder ? folder : "/tmp") + "/mgpu-XXXXXX";
  int file = mkostemp(path.data(), O_CLOEXEC);
  if (file >= 0)
    unlink(path.c_str());
  return file;
}

bool Backup::spill(std::span<const std::byte> bytes) {
  if (maySpill && file < 0)
    file = openNameless();
  maySpill = maySpill && file >= 0 &&
             mayWriteFile(fileSize + std::ssize(bytes)) &&
             transferAll(pwrite, file, bytes, fileSize);
  return maySpill;
}

int64_t Backup::add(std::span<const std::byte> bytes, Budget &budget) {
  auto size = std::ssize(bytes);
  if (used + size > capacity) {
    if (capacity >= mostInMemory && spill(bytes))
      return ~std::exchange(fileSize, fileSize + size);
    constexpr int64_t largestChunk = 8 << 20;
    int64_t room = std::max(std::min(capacity, largestChunk), size);
    chunks.emplace(capacity, budget.allocate(room));
    used = std::exchange(capacity, capacity + room);
  }
  const auto &[start, chunk] = *chunks.rbegin();
  std::ranges::copy(bytes, chunk.get() + (used - start));
  return std::exchange(used, used + size);
}

void Backup::read(int64_t offset, std::span<std::byte> bytes) const {
  if (offset >= 0) {
    const auto &[start, chunk] = *std::prev(chunks.upper_bound(offset));
    std::copy_n(chunk.get() + (offset - start), bytes.size(), bytes.data());
  } else if (!transferAll(pread, file, bytes, ~offset)) {
    throw OutOfMemory(std::ssize(bytes));
  }
}

Backup::~Backup() {
  if (file >= 0)
    close(file);
}
