//===- Tracer.h - Listens to one run ----------------------------*- C++ -*-===//
//
// Explain owns what is learnt by listening to a run: the event log, the
// timeline, and how each finding came about. The model tells it what happens,
// and it never changes that. It may use Check, Memory and Support.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_TRACER_H
#define MGPU_LIB_RUNTIME_EXPLAIN_TRACER_H

#include "Explain/ClusterTrace.h"
#include "mgpu/Runtime/Options.h"

#include <mutex>

namespace mgpu::rt {

/// How a launch is divided.
struct LaunchShape {
  int64_t locate(const AgentId &agent) const;
  int64_t countClusters() const { return grid[0] * grid[1] * grid[2]; }

  /// In clusters, and in blocks.
  GridPoint grid, cluster;
  int devices;
  /// Clusters whose indices differ by a multiple of this can steal from each
  /// other.
  int64_t queues;
};

/// What a rerun has learnt of a deadlock.
struct WaitAnalysis {
  std::vector<Note> notes;
  /// The names of the barrier arrays that agents are blocked on.
  std::vector<std::string> arrays;
};

/// Decides which clusters are traced, and keeps their traces. It logs, records,
/// or in a rerun watches the sides of the findings that the first run had.
class Tracer {
public:
  /// How much of a run the recording has, apart from its findings.
  static constexpr int64_t firstLaunches = 4, firstClusters = 4;

  /// Makes the tracer of a first run.
  explicit Tracer(const Options &options) : options(options) {}
  /// Makes that of a rerun. It may skip clusters unless any communicate.
  Tracer(const Options &options, std::span<const Incident> incidents,
         int64_t launches, bool maySkip);

  /// Returns false if nothing from here on is needed.
  bool startLaunch(const LaunchShape &shape);
  bool isLastLaunch() const { return std::ssize(shapes) == launchesNeeded; }

  /// These are for clusters that do not communicate. A cluster is needed if a
  /// traced one can depend on it, and nothing is needed after the last.
  bool needs(int64_t index) const;
  bool isLastNeeded(int64_t index) const;
  /// Forgets the clusters after one that has stopped the run: they ran only by
  /// the luck of host threads.
  void noteStop(int64_t index);

  /// Returns null for a cluster that is not traced. `ordinal` counts the
  /// clusters of the launch as they start. Threads may call this at once.
  std::shared_ptr<ClusterTrace> startCluster(int device, int64_t index,
                                             ClusterNumber number,
                                             int64_t ordinal, bool isResident);

  /// Returns the watch of a side, if its op was found.
  const Watch *findWatch(size_t position, size_t index) const;

  // These serve the traces of clusters.

  bool logs(const AgentId &agent, std::string_view object) const;
  void log(Site site, std::string_view event) const {
    options.log(site, spell(event, site, options.vocabulary));
  }
  void noteAgent(const AgentId &agent, const Moment &start);
  std::optional<Moment> findAgent(const AgentId &agent) const;

  const Options &options;
  const std::span<const Incident> incidents = {};
  /// Of the launches that have started.
  std::vector<LaunchShape> shapes;
  /// Those that record or watch, by launch, device and index.
  std::map<std::tuple<int64_t, int, int64_t>, std::shared_ptr<ClusterTrace>>
      traces;
  /// Those in global memory.
  FlagChannels flags;
  WaitAnalysis deadlock;

private:
  int64_t getLaunch() const { return std::ssize(shapes) - 1; }
  bool isFirstCluster(int64_t ordinal) const;
  bool logsCluster(int64_t index) const;

  int64_t launchesNeeded = INT64_MAX;
  bool maySkip = false;
  /// Set in the last launch if clusters are skipped: the indices to trace.
  std::vector<int64_t> focus;
  bool hasRaceAcross = false;
  bool hasIndependentClusters = false;
  int64_t stoppedQueue = INT64_MAX;
  /// The watched agents of a launch whose clusters communicate.
  std::vector<std::pair<AgentId, Moment>> starts;
  std::mutex mutex;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_TRACER_H
