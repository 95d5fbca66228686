//===- ResidentRun.h - Runs clusters that communicate -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H
#define MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H

#include "Launch/Host.h"
#include "Launch/Turns.h"

namespace mgpu::rt {

/// One run of a grid whose clusters may wait for each other, or for another
/// stream. All that the devices hold at once take turns on one host thread, so
/// the run depends on nothing but the program and its steering.
class ResidentRun : public Policy, Tenant {
public:
  struct Start {
    std::shared_ptr<Fabric> fabric;
    LaunchSpan span;
    /// Null unless it is on a stream.
    StreamTurn *turn;
    /// Whether it overlaps with the launch before (HB5).
    bool isDependent;
    /// If given, clusters start in this order, and the last device, warpgroup
    /// and warp go first.
    StartOrder mirror = {};
    LaunchScreen *screen = nullptr;
  };

  ResidentRun(Host &host, const Kernel &kernel, Start start);
  ~ResidentRun() override {
    std::erase(fabric->tenants, static_cast<Tenant *>(this));
  }

  /// These two are as for `Work`. It is stuck only if another stream could
  /// help.
  virtual Work::Status resume();
  bool insist();
  void reportBlocked();
  /// One of these two comes last.
  void finish();
  void cutShort();

  /// Whether it shares flags with another launch.
  bool hasCompany() const { return isDependent || hasOverlapped; }

  /// Returns the order least like this run's: the clusters that signalled come
  /// last, and in reverse.
  StartOrder getMirror() const;

  bool hasNeighbours() const override { return true; }
  std::optional<int64_t> steal(Agent &agent) override {
    return takeCluster(agent.cluster.device);
  }
  CrossChecker *findCrossChecker() override { return &checker; }
  FlagTable *findFlags(const Buffer &global) override {
    return &fabric->flags[global.number];
  }
  MapReleases *findMapReleases() override { return &fabric->mapReleases; }
  ClusterNumber getOldestCluster() const override {
    return fabric->tenants.front()->getOldestResident();
  }
  void noteAccess(Agent &agent, const Buffer &buffer, Effect effect,
                  bool isStrong) override;
  void noteChange(const Buffer &buffer) override;
  void noteWait(Agent &agent, const std::set<ClusterNumber> &writers) override;
  void noteLateAllocation() override { legacy.allocatesLate = true; }
  void awaitLaunchBefore(Agent &agent) override;
  void awaitCondition(Agent &agent, Step step,
                      const Condition &condition) override;

  Journal journal;
  bool stopped = false;

protected:
  struct Progress {
    /// The clusters. Those before `dispatched` have started or were stolen.
    std::vector<int64_t> order;
    int64_t dispatched = 0;
    int64_t resident = 0;
    int64_t waiters = 0;
    /// Clusters, in the order of their first atomic write.
    std::vector<int64_t> signallers;
  };

  /// Called when a cluster has had a long turn.
  virtual void letOthersIn();

  Host &host;
  const Kernel &kernel;
  const int64_t leastRoom, mostRoom;
  std::vector<Progress> progress;
  Turns turns;

private:
  struct Resident {
    Resident(ClusterId id, Journal journal)
        : id(id), journal(std::move(journal)) {}

    ClusterId id;
    Journal journal;
    std::optional<Cluster> cluster;
    bool isQueued = false;
    bool hasSignalled = false;
    bool hasWaited = false;
  };

  void wake(const Buffer &allocation) override;
  ClusterNumber getOldestResident() const override {
    return residents.empty() ? nextNumber : residents.begin()->first;
  }

  /// Gives the place of a device in the order of turns, and the reverse.
  int getTurn(size_t device) const;
  void keep(Resident &resident);
  void keepOutputs();
  std::optional<int64_t> takeCluster(int device);
  bool haveAllStarted() const;
  bool admit();
  bool resumeWaiter();
  bool findWork();
  bool overfill();
  void enqueue(ClusterNumber number);
  void step(ClusterNumber number);
  void retire(ClusterNumber number);
  void runUntilBlocked();
  bool mayBeWoken() const;
  void noteWaitInLaunch(Agent &agent);
  std::vector<Note> describeBlockedAgents();

  const std::shared_ptr<Fabric> fabric;
  StreamTurn *const turn;
  const bool isDependent;
  /// What the launch before has left it, and what it leaves.
  const Fabric::Legacy inherited;
  Fabric::Legacy legacy;
  /// What its agents start after.
  History past;
  /// Whether a launch of another stream that communicates may run beside it.
  bool hasOverlapped = false;
  CrossChecker checker;
  System::WorkerLease worker;
  std::optional<Random> random;
  int64_t capacity;
  /// Whether clusters start in the order of the grid.
  bool isInOrder = true;
  size_t nextDevice = 0;
  ClusterNumber nextNumber;
  /// Since any cluster last wrote to global memory or exited.
  int64_t stepsSinceChange = 0;
  /// After so many such steps it lets host code go on.
  int64_t patience;
  bool hasChanged = false;
  std::deque<ClusterNumber> ready;
  /// What each cluster has printed, by device and place in the grid.
  std::map<std::pair<int, int64_t>, std::string> outputs;
  /// The blocked agents, if the clusters that a device holds could not go on.
  std::vector<Note> stalled;
  std::unordered_map<const Buffer *, std::set<ClusterNumber>> watchers;
  std::map<ClusterNumber, Resident> residents;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_RESIDENTRUN_H
