//===- ClusterTrace.cpp - What is kept of one cluster's run ---------------===//

#include "Explain/ClusterTrace.h"

#include "Explain/Tracer.h"
#include "Support/Text.h"

using namespace mgpu::rt;

/// How many ops the recording shows around each side of a finding.
static constexpr int64_t opsBefore = 400, opsAfter = 150;

AgentTrace &ClusterTrace::addAgent(const Timeline &timeline,
                                   AgentTrace *whole) {
  AgentTrace &agent = agents.emplace_back(*this, timeline, whole);
  if (isResident)
    tracer.noteAgent(agent.id, {number, {agent.component, 1, 0}});
  return agent;
}

std::optional<Moment> ClusterTrace::findStart(const AgentId &id) const {
  auto own = std::ranges::find(agents, id, &AgentTrace::id);
  if (own != agents.end())
    return Moment{number, {own->component, 1, 0}};
  return isResident ? tracer.findAgent(id) : std::nullopt;
}

bool ClusterTrace::explainsDeadlock() const {
  return std::ranges::any_of(watches, [](const Watch &watch) {
    return watch.side.match == Side::Blocked;
  });
}

bool ClusterTrace::keep(const EpisodeRef &episode) {
  latestOp = std::max(latestOp, episode->event.op);
  end = std::max({end, episode->start, episode->end});
  auto isNear = [&](const Watch &watch) {
    int64_t distance = int64_t{latestOp} - watch.side.op;
    return watch.side.match != Side::ByAddress && distance >= -opsBefore &&
           distance <= opsAfter;
  };
  if (!isRecorded ||
      (++offered > episodesAtStart && std::ranges::none_of(watches, isNear)))
    return false;
  episodes.push_back(episode);
  return true;
}

void ClusterTrace::log(const Episode &episode, std::string_view object,
                       const std::function<std::string()> &describe) const {
  const AgentId &agent = episode.event.agent;
  if (tracer.logs(agent, object))
    tracer.log(episode.event.site,
               concat(term(Term::Launch, launch), agent, ": ", describe(),
                      episode.describeIteration()));
}

void ClusterTrace::start(const EpisodeRef &work) {
  // Of work that nobody waits for, only the oldest and the latest are held.
  constexpr size_t maxHeld = 2 * episodesAtStart;
  const Stamp &stamp = work->event.stamp;
  std::deque<EpisodeRef> &queue = inFlight[{stamp.component, stamp.width}];
  queue.push_back(work);
  if (queue.size() <= 2 * maxHeld)
    return;
  auto isSpare = [&](const EpisodeRef &old) { return old.use_count() == 1; };
  auto latest = queue.end() - maxHeld;
  queue.erase(std::remove_if(queue.begin(), latest, isSpare), latest);
}

std::vector<EpisodeRef> ClusterTrace::takeFinished(const Viewpoint &agent) {
  std::vector<EpisodeRef> over;
  for (auto entry = inFlight.begin(); entry != inFlight.end();) {
    std::deque<EpisodeRef> &queue = entry->second;
    for (; !queue.empty(); queue.pop_front()) {
      if (queue.front()->isOver())
        continue;
      if (!queue.front()->precedes(agent))
        break;
      over.push_back(std::move(queue.front()));
    }
    entry = queue.empty() ? inFlight.erase(entry) : std::next(entry);
  }
  return over;
}

FlagChannels &ClusterTrace::getFlags(Space space) {
  return space == Space::Global && isResident ? tracer.flags : flags;
}

void ClusterTrace::catchUp(AgentTrace &agent, OpNumber op) {
  if (finished)
    return;
  for (Watch &watch : watches) {
    const Side &side = watch.side;
    if (!watch.episode && side.match == Side::Exact && side.op < op &&
        side.agent == agent.id)
      watch.notice(
          agent.recall(side.site, side.op, Activity::Access, side.what),
          nullptr, nullptr);
  }
}

void ClusterTrace::notice(const EpisodeRef &episode, const View *view,
                          const std::byte *mask) {
  for (Watch &watch : watches)
    watch.notice(episode, view, mask);
}

void ClusterTrace::noteWait(const EpisodeRef &wait, const ChannelRef &on,
                            int64_t round) {
  for (Watch &watch : watches)
    watch.noteWait(wait, on, round);
}

void ClusterTrace::endWait(const EpisodeRef &wait,
                           std::vector<EpisodeRef> sources,
                           const Viewpoint &waiter) {
  // One wait can end a million MMAs.
  constexpr ptrdiff_t maxArrows = 32;
  for (Watch &watch : watches)
    if (watch.other)
      watch.endWait(wait, sources, waiter, findStart(watch.other->agent));
  if (!keep(wait))
    return;
  for (auto source = sources.end() - std::min(std::ssize(sources), maxArrows);
       source != sources.end(); ++source)
    if ((*source)->isRecordable)
      arrows.emplace_back(std::move(*source), wait);
}

void ClusterTrace::noteGroupWait(const EpisodeRef &wait, Engine engine) {
  for (Watch &watch : watches)
    watch.noteGroupWait(wait, engine);
}

void ClusterTrace::noteArrival(const EpisodeRef &arrival,
                               const ChannelRef &on) {
  for (Watch &watch : watches)
    watch.noteArrival(arrival, on);
}

void ClusterTrace::finish() {
  if (finished)
    return;
  for (AgentTrace &agent : agents) {
    agent.isBlocked = agent.isLive;
    catchUp(agent, UINT32_MAX);
    if (agent.wait && isRecorded) {
      ++offered;
      episodes.push_back(agent.wait->episode);
    }
    for (Watch &watch : watches)
      if (watch.side.match == Side::Blocked && watch.side.agent == agent.id)
        watch.episode = agent.wait
                            ? agent.wait->episode
                            : agent.recall(watch.side.site, watch.side.op,
                                           Activity::Wait, "endless loop");
  }
  finished = true;
  inFlight.clear();
}
