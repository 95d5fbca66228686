//===- Recycler.h - Small objects that come and go in bursts ----*- C++ -*-===//
//
// A barrier frees dozens of clock pages at once, and a copy as many cells. The
// C library keeps only seven of a size at hand, and is slow beyond those.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_RECYCLER_H
#define MGPU_LIB_RUNTIME_SUPPORT_RECYCLER_H

#include <cstddef>

namespace mgpu::rt {

/// Like `operator new` and `operator delete`. Any thread may give a block back,
/// and each keeps a few megabytes until it ends.
void *takeBlock(size_t bytes);
void giveBlock(void *block, size_t bytes) noexcept;

/// Frees what its thread keeps when it dies, so that a run leaves nothing.
struct RecyclingScope {
  RecyclingScope() = default;
  RecyclingScope(const RecyclingScope &) = delete;
  RecyclingScope &operator=(const RecyclingScope &) = delete;
  ~RecyclingScope();
};

/// A base for classes that are allocated so.
struct Recycled {
  static void *operator new(size_t bytes) { return takeBlock(bytes); }
  static void operator delete(void *block, size_t bytes) {
    giveBlock(block, bytes);
  }
};

/// The same as an allocator for containers.
template <typename T>
struct Recycler {
  using value_type = T;

  Recycler() = default;
  template <typename Other>
  Recycler(const Recycler<Other> &) {}

  T *allocate(size_t count) {
    return static_cast<T *>(takeBlock(count * sizeof(T)));
  }
  void deallocate(T *first, size_t count) {
    giveBlock(static_cast<void *>(first), count * sizeof(T));
  }

  bool operator==(const Recycler &) const = default;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_RECYCLER_H
