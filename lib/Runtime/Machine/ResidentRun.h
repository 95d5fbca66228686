//===- ResidentRun.h - Runs clusters that communicate -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_RESIDENTRUN_H
#define MGPU_LIB_RUNTIME_MACHINE_RESIDENTRUN_H

#include "Machine/Cluster.h"
#include "Machine/Fabric.h"

namespace mgpu::rt {

/// One run of a grid whose clusters may wait for each other. All that the
/// devices hold at once take turns on one host thread, so the run depends on
/// nothing but the program.
class ResidentRun {
public:
  enum class Dispatch : uint8_t { Forward, Backward };

  ResidentRun(Device &device, const Kernel &kernel, Fabric &fabric,
              Dispatch dispatch);

  /// Returns how many clusters of `kernel` one device is sure to hold (GL6).
  static int64_t getCapacity(const Device &device, const Kernel &kernel);

  void run();

  // These serve the running agent.

  /// Makes the next change to `buffer` count as a change in `cluster`.
  void watch(const Cluster &cluster, const Buffer &buffer);
  void noteChange(const Buffer &buffer);

  /// Blocks until `isReady` holds and nothing else can run. A wait that passes
  /// late has the most signals to mistake for the one it means (GL4).
  void awaitLate(Agent &agent, const std::function<bool()> &isReady,
                 const std::function<std::string()> &describe);

  ClusterNumber getOldestResident() const { return residents.begin()->first; }

  Fabric &fabric;
  const ClusterNumber firstCluster;
  Journal journal;
  bool stopped = false;
  /// Whether an agent ran an op with which it could wait for another cluster.
  bool hasPolled = false;
  /// The blocked agents, if the clusters that a device holds could not go on.
  std::vector<Note> stalled;

private:
  struct Resident {
    Resident(ResidentRun &run, int device, ClusterNumber number);

    Journal journal;
    LaunchLink link;
    std::optional<Cluster> cluster;
    bool isQueued = false;
  };
  struct Progress {
    int64_t dispatched = 0;
    int64_t resident = 0;
  };
  struct Waiter {
    Agent *agent;
    const std::function<bool()> *isReady;
  };

  std::optional<int64_t> takeCluster(int device);
  bool haveAllStarted() const;
  bool admit();
  bool resumeWaiter();
  bool overfill();
  void enqueue(ClusterNumber number);
  void step(ClusterNumber number);
  void retire(ClusterNumber number);
  std::vector<Note> describeBlockedAgents() const;
  void reportBlocked();

  Device &device;
  Worker &worker;
  const Kernel &kernel;
  const Dispatch dispatch;
  const ClusterNumber completedAtStart;
  int64_t capacity;
  std::vector<Progress> progress;
  size_t nextDevice = 0;
  /// Since any cluster last wrote to global memory or exited.
  int64_t stepsSinceChange = 0;
  std::deque<ClusterNumber> ready;
  /// By device, or on one device by cluster. The lowest goes first, and so runs
  /// far ahead of the others.
  std::multimap<int, Waiter> waiters;
  std::unordered_map<const Buffer *, std::set<ClusterNumber>> watchers;
  /// Stays empty: on one thread, reductions need not wait for their turn.
  ReductionQueue reductions;
  std::map<ClusterNumber, Resident> residents;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_RESIDENTRUN_H
