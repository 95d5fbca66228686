//===- Allocation.h - A buffer of global memory -----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MEMORY_ALLOCATION_H
#define MGPU_LIB_RUNTIME_MEMORY_ALLOCATION_H

#include "Memory/Buffer.h"

namespace mgpu::rt {

/// Which bytes of a memory have been written.
class WrittenBytes {
public:
  bool isWhole() const { return unwritten == 0; }
  void add(const Span &bytes);
  void remove(const Span &bytes);

  /// Threads may call this at once.
  Footprint findUnwritten(const Footprint &bytes) const;

  /// Makes all `size` bytes unwritten.
  void clear(int64_t size);

private:
  int64_t unwritten = 0;
  /// Whether the bytes that `flipped` does not list are written.
  bool startsWritten = true;
  RegionMap<bool> flipped;
};

/// Who can reach an allocation (MEM8).
enum class Home : uint8_t {
  Anywhere,
  /// Host code reaches it only through copies.
  Device,
  /// A kernel reaches it only while it is registered.
  Pageable,
  /// A launch takes a copy of it, as its parameters.
  Parameters,
};

/// Unlike other buffers, it has bytes of its own.
struct Allocation : Buffer {
  explicit Allocation(Buffer buffer) : Buffer(std::move(buffer)) {}

  /// Takes a buffer of global memory, of any element type.
  static Allocation &of(const Buffer &global) {
    return static_cast<Allocation &>(const_cast<Buffer &>(global.getOrigin()));
  }

  bool isUnregistered() const {
    return home == Home::Pageable && !isRegistered;
  }

  /// Null once freed. `Heap::getData` says what it holds.
  Bytes data;
  /// The bytes that follow its `data`, as a GPU's allocator would round it up.
  int64_t slack = 0;
  /// Set for a skipped argument that came without an array. Its `data` points
  /// to no memory.
  bool isHollow = false;
  WrittenBytes written;

  /// What a multimem address of its `copies` names, if they have one.
  Allocation *multimem = nullptr;

  Home home = Home::Anywhere;
  bool isRegistered = false;
  bool isConstant = false;
  /// What its declaration promises, if that may be too little for an access.
  int64_t alignment = INT64_MAX;

  /// These two are for a `WriteSet`.
  bool isAddressed = false;
  int64_t declaredIn = 0;

  /// For semaphores: the latest op to signal one.
  Site lastSignal = noSite;
};

/// The allocations that may change while a launch runs. Others need no shadow.
/// It is a test and not a list, so what a launch leaves alone costs nothing.
struct WriteSet {
  bool contains(const Buffer &global) const {
    const Allocation &allocation = Allocation::of(global);
    return hasAll || allocation.declaredIn == number ||
           (hasAddressed && allocation.isAddressed);
  }

  void add(const Buffer &global) const {
    Allocation::of(global).declaredIn = number;
  }

  /// Differs from that of every earlier set, and from zero.
  int64_t number;
  /// A launch of lanes can write whatever host code has taken the address of.
  bool hasAddressed = false;
  bool hasAll = false;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MEMORY_ALLOCATION_H
