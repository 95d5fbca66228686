//===- Host.h - Host code, and how it starts work ---------------*- C++ -*-===//
//
// This folder owns the ways to run a launch (parallel, resident, explored), and
// the reruns that explore and explain it. It may use the units and all below
// them, but not the entry points.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_HOST_H
#define MGPU_LIB_RUNTIME_LAUNCH_HOST_H

#include "Launch/Steering.h"

#include <set>

namespace mgpu::rt {

/// A launch that is over, for whoever judges it apart from its program.
struct EndedLaunch {
  const Kernel &kernel;
  Journal journal;
  bool wasStopped;
  /// As in a `Steering`.
  std::deque<StartOrder> mirrors;
  /// Has the memory as it was. Null if other work has had a part in the launch,
  /// which can then not be run again alone.
  Checkpoint *start;
};

class Host : public Context {
public:
  Host(const Setting &setting, Steering &steering, Module &module,
       Journal &journal)
      : Context(setting, setting.system.host, journal), steering(steering),
        module(&module) {}

  /// Starts an op that only host code may run.
  static Host &enter(MgpuiContext *opaque, int64_t site);

  /// Puts `work` on the current stream. Without one, returns when it is over.
  void submit(std::unique_ptr<Work> work);

  /// These are as for `Streams`.
  void waitFor(StreamId waiting, Token token);
  void await(StreamId awaited, bool assumed = false);

  /// Ends a loop iteration that has changed nothing since `version`.
  void spin(int64_t version);

  Steering &steering;
  /// Whose code is running.
  Module *module;
  std::optional<StreamId> stream;
  /// Where the runs of the current copy start, if it stays in one allocation.
  struct {
    std::set<uint64_t> sources, targets;
  } copiedRuns;
  /// If set, gets each launch, which then leaves nothing in the host's journal.
  std::function<void(EndedLaunch)> takeLaunch;

private:
  void noteUse(StreamId used);
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_HOST_H
