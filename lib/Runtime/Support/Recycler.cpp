//===- Recycler.cpp - Small objects that come and go in bursts ------------===//

#include "Support/Recycler.h"

#include "Support/Sanitizers.h"

#include <array>
#include <new>
#include <utility>

using namespace mgpu::rt;

/// Sizes are rounded up to this.
static constexpr size_t unit = 32;
/// The sanitizers must see every block die.
static constexpr size_t largest = sanitizers::areOn ? 0 : 8192;
static constexpr size_t mostHeld = 4 << 20;

namespace {
struct FreeBlock {
  FreeBlock *next;
};

/// It has no destructor, so that reaching it takes no guard.
struct Shelves {
  std::array<FreeBlock *, (largest / unit) + 1> bySize;
  size_t room;
};
thread_local Shelves shelves;
} // namespace

static void emptyShelves() {
  for (size_t units = 0; units < shelves.bySize.size(); ++units)
    for (FreeBlock *&first = shelves.bySize[units]; first;
         shelves.room += units * unit)
      operator delete(std::exchange(first, first->next));
}

namespace {
/// Blocks are kept only while this lives.
struct Keeper {
  Keeper() { shelves.room = mostHeld; }
  Keeper(const Keeper &) = delete;
  Keeper &operator=(const Keeper &) = delete;
  ~Keeper() {
    emptyShelves();
    shelves.room = 0;
  }
};
} // namespace

RecyclingScope::~RecyclingScope() { emptyShelves(); }

void *mgpu::rt::takeBlock(size_t bytes) {
  if (bytes > largest)
    return operator new(bytes);
  size_t units = (bytes + unit - 1) / unit;
  Shelves &own = shelves;
  if (FreeBlock *&first = own.bySize[units]) {
    own.room += units * unit;
    return std::exchange(first, first->next);
  }
  thread_local Keeper keeper;
  return operator new(units * unit);
}

void mgpu::rt::giveBlock(void *block, size_t bytes) noexcept {
  size_t units = (bytes + unit - 1) / unit;
  Shelves &own = shelves;
  if (bytes == 0 || bytes > largest || own.room < units * unit)
    return operator delete(block);
  own.room -= units * unit;
  own.bySize[units] = new (block) FreeBlock{own.bySize[units]};
}
