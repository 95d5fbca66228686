//===- Episode.h - Something that an agent or an engine did -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_EPISODE_H
#define MGPU_LIB_RUNTIME_EXPLAIN_EPISODE_H

#include "Check/Access.h"
#include "Check/Moment.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace mgpu::rt {

using Activity = Recording::Activity;

/// Where an agent is in one loop.
struct Iteration {
  Site loop;
  /// `stride` is zero for a loop without an index.
  int64_t first, stride;
  int64_t count = -1;
};

/// It becomes a slice of the recording, or a note of an explanation.
struct Episode {
  bool isWork() const { return engine.has_value(); }
  bool isOver() const { return end > start; }
  /// Returns whether it is known to have run, or for work to have finished.
  bool precedes(const Viewpoint &agent) const {
    return agent.isAfter({cluster, event.stamp}, Executed);
  }

  /// Returns ", in iteration 3", or nothing outside any loop.
  std::string describeIteration() const;

  /// Work has the stamp of its completion.
  Event event;
  int64_t launch;
  ClusterNumber cluster;
  Activity activity;
  /// Few are ever named, so this is put off. It needs the run's buffers.
  std::function<std::string()> describe;
  /// The outermost comes first.
  std::vector<Iteration> loops;
  /// In logical time.
  int64_t start, end;
  /// Whether the recording has tracks for its cluster.
  bool isRecordable;
  /// Set for asynchronous work.
  std::optional<Engine> engine = {};
  /// For work: the first wait to see it complete.
  std::shared_ptr<const Episode> observer = {};
};

using EpisodeRef = std::shared_ptr<Episode>;

/// What agents signal and wait on: a barrier of any kind, or a flag.
struct Channel {
  enum Kind : uint8_t { MBarrier, Rounds, Flag };

  struct Signal {
    EpisodeRef episode;
    int64_t round;
    /// Whether it is the bytes of a copy, and no arrival.
    bool isDelivery;
  };
  struct Passage {
    EpisodeRef wait;
    int64_t round;
  };

  void add(Signal signal);
  /// Returns "'full'[1] phase 3".
  std::string describe(int64_t round) const;

  Kind kind;
  /// Such as "'full'[1]", and "full".
  std::string name, array;
  /// The latest ones, oldest first.
  std::deque<Signal> signals = {};
  /// The first few agents to have signalled it.
  std::vector<AgentId> signallers = {};
  /// The last wait of each agent. For a flag, `round` is its last signal's.
  std::vector<Passage> passages = {};
  /// The bytes of the round `countedRound`. A flag counts its signals there.
  int64_t countedRound = 0, announced = 0, delivered = 0;
};

using ChannelRef = std::shared_ptr<Channel>;

/// Returns whether one of the two is the other, or a part of it.
inline bool overlap(const AgentId &first, const AgentId &second) {
  return first.device == second.device && first.sharesWarpWith(second) &&
         (first.lane == second.lane || !first.isLane() || !second.isLane());
}

inline bool shareBlock(const AgentId &first, const AgentId &second) {
  return first.device == second.device && first.block == second.block;
}

/// Returns "TMA" or the like.
const char *nameEngine(Engine engine);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_EPISODE_H
