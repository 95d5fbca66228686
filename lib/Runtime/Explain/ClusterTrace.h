//===- ClusterTrace.h - What is kept of one cluster's run -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_CLUSTERTRACE_H
#define MGPU_LIB_RUNTIME_EXPLAIN_CLUSTERTRACE_H

#include "Explain/AgentTrace.h"
#include "Explain/Watch.h"

namespace mgpu::rt {

class Tracer;

using FlagChannels = std::map<std::pair<int64_t, int64_t>, ChannelRef>;

/// Only the host thread of its cluster changes it. Its size is bounded: it
/// keeps the start of the run, and the ops around each side that it watches.
class ClusterTrace {
public:
  /// How many episodes make up the start.
  static constexpr int64_t episodesAtStart = 1500;

  ClusterTrace(Tracer &tracer, int64_t launch, ClusterNumber number,
               bool isResident, bool isRecorded, std::vector<Watch> watches)
      : launch(launch), number(number), isResident(isResident),
        isRecorded(isRecorded), watches(std::move(watches)), tracer(tracer) {}

  AgentTrace &addAgent(const Timeline &timeline, AgentTrace *whole);

  /// Ends the trace. Agents that go on only look ahead.
  void finish();
  bool isFinished() const { return finished; }
  bool explainsDeadlock() const;

  // These serve its agents.

  /// Puts an episode into the recording, if it belongs there.
  bool keep(const EpisodeRef &episode);
  /// Logs an event that touches the buffer or barriers called `object`.
  void log(const Episode &episode, std::string_view object,
           const std::function<std::string()> &describe) const;

  /// Holds work until an agent knows that it is over.
  void start(const EpisodeRef &work);
  std::vector<EpisodeRef> takeFinished(const Viewpoint &agent);

  FlagChannels &getFlags(Space space);

  /// Gives an episode to each watched op of `agent` before `op` that has none.
  void catchUp(AgentTrace &agent, OpNumber op);
  /// These are as in a `Watch`.
  void notice(const EpisodeRef &episode, const View *view = nullptr,
              const std::byte *mask = nullptr);
  void noteWait(const EpisodeRef &wait, const ChannelRef &on, int64_t round);
  void endWait(const EpisodeRef &wait, std::vector<EpisodeRef> sources,
               const Viewpoint &waiter);
  void noteGroupWait(const EpisodeRef &wait, Engine engine);
  void noteArrival(const EpisodeRef &arrival, const ChannelRef &on);

  const int64_t launch;
  const ClusterNumber number;
  /// Whether all clusters of the launch run on one host thread, side by side.
  const bool isResident;
  const bool isRecorded;
  std::deque<AgentTrace> agents;
  std::vector<Watch> watches;

  /// For the recording. An episode may be here more than once.
  std::vector<EpisodeRef> episodes;
  std::vector<std::pair<EpisodeRef, EpisodeRef>> arrows;
  int64_t offered = 0;
  /// The latest time of any episode.
  int64_t end = 0;

private:
  std::optional<Moment> findStart(const AgentId &agent) const;

  Tracer &tracer;
  bool finished = false;
  OpNumber latestOp = 0;
  /// Work in flight, by its component and width, oldest first.
  std::map<std::pair<Component, uint32_t>, std::deque<EpisodeRef>> inFlight;
  FlagChannels flags;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_CLUSTERTRACE_H
