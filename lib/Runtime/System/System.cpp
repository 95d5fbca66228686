//===- System.cpp - What outlives a launch --------------------------------===//

#include "System/System.h"

#include "Numerics/Simd.h"
#include "Support/HostLimits.h"

#include <thread>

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

System::System(const Options &options)
    : device(options),
      threads(options.threads > 0 ? options.threads : countAvailableCores()),
      monitor(options.monitor ? *options.monitor : unwatched),
      budget(options.maxMemory > 0 ? options.maxMemory
                                   : getHostMemory() / 4 * 3),
      heap(options, budget, threads), streams(budget), host(budget, options),
      options(options) {
  honourCpuSetting();
}

System::WorkerLease System::takeWorker() {
  if (idleWorkers.empty()) {
    // Giving one back must not fail.
    idleWorkers.reserve(workers.size() + 1);
    idleWorkers.push_back(&workers.emplace_back(budget, options));
  }
  WorkerLease lease(idleWorkers.back(),
                    [this](Worker *worker) { idleWorkers.push_back(worker); });
  idleWorkers.pop_back();
  return lease;
}
