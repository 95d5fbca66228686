//===- WarpEngine.h - Runs the code of one warp -----------------*- C++ -*-===//
//
// Lanes that are at the same op run it together, as a *group*. That is only a
// way to compute, and gives the checker no order. The group that lags behind
// goes first, so lanes that have branched join up again.
//
// A warp has one fiber as long as nothing blocks. If an op is about to, while
// other lanes could go on, the engine starts a further fiber for those.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_WARPS_WARPENGINE_H
#define MGPU_LIB_RUNTIME_ENTRY_WARPS_WARPENGINE_H

#include "Entry/Instructions/Form.h"
#include "Entry/Warps/Frame.h"

namespace mgpu::rt {

class WarpEngine final : public Warp::Engine {
public:
  WarpEngine(Warp &warp, const uint32_t *code, const void *constants)
      : warp(warp), code(code), constants(constants) {}

  /// Runs the kernel, until this fiber finds no lane that can go on.
  void start(const void *captures);

private:
  using Place = const uint32_t *;

  struct Group {
    LaneMask lanes;
    Place next;
    FrameRef frame;
    /// Whether they have run their own part of the instruction, and now gather.
    bool isGathering = false;
    /// Whether it lets all others go first.
    bool isDeferred = false;
  };

  /// Lanes that run an op one by one.
  struct Queue {
    Group waiting, done;
  };

  /// A group in a meeting, whose next op is the one after.
  struct Parked {
    Group group;
    Site site;
    const Gathering *gathering;
  };

  // Who runs next.

  void drive();
  void makeReady(Group group);
  Group takeNext();
  bool hasWork() const { return !ready.empty() || !convoys.empty(); }
  void beforeSleep();
  template <typename Serves, typename Run>
  void runInTurns(Group &group, Place next, bool gathers, const Serves &serves,
                  const Run &run);

  // The ops. Each leaves `group` at its next op, or without lanes.

  void run(Group group);
  void branch(Group &group);
  void call(Group &group);
  void leave(Group &group);
  void invoke(Group &group);
  void step(Group &group);
  void noteLoop(Group &group);
  void spin(Group &group);
  void runInstruction(Group &group);
  void exit(LaneMask lanes);
  void enter(LaneMask lanes, Site site) {
    warp.enterFor(lanes, site);
    warp.journal.notePath(uint64_t{lanes} << 32 | static_cast<uint32_t>(site));
  }

  // Collective ops.

  void gather(Group &group, const Gathering &gathering, Meeting::Party party,
              Place next);
  void joinConvoy(const Gathering &gathering, const Meeting::Party &party);
  void runConvoy();
  void runParked(const Meeting &meeting);
  void runMeeting(const Meeting &meeting, Site site,
                  const Gathering &gathering);
  void noteParked(LaneMask lanes, Site site, const Gathering &gathering);

  FrameRef makeFrame(Place function, FrameRef caller, Place results);

  Warp &warp;
  const Place code;
  const void *const constants;
  boost::container::small_vector<Group, 2> ready;
  std::vector<Parked, Recycler<Parked>> parked;
  /// Those that have yet to run, and how long the first has waited for lanes.
  std::vector<Meeting> convoys;
  int convoyTurns = 0;
  /// Set while a lane runs that has yet to sleep.
  Queue *queue = nullptr;
  /// Lanes that sleep in an idle loop beside another.
  LaneMask spinners = 0;
  /// Whether a further fiber is about to start.
  bool hasRelief = false;
  /// Lanes that have read a flag since their last step.
  LaneMask pollers = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_WARPS_WARPENGINE_H
