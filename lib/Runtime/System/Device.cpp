//===- Device.cpp - What outlives a launch --------------------------------===//

#include "System/Device.h"

#include "Check/MemoryChecker.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Numerics/Simd.h"
#include "Support/HostLimits.h"

#include <future>
#include <thread>
#include <utility>

#include <sched.h>

using namespace mgpu::rt;

static int countAvailableCores() {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

Device::Device(const Options &options, Steering &steering)
    : options(options), steering(steering),
      target(targets[static_cast<size_t>(options.arch)]),
      threads(options.threads > 0 ? options.threads : countAvailableCores()),
      budget(options.maxMemory > 0 ? options.maxMemory
                                   : getHostMemory() / 4 * 3),
      host(budget, options) {
  honourCpuSetting();
}

Buffer &Device::addBuffer(std::string name, ElementType type, Shape shape) {
  return buffers.emplace_back(
      Buffer{.name = std::move(name),
             .number = firstGlobalNumber + std::ssize(buffers),
             .space = Space::Global,
             .type = type,
             .shape = std::move(shape)});
}

uint64_t Device::getFreshBits(ElementType type) const {
  return options.fill == Fill::NaN ? getPoison(getInfo(type)) : 0;
}

void Device::fill(Buffer &buffer, uint64_t bits) const {
  if (buffer.isHollow)
    return;
  // The first touch of a page costs more than filling it, so threads share it.
  constexpr int64_t minShare = 4 << 20;
  int64_t size = buffer.byteSize();
  int64_t share = std::max((size + threads - 1) / threads, minShare);
  auto fillFrom = [&](int64_t start) {
    fillMemory(buffer, buffer.data.get(),
               {start, std::min(share, size - start)}, bits);
  };
  std::vector<std::future<void>> others;
  for (int64_t start = share; start < size; start += share)
    others.push_back(std::async(fillFrom, start));
  fillFrom(0);
  for (std::future<void> &other : others)
    other.get();
}

void Device::markFresh(Buffer &buffer) const {
  buffer.isPoisoned = options.fill == Fill::NaN;
  buffer.written.emplace();
}

void Device::allocateFresh(Buffer &buffer) {
  // In a sync-only run, a large buffer is unlikely ever to be written.
  constexpr int64_t large = 8 << 20;
  if (options.syncOnly && buffer.byteSize() >= large)
    buffer.data = budget.allocateRepeating(
        buffer.byteSize(), [&](std::span<std::byte> unit) {
          fillMemory(buffer, unit.data(), {0, std::ssize(unit)},
                     getFreshBits(buffer.type));
        });
  if (buffer.data)
    return markFresh(buffer);
  constexpr int64_t granule = 256;
  buffer.slack = -buffer.byteSize() & (granule - 1);
  buffer.data = budget.allocate(buffer.byteSize() + buffer.slack);
  std::fill_n(buffer.data.get() + buffer.byteSize(), buffer.slack,
              std::byte{0xFF});
  fillFresh(buffer);
}

void Device::fillFresh(Buffer &buffer) const {
  const Variation &variation = steering.variation;
  if (variation.fill && !buffer.isHollow &&
      (!variation.read || variation.read->buffer == buffer.number))
    std::fill_n(buffer.data.get(), buffer.byteSize(),
                std::byte{*variation.fill});
  else
    fill(buffer, getFreshBits(buffer.type));
  markFresh(buffer);
}

void Device::restoreFill(Buffer &buffer) const {
  if (!steering.variation.fill || !buffer.data || buffer.isHollow)
    return;
  for (const Span &span : findUnwritten(buffer, {{0, buffer.byteSize()}}))
    fillMemory(buffer, buffer.data.get(), span, getFreshBits(buffer.type));
}

void Device::poison(Buffer &buffer) const {
  if (!std::exchange(buffer.isPoisoned, true))
    fill(buffer, getPoison(getInfo(buffer.type)));
}

Worker &Device::getWorker(size_t index) {
  while (workers.size() <= index)
    workers.emplace_back(budget, options);
  return workers[index];
}
