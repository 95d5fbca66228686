//===- ResidentRun.h - Runs clusters that communicate -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H
#define MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H

#include "Launch/Fabric.h"
#include "Launch/Turns.h"
#include "Model/Cluster.h"

namespace mgpu::rt {

/// One run of a grid whose clusters may wait for each other, or that a chooser
/// steers. All that the devices hold at once take turns on one host thread, so
/// the run depends on nothing but the program and its steering.
class ResidentRun {
public:
  /// With a `mirror`, clusters start in its order, and the last device,
  /// warpgroup and warp go first.
  ResidentRun(Device &device, const Kernel &kernel, Fabric &fabric,
              StartOrder mirror = {});

  /// Returns how many blocks of `kernel` an SM is sure to hold or, `atBest`,
  /// can hold.
  static int64_t countBlocksPerSm(const Device &device, const Kernel &kernel,
                                  bool atBest);

  /// Returns how many clusters of `kernel` one device is sure to hold or,
  /// `atBest`, can hold (GL6).
  static int64_t getCapacity(const Device &device, const Kernel &kernel,
                             bool atBest = false);

  void run();

  /// Returns the order least like this run's: the clusters that signalled come
  /// last, and in reverse.
  StartOrder getMirror() const;

  // These serve the running agent.

  /// Makes the next change to `buffer` count as a change in `cluster`.
  void watch(const Cluster &cluster, const Buffer &buffer);
  void noteChange(const Buffer &buffer);
  void noteSignal(const Cluster &cluster);

  /// Says that `agent` has waited for another cluster.
  void noteWait(Agent &agent);

  /// Blocks until `condition` holds and nothing else can run. A wait that
  /// passes late has the most signals to mistake for the one it means (GL4).
  void awaitTurn(Agent &agent, Step step, const Condition &condition);

  ClusterNumber getOldestResident() const { return residents.begin()->first; }

  Fabric &fabric;
  const ClusterNumber firstCluster;
  Journal journal;
  bool stopped = false;
  Turns turns;

private:
  struct Resident {
    Resident(ResidentRun &run, int device, ClusterNumber number, int64_t index);

    Journal journal;
    LaunchLink link;
    std::optional<Cluster> cluster;
    int64_t index;
    bool isQueued = false;
    bool hasSignalled = false;
    bool hasWaited = false;
  };
  struct Progress {
    /// The clusters. Those before `dispatched` have started or were stolen.
    std::vector<int64_t> order;
    int64_t dispatched = 0;
    int64_t resident = 0;
    int64_t waiters = 0;
    /// Clusters, in the order of their first atomic write.
    std::vector<int64_t> signallers;
  };

  /// Gives the place of a device in the order of turns, and the reverse.
  int getTurn(size_t device) const;
  void keep(Resident &resident);
  std::optional<int64_t> takeCluster(int device);
  std::optional<int64_t> steal(int device);
  bool haveAllStarted() const;
  bool admit();
  bool resumeWaiter();
  bool advance();
  bool overfill();
  void enqueue(ClusterNumber number);
  void step(ClusterNumber number);
  void retire(ClusterNumber number);
  std::vector<Note> describeBlockedAgents();
  void reportBlocked();

  Device &device;
  Worker &worker;
  const Kernel &kernel;
  Chooser *const chooser;
  std::optional<Random> random;
  const bool isMirrored;
  /// Whether clusters start in the order of the grid.
  bool isInOrder = true;
  const ClusterNumber completedAtStart;
  const int64_t leastRoom, mostRoom;
  int64_t capacity;
  std::vector<Progress> progress;
  size_t nextDevice = 0;
  /// Since any cluster last wrote to global memory or exited.
  int64_t stepsSinceChange = 0;
  std::deque<ClusterNumber> ready;
  /// What each cluster has printed, by device and place in the grid.
  std::map<std::pair<int, int64_t>, std::string> outputs;
  /// The blocked agents, if the clusters that a device holds could not go on.
  std::vector<Note> stalled;
  std::unordered_map<const Buffer *, std::set<ClusterNumber>> watchers;
  /// Stays empty: on one thread, reductions need not wait for their turn.
  ReductionQueue reductions;
  std::map<ClusterNumber, Resident> residents;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H
