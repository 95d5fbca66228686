//===- Recording.cpp - Turns traces into a recording ----------------------===//

#include "Explain/Conclusions.h"

#include "Support/Text.h"

#include <set>
#include <unordered_map>

using namespace mgpu::rt;

namespace {
class Recorder {
public:
  explicit Recorder(const Tracer &tracer);

  Recording record(int64_t launches, std::span<const size_t> positions);

private:
  /// Tracks are listed in this order.
  using TrackKey = std::tuple<int64_t, int, std::array<int32_t, 3>, int, int,
                              int, std::string_view>;
  static TrackKey getTrack(const Episode &episode);

  size_t add(const EpisodeRef &episode);
  void addTracks();
  void addSlices();
  void compressTime();
  void addOmissions(int64_t launches);

  const Tracer &tracer;
  Recording recording;
  std::vector<EpisodeRef> episodes;
  std::unordered_map<const Episode *, size_t> slices;
  std::map<TrackKey, size_t> tracks;
};
} // namespace

Recorder::Recorder(const Tracer &tracer) : tracer(tracer) {}

Recorder::TrackKey Recorder::getTrack(const Episode &episode) {
  const AgentId &agent = episode.event.agent;
  return {episode.launch,
          agent.device,
          {agent.block[2], agent.block[1], agent.block[0]},
          agent.warpgroup,
          agent.warp,
          agent.lane,
          episode.engine ? nameEngine(*episode.engine) : ""};
}

size_t Recorder::add(const EpisodeRef &episode) {
  auto [slice, isNew] = slices.try_emplace(episode.get(), episodes.size());
  if (isNew)
    episodes.push_back(episode);
  return slice->second;
}

void Recorder::addTracks() {
  std::map<TrackKey, const Episode *> examples;
  for (const EpisodeRef &episode : episodes)
    examples.emplace(getTrack(*episode), episode.get());
  for (auto [key, episode] : examples) {
    const AgentId &agent = episode->event.agent;
    tracks[key] = recording.tracks.size();
    recording.tracks.push_back(
        {concat(term(Term::Launch, episode->launch), nameBlock(agent)),
         concat(nameInBlock(agent),
                episode->engine ? concat(" ", nameEngine(*episode->engine))
                                : "")});
  }
}

void Recorder::addSlices() {
  // Each launch starts where the one before it ends.
  std::map<int64_t, int64_t> lengths, starts;
  for (const EpisodeRef &episode : episodes) {
    int64_t &length = lengths[episode->launch];
    length = std::max({length, episode->start, episode->end});
  }
  int64_t total = 0;
  for (auto [launch, length] : lengths)
    starts[launch] = std::exchange(total, total + length + 2);

  for (const EpisodeRef &episode : episodes) {
    int64_t start = starts[episode->launch];
    std::string name = episode->describe();
    if (!episode->isOver())
      name += episode->isWork() ? ", never waited for" : ", never over";
    recording.slices.push_back(
        {tracks.at(getTrack(*episode)), start + episode->start,
         start +
             (episode->isOver() ? episode->end : lengths[episode->launch] + 1),
         episode->activity, episode->event.site,
         name + episode->describeIteration()});
  }
}

/// What was left out must not take up the whole picture.
void Recorder::compressTime() {
  constexpr int64_t longestGap = 20;
  std::map<int64_t, int64_t> times;
  for (const Recording::Slice &slice : recording.slices)
    times[slice.start] = times[slice.end] = 0;
  int64_t before = 0, now = 0;
  for (auto &[old, compressed] : times) {
    now += std::min(old - std::exchange(before, old), longestGap);
    compressed = now;
  }
  for (Recording::Slice &slice : recording.slices) {
    slice.start = times[slice.start];
    slice.end = times[slice.end];
  }
}

void Recorder::addOmissions(int64_t launches) {
  std::map<int64_t, int64_t> clustersShown;
  int64_t shortened = 0, dropped = 0;
  for (const auto &[key, trace] : tracer.traces) {
    ++clustersShown[trace->launch];
    int64_t missing = trace->offered - std::ssize(trace->episodes);
    shortened += missing > 0 ? 1 : 0;
    dropped += missing;
  }
  std::vector<std::string> &omissions = recording.omissions;
  if (std::ssize(clustersShown) < launches)
    omissions.push_back(concat("Only ", clustersShown.size(), " of ", launches,
                               " launches are shown: the first, and those "
                               "with a finding."));
  for (auto [launch, shown] : clustersShown) {
    const LaunchShape &shape = tracer.shapes[launch];
    int64_t all = shape.countClusters() * shape.devices;
    if (shown < all)
      omissions.push_back(concat(
          term(Term::ThisLaunch, launch), " shows ", shown, " of its ", all,
          shape.cluster == GridPoint{1, 1, 1} ? " blocks" : " clusters",
          ": the first to run, and those where a finding first "
          "occurs."));
  }
  if (shortened > 0)
    omissions.push_back(concat(
        "Up to ", plural(dropped, "event"), " of ",
        plural(shortened, "cluster"), " are left out: each shows its first ",
        ClusterTrace::episodesAtStart, ", and those around a finding."));
}

Recording Recorder::record(int64_t launches,
                           std::span<const size_t> positions) {
  for (const auto &[key, trace] : tracer.traces) {
    for (const EpisodeRef &episode : trace->episodes)
      add(episode);
    std::set<std::pair<size_t, size_t>> arrows;
    auto addArrow = [&](const EpisodeRef &source, const EpisodeRef &wait) {
      if (source->isRecordable)
        arrows.insert({add(source), add(wait)});
    };
    for (const auto &[source, wait] : trace->arrows)
      addArrow(source, wait);
    for (const Watch &watch : trace->watches) {
      for (const EpisodeRef &episode : watch.listEpisodes())
        if (episode->isRecordable)
          add(episode);
      if (watch.link.wait)
        addArrow(watch.link.signal, watch.link.wait);
      if (tracer.findWatch(watch.position, watch.index) == &watch)
        recording.marks.push_back(
            {positions[watch.position], add(watch.episode)});
    }
    for (auto [from, to] : arrows)
      recording.arrows.push_back({from, to});
  }
  std::ranges::sort(recording.marks, {}, [](const Recording::Mark &mark) {
    return std::pair(mark.finding, mark.slice);
  });
  addTracks();
  addSlices();
  compressTime();
  addOmissions(launches);
  return std::move(recording);
}

Recording mgpu::rt::makeRecording(const Tracer &tracer, int64_t launches,
                                  std::span<const size_t> positions) {
  return Recorder(tracer).record(launches, positions);
}
