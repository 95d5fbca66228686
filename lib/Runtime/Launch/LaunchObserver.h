//===- LaunchObserver.h - Who is told what a launch does --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_LAUNCHOBSERVER_H
#define MGPU_LIB_RUNTIME_LAUNCH_LAUNCHOBSERVER_H

#include "Explain/Tracer.h"
#include "Model/Cluster.h"

namespace mgpu::rt {

/// Gives clusters their traces. In a rerun that explains, it also says how much
/// of the run is needed.
class LaunchObserver {
public:
  /// The `tracer` may be null.
  explicit LaunchObserver(Tracer *tracer) : tracer(tracer) {}

  bool isListening() const { return tracer != nullptr; }

  /// Returns false if nothing from here on is needed.
  [[nodiscard]] bool startLaunch(const Device &device,
                                 const Kernel &kernel) const;
  bool isLastLaunch() const { return tracer && tracer->isLastLaunch(); }

  /// Returns null for a cluster that is not traced. `ordinal` counts the
  /// clusters of the launch as they start.
  std::shared_ptr<ClusterTrace> startCluster(ClusterId id, int64_t ordinal,
                                             bool isResident) const;

  // These two are for clusters that do not communicate.
  bool needs(int64_t index) const { return !tracer || tracer->needs(index); }
  /// Returns whether the run is to go on.
  bool endCluster(int64_t index, bool hasFinished) const;

  /// If a rerun is here to explain their deadlock, lets the clusters look
  /// ahead. They are of no further use.
  void noteDeadlock(std::span<Cluster *const> blocked) const;

private:
  Tracer *tracer;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_LAUNCHOBSERVER_H
