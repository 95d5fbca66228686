//===- Watch.h - Follows one side of a finding through a rerun --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_WATCH_H
#define MGPU_LIB_RUNTIME_EXPLAIN_WATCH_H

#include "Explain/Episode.h"
#include "Memory/View.h"
#include "Support/Incident.h"

namespace mgpu::rt {

/// The first run has said what to look for, so a watch takes constant memory
/// however long the cluster runs.
class Watch {
public:
  /// A wait, and the signal by which it learnt of the other side's agent.
  struct Link {
    EpisodeRef wait, signal;
  };

  Watch(const Incident &incident, size_t position, size_t index)
      : position(position), index(index), side(incident.sides[index]),
        other(incident.isPair ? &incident.sides[1 - index] : nullptr) {}

  /// `view` and `mask` are those of an access.
  void notice(const EpisodeRef &candidate, const View *view,
              const std::byte *mask);
  void noteWait(const EpisodeRef &wait, const ChannelRef &on, int64_t round);
  /// `start` is the beginning of the other side's agent, if that is known.
  void endWait(const EpisodeRef &wait, std::span<const EpisodeRef> sources,
               const Viewpoint &waiter, std::optional<Moment> start);
  void noteGroupWait(const EpisodeRef &wait, Engine engine);
  /// `arrival` may also be work that delivers bytes.
  void noteArrival(const EpisodeRef &arrival, const ChannelRef &on);

  /// Returns all that it has found.
  std::vector<EpisodeRef> listEpisodes() const;

  /// Of the finding in its outcome, and of the side in the finding.
  const size_t position, index;
  const Side &side;
  /// Null unless the finding is about a pair.
  const Side *const other;

  EpisodeRef episode;
  /// The barrier that the op uses, if any.
  ChannelRef channel;
  /// The last one before the op.
  Link link;
  /// For work: the last wait for its kind, in its warpgroup and before the
  /// other side, that left it in flight.
  EpisodeRef shortWait;
  /// The first arrival that could tell others that the op is over.
  EpisodeRef nextArrival;
  ChannelRef nextChannel;
  /// For a wait: the first time that it took a phase again, and the time
  /// before.
  EpisodeRef repeat, repeated;
  int64_t repeatedPhase = 0;

private:
  bool matches(const Episode &candidate, const View *view,
               const std::byte *mask) const;

  Link latestLink;
  /// How far this side's agent knows the other's.
  Time known = 0;
  EpisodeRef lastWait;
  ChannelRef lastChannel;
  int64_t lastRound = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_WATCH_H
