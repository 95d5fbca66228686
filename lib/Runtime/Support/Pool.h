//===- Pool.h - Memory within a budget --------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_POOL_H
#define MGPU_LIB_RUNTIME_SUPPORT_POOL_H

#include "mgpu/Runtime/Array.h"

#include <array>
#include <atomic>
#include <functional>
#include <new>

namespace mgpu::rt {

/// Thrown when a request exceeds the budget, or the host refuses it.
struct OutOfMemory : std::bad_alloc {
  explicit OutOfMemory(int64_t bytes) : bytes(bytes) {}
  int64_t bytes;
};

/// Bounds what a program can take from its host. Thread-safe.
class Budget {
public:
  explicit Budget(int64_t limit)
      : limit(limit), left(std::make_shared<std::atomic<int64_t>>(limit)) {}

  /// The bytes count until their last owner dies, which may be after `this`.
  Bytes allocate(int64_t size);

  /// Like `allocate`, but the bytes start as repeats of those that `fillUnit`
  /// writes, and take no memory until they change. Returns null if the host
  /// cannot do that.
  Bytes
  allocateRepeating(int64_t size,
                    const std::function<void(std::span<std::byte>)> &fillUnit);

  /// Counts memory that is held elsewhere, for as long as the result lives.
  std::shared_ptr<void> reserve(int64_t size);

  int64_t getLimit() const { return limit; }
  int64_t getLeft() const { return *left; }

private:
  /// Counts the bytes that `make` returns.
  Bytes charge(int64_t size, const std::function<Bytes()> &make);

  int64_t limit;
  std::shared_ptr<std::atomic<int64_t>> left;
};

/// Recycles the short-lived memory of one host thread. It owns every block, so
/// a kernel that is stopped half way leaks nothing.
class Pool {
public:
  explicit Pool(Budget &budget) : budget(budget) {}

  /// Returns uninitialised memory, aligned to a cache line.
  std::byte *take(int64_t size);
  void give(void *block);

  /// Gives its block back when it dies.
  class Lease {
  public:
    Lease() = default;
    Lease(Pool &pool, int64_t size) : block(pool.take(size), Return{&pool}) {}

    std::byte *data() const { return block.get(); }
    template <typename T>
    T *as() const {
      return reinterpret_cast<T *>(data());
    }

  private:
    struct Return {
      Pool *pool;
      void operator()(std::byte *block) const { pool->give(block); }
    };
    std::unique_ptr<std::byte, Return> block;
  };

  Lease lease(int64_t size) { return {*this, size}; }

private:
  /// Precedes each block.
  struct alignas(64) Header {
    int sizeClass;
    Header *nextFree;
  };

  Budget &budget;
  std::vector<Bytes> blocks;
  /// Entry i lists the free blocks of 2^i bytes.
  std::array<Header *, 64> freeLists = {};
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_POOL_H
