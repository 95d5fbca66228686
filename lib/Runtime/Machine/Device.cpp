//===- Device.cpp - What outlives a launch --------------------------------===//

#include "Machine/Device.h"

#include "Memory/Transfer.h"
#include "Numerics/Items.h"

#include <thread>

#include <sched.h>
#include <unistd.h>

using namespace mgpu::rt;

static int countAvailableCores() {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

static int64_t getDefaultMemoryLimit() {
  return sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE);
}

Device::Device(const Options &options)
    : options(options), target(targets[static_cast<size_t>(options.arch)]),
      threads(options.threads > 0 ? options.threads : countAvailableCores()),
      budget(options.maxMemory > 0 ? options.maxMemory
                                   : getDefaultMemoryLimit()),
      host(budget) {}

Buffer &Device::addBuffer(std::string name, ElementType type, Shape shape) {
  // Other buffers are numbered by their site.
  constexpr int64_t firstGlobalNumber = int64_t{1} << 32;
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

void Device::fillFresh(Buffer &buffer) const {
  fillMemory(buffer, buffer.data.get(), {0, buffer.byteSize()},
             getFreshBits(buffer.type));
  buffer.written.emplace();
}

Worker &Device::getWorker(size_t index) {
  while (workers.size() <= index)
    workers.emplace_back(budget);
  return workers[index];
}
