//===- Worker.h - What a host thread keeps between blocks -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_WORKER_H
#define MGPU_LIB_RUNTIME_SYSTEM_WORKER_H

#include "Memory/Footprint.h"
#include "Memory/ViewTable.h"
#include "Scheduler/Coroutine.h"
#include "Support/Pool.h"

namespace mgpu::rt {

struct Instruction;

/// Its caches go by site, so no two ops of a system may share one.
struct Worker {
  Worker(Budget &budget, const Options &options)
      : pool(budget), stacks(options.maxStack) {}

  Pool pool;
  StackPool stacks;
  ViewTable views;
  FootprintCache footprints;
  /// The buffer of each op that allocates shared memory or registers.
  std::unordered_map<Site, Buffer> allocations;
  /// The buffer of each distinct view of tensor memory, by its description.
  std::map<std::pair<std::string, std::array<int64_t, 7>>, Buffer> matrices;

  /// The buffers of dynamic and reserved shared memory, by number and size.
  std::map<std::pair<int64_t, int64_t>, Buffer> dynamicSmem;
  /// Buffers with an `origin`: by that, their type, their bits and their
  /// address.
  std::map<std::tuple<const Buffer *, ElementType, int, int64_t, bool>, Buffer>
      aliases;

  /// Each instruction that has run, by its signature and by its site.
  std::unordered_map<const MgpuiInstruction *,
                     std::shared_ptr<const Instruction>>
      instructions;
  std::vector<const Instruction *> instructionsBySite;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_WORKER_H
