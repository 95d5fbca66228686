//===- System.h - What outlives a launch ------------------------*- C++ -*-===//
//
// This folder owns devices, allocations, modules, streams and events. It may
// use the checker and the scheduler, and knows nothing of agents or kernels.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_SYSTEM_H
#define MGPU_LIB_RUNTIME_SYSTEM_SYSTEM_H

#include "Support/Recycler.h"
#include "System/Device.h"
#include "System/Heap.h"
#include "System/Outputs.h"
#include "System/Streams.h"
#include "System/Worker.h"

#include <list>

namespace mgpu::rt {

/// One loaded program.
struct Module {
  std::unordered_map<std::string, Allocation *> globals;
  /// By the site of a launch: the steps of each cluster when it last ran.
  std::unordered_map<Site, int64_t> clusterCosts;
};

/// Only host code changes it, and never while a kernel's threads run.
class System {
public:
  explicit System(const Options &options);

  Module &addModule() { return modules.emplace_back(); }

  /// Lends the state of one host thread, which no other launch uses meanwhile.
  using WorkerLease = std::unique_ptr<Worker, std::function<void(Worker *)>>;
  WorkerLease takeWorker();

  WriteSet makeWriteSet() { return {++writeSets}; }

  /// It comes first, to outlive all that gives blocks back.
  RecyclingScope recycling;
  /// All devices of a mesh are like this one.
  const Device device;
  const int threads;
  Monitor &monitor;
  Budget budget;
  Heap heap;
  Outputs outputs;
  Streams streams;
  /// That of host code.
  Worker host;
  /// Changes with everything that host code could observe.
  int64_t hostVersion = 0;
  /// How many launches of lanes host code has made.
  int64_t grids = 0;

private:
  const Options &options;
  Monitor unwatched;
  std::list<Module> modules;
  std::list<Worker> workers;
  std::vector<Worker *> idleWorkers;
  int64_t writeSets = 0;
};

/// What holds for one run of a program or a launch. Reruns differ in it.
struct Setting {
  System &system;
  const Options &options;
  Variation variation = {};
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_SYSTEM_H
