//===- Pool.cpp - Memory within a budget ----------------------------------===//

#include "Support/Pool.h"

#include "Support/HostLimits.h"
#include "Support/Sanitizers.h"

#include <algorithm>
#include <bit>

#include <sys/mman.h>
#include <unistd.h>

using namespace mgpu::rt;

Bytes Budget::charge(int64_t size, const std::function<Bytes()> &make) {
  bool fits = left->fetch_sub(size) >= size;
  Bytes bytes = fits ? make() : nullptr;
  if (!bytes) {
    *left += size;
    return nullptr;
  }
  return {bytes.get(),
          [bytes, size, left = left](std::byte *) { *left += size; }};
}

Bytes Budget::allocate(int64_t size) {
  Bytes bytes = charge(size, [&] { return allocateBytes(size); });
  if (!bytes)
    throw OutOfMemory(size);
  return bytes;
}

std::shared_ptr<void> Budget::reserve(int64_t size) {
  Bytes share = charge(size, [] { return allocateBytes(1); });
  if (!share)
    throw OutOfMemory(size);
  return share;
}

/// Maps `unit` again and again, copy on write.
static Bytes mapRepeats(int64_t size, std::span<const std::byte> unit) {
#ifdef MFD_CLOEXEC
  constexpr int access = PROT_READ | PROT_WRITE;
  auto length = std::ssize(unit);
  if (!mayWriteFile(length))
    return nullptr;
  size = (size + length - 1) / length * length;
  void *start =
      mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return nullptr;
  Bytes bytes(static_cast<std::byte *>(start),
              [size](std::byte *first) { munmap(first, size); });
  int file = memfd_create("mgpu", MFD_CLOEXEC);
  bool isMapped = file >= 0 && write(file, unit.data(), length) == length;
  for (int64_t done = 0; done < size && isMapped; done += length)
    isMapped = mmap(bytes.get() + done, length, access, MAP_PRIVATE | MAP_FIXED,
                    file, 0) != MAP_FAILED;
  if (file >= 0)
    close(file);
  if (isMapped)
    return bytes;
#endif
  return nullptr;
}

Bytes Budget::allocateRepeating(
    int64_t size, const std::function<void(std::span<std::byte>)> &fillUnit) {
  // A process may have only some ten thousand mappings.
  constexpr int64_t smallestUnit = 256 << 10, mostRepeats = 512;
  return charge(size, [&] {
    std::vector<std::byte> unit(
        std::bit_ceil<uint64_t>(std::max(size / mostRepeats, smallestUnit)));
    fillUnit(unit);
    return mapRepeats(size, unit);
  });
}

std::byte *Pool::take(int64_t size) {
  if (size < 0 || size > budget.getLimit())
    throw OutOfMemory(size);
  auto sizeClass = static_cast<int>(
      std::bit_width(static_cast<uint64_t>(std::max<int64_t>(size, 64) - 1)));
  Header *header = freeLists[sizeClass];
  if (header) {
    freeLists[sizeClass] = header->nextFree;
  } else {
    blocks.push_back(budget.allocate((int64_t{1} << sizeClass) +
                                     static_cast<int64_t>(sizeof(Header))));
    header = new (blocks.back().get()) Header{sizeClass, nullptr};
    sanitizers::forbid(header + 1, size_t{1} << sizeClass);
  }
  sanitizers::allow(header + 1, size);
  return reinterpret_cast<std::byte *>(header + 1);
}

void Pool::give(void *block) {
  Header *header = static_cast<Header *>(block) - 1;
  sanitizers::forbid(block, size_t{1} << header->sizeClass);
  header->nextFree = freeLists[header->sizeClass];
  freeLists[header->sizeClass] = header;
}
