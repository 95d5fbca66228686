//===- DmaQueues.h - Work that completes on semaphores ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_DMAQUEUES_H
#define MGPU_LIB_RUNTIME_CHECK_DMAQUEUES_H

#include "Check/Components.h"

namespace mgpu::rt {

/// The DMAs of one cluster. A wait completes all that are in flight on its
/// semaphore or none, so those with the same semaphores can share components.
class DmaQueues final : public Completion {
public:
  /// A buffer's number and an offset in it.
  using Semaphore = std::pair<int64_t, int64_t>;

  explicit DmaQueues(Components &components) : components(components) {}

  /// Returns the stamps of a new DMA's read and of its write.
  std::array<Stamp, 2> issue(Semaphore sent, Semaphore received) {
    Stamp &read = latest[{sent, received}];
    if (read.time++ == 0)
      read.component = components.add(0, this, 2);
    return {read, Stamp{read.component + 1, 1, read.time}};
  }

  static Diagnosis explain() {
    return {Check::UnawaitedDma,
            "first wait for the DMA on its semaphore; while other DMAs are in "
            "flight there, only a wait for the bytes of all completes any"};
  }
  Diagnosis diagnose(const Event &) const override { return explain(); }

private:
  Components &components;
  std::map<std::pair<Semaphore, Semaphore>, Stamp> latest;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_DMAQUEUES_H
