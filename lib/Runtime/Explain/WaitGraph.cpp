//===- WaitGraph.cpp - Who waits for whom in a deadlock -------------------===//

#include "Explain/Conclusions.h"

#include "Support/Text.h"

#include <ranges>
#include <unordered_map>

using namespace mgpu::rt;

/// Longer lists are cut short.
static constexpr size_t maxBarriers = 6, maxSignals = 3, maxNames = 4,
                        maxCycle = 8;

namespace {
class WaitGraph {
public:
  explicit WaitGraph(std::span<const ClusterTrace *const> clusters);

  WaitAnalysis analyze();

private:
  using Wait = AgentTrace::OpenWait;
  /// An agent that would end a wait if it could go on.
  struct Edge {
    const AgentTrace *to;
    /// Null for a warp that its warpgroup waits for.
    const AgentTrace::Intent *intent;
  };

  template <typename... Parts>
  void add(Site site, const Parts &...text) {
    analysis.notes.push_back({site, concat(text...)});
  }
  std::string name(const AgentId &agent) const {
    return isOneBlock ? nameInBlock(agent) : concat(agent);
  }
  std::string list(std::span<const AgentId> agents) const;

  const Wait *getWait(const AgentTrace &agent) const;
  bool waitsForWarps(const AgentTrace &agent) const;
  std::vector<Edge> findEdges(const AgentTrace &agent) const;
  bool findCycle(const AgentTrace &from, std::vector<Edge> &path);
  std::string describeWait(const AgentTrace &agent) const;
  void addCycle(std::span<const Edge> cycle);
  void addDeadEnd(const AgentTrace &agent, const Wait &wait);
  void addLastSignals(const Wait &wait);

  std::vector<const AgentTrace *> all, blocked;
  bool isOneBlock;
  std::unordered_map<const AgentTrace *, std::vector<Edge>> edges;
  /// For `findCycle`: whether each agent that it has met is on its path.
  std::unordered_map<const AgentTrace *, bool> isOnPath;
  WaitAnalysis analysis;
};
} // namespace

WaitGraph::WaitGraph(std::span<const ClusterTrace *const> clusters) {
  for (const ClusterTrace *cluster : clusters)
    for (const AgentTrace &agent : cluster->agents) {
      all.push_back(&agent);
      if (agent.isBlocked)
        blocked.push_back(&agent);
    }
  isOneBlock = all.size() > 1 && std::ranges::all_of(all, [&](auto *agent) {
                 return shareBlock(agent->id, all.front()->id);
               });
  for (const AgentTrace *agent : blocked)
    edges[agent] = findEdges(*agent);
}

std::string WaitGraph::list(std::span<const AgentId> agents) const {
  std::string text;
  for (const AgentId &agent : agents | std::views::take(maxNames))
    text += concat(text.empty() ? "" : ", ", name(agent));
  if (agents.size() > maxNames)
    text += concat(" and ", agents.size() - maxNames, " more");
  return text;
}

bool WaitGraph::waitsForWarps(const AgentTrace &agent) const {
  return std::ranges::count(blocked, &agent, &AgentTrace::whole) > 0;
}

/// An agent that is in no wait repeats a loop, perhaps around a flag.
const WaitGraph::Wait *WaitGraph::getWait(const AgentTrace &agent) const {
  const std::optional<Wait> &wait = agent.wait ? agent.wait : agent.lastWait;
  if (!wait || !wait->channel || waitsForWarps(agent))
    return nullptr;
  return agent.wait || wait->channel->kind == Channel::Flag ? &*wait : nullptr;
}

/// Returns whether `agent` has already done its part for a wait.
static bool hasArrived(const AgentId &agent, const AgentTrace::OpenWait &wait) {
  return std::ranges::any_of(wait.channel->signals, [&](const auto &signal) {
    return overlap(signal.episode->event.agent, agent) &&
           (wait.channel->kind == Channel::Flag
                ? overlap(agent, wait.episode->event.agent)
                : signal.round == wait.round && !signal.isDelivery);
  });
}

/// Returns the signal by which `agent` would bring a wait nearer to its end.
static const AgentTrace::Intent *findHelp(const AgentTrace &agent,
                                          const AgentTrace::OpenWait &wait) {
  const Channel &channel = *wait.channel;
  bool lacksBytes = channel.countedRound == wait.round &&
                    channel.delivered < channel.announced;
  for (const AgentTrace::Intent &intent : agent.intents) {
    if (intent.channel != wait.channel || (intent.isDelivery && !lacksBytes))
      continue;
    // A second arrival, and all that follows it, is meant for a later phase.
    return intent.isDelivery || !hasArrived(agent.id, wait) ? &intent : nullptr;
  }
  return nullptr;
}

std::vector<WaitGraph::Edge>
WaitGraph::findEdges(const AgentTrace &agent) const {
  std::vector<Edge> found;
  const Wait *wait = getWait(agent);
  for (const AgentTrace *other : blocked) {
    if (other->whole == &agent)
      found.push_back({other, nullptr});
    // Attempts on a lock write to it, but free nobody.
    const Wait *others = getWait(*other);
    if (!wait || (other != &agent && wait->channel->kind == Channel::Flag &&
                  others && others->channel == wait->channel))
      continue;
    if (const AgentTrace::Intent *intent = findHelp(*other, *wait))
      found.push_back({other, intent});
  }
  // An agent's own later signal is the least likely to be the one meant.
  if (auto own = std::ranges::find(found, &agent, &Edge::to);
      own != found.end())
    std::rotate(own, own + 1, found.end());
  return found;
}

/// On success, `path` ends with an edge back to `from` or into `path`.
bool WaitGraph::findCycle(const AgentTrace &from, std::vector<Edge> &path) {
  auto [known, isNew] = isOnPath.try_emplace(&from, true);
  if (!isNew)
    return known->second;
  for (const Edge &edge : edges.at(&from)) {
    path.push_back(edge);
    if (findCycle(*edge.to, path))
      return true;
    path.pop_back();
  }
  isOnPath[&from] = false;
  return false;
}

std::string WaitGraph::describeWait(const AgentTrace &agent) const {
  if (waitsForWarps(agent))
    return "waits for its warps";
  const Wait *wait = getWait(agent);
  return wait ? concat("waits for ", wait->channel->describe(wait->round),
                       wait->episode->describeIteration())
              : "is blocked";
}

void WaitGraph::addCycle(std::span<const Edge> cycle) {
  std::string start = name(cycle.back().to->id);
  std::string text = start;
  for (const Edge &edge : cycle | std::views::take(maxCycle))
    text += concat(&edge == cycle.data() ? " waits for " : ", which waits for ",
                   cycle.size() == 1 ? "itself" : name(edge.to->id));
  if (cycle.size() > maxCycle)
    text += concat(", and so on through ", plural(cycle.size(), "agent"),
                   " back to ", start);
  add(noSite, "the waits form a cycle: ", text);
  for (const Edge &edge : cycle | std::views::take(maxCycle))
    if (edge.intent)
      add(edge.intent->site, name(edge.to->id), " would signal ",
          edge.intent->channel->name, " here, but first ",
          describeWait(*edge.to));
}

void WaitGraph::addDeadEnd(const AgentTrace &agent, const Wait &wait) {
  const Channel &channel = *wait.channel;
  std::string owed = concat(name(agent.id), " ", describeWait(agent));
  Site site = wait.episode->event.site;
  if (channel.kind == Channel::MBarrier && channel.countedRound == wait.round &&
      channel.announced != channel.delivered)
    return add(site, owed, ". Arrivals announce ",
               plural(channel.announced, "byte"), " there and copies bring ",
               channel.delivered, ", but the two must be equal");
  auto count = std::ranges::count_if(channel.signals, [&](const auto &signal) {
    return signal.round == wait.round && !signal.isDelivery;
  });
  const char *hint = "";
  if (channel.kind != Channel::Flag && count > 0)
    hint = ": check how many arrivals it is set to take";
  else if (!channel.signals.empty())
    hint = ": a signal is missing, or this wait is one too many";
  // One that never got to its end may have a signal further on.
  bool isCertain = std::ranges::none_of(blocked, &AgentTrace::isLive);
  add(site, owed, ", and no blocked agent ",
      isCertain ? "would go on to" : "is about to", " signal that", hint);

  std::vector<AgentId> former, idle;
  for (const AgentTrace *other : all)
    if (!other->whole && !other->isBlocked)
      (std::ranges::any_of(
           channel.signallers,
           [&](const AgentId &id) { return overlap(id, other->id); })
           ? former
           : idle)
          .push_back(other->id);
  if (!former.empty())
    add(noSite, "exited after signalling ", channel.name, ": ", list(former));
  if (!idle.empty())
    add(noSite, "exited without ever signalling ", channel.name, ": ",
        list(idle));
}

void WaitGraph::addLastSignals(const Wait &wait) {
  const Channel &channel = *wait.channel;
  const auto &signals = channel.signals;
  if (signals.empty())
    add(noSite, "nothing has ever signalled ", channel.name);
  for (size_t left = std::min(signals.size(), maxSignals); left > 0; --left) {
    const auto &[episode, round, isDelivery] = signals[signals.size() - left];
    if (left == maxSignals && round != wait.round)
      continue;
    add(episode->event.site, left == 1 ? "the last" : "an earlier",
        " signal to ", channel.name, ": ", episode->describe(),
        isDelivery && channel.kind == Channel::MBarrier
            ? concat(" for phase ", round)
            : "",
        " by ", name(episode->event.agent), episode->describeIteration());
  }
}

WaitAnalysis WaitGraph::analyze() {
  // One block's barrier stands for those of the same name in the others.
  std::vector<const Wait *> waits;
  auto isNew = [&](const Wait *wait) {
    if (!wait || std::ranges::any_of(waits, [&](const Wait *known) {
          return known->channel->name == wait->channel->name;
        }))
      return false;
    waits.push_back(wait);
    return waits.size() <= maxBarriers;
  };
  // A wait that nobody would end is at fault, whatever else waits in circles.
  for (const AgentTrace *agent : blocked)
    if (edges.at(agent).empty() && isNew(getWait(*agent)))
      addDeadEnd(*agent, *getWait(*agent));

  std::vector<Edge> path;
  for (const AgentTrace *agent : blocked) {
    if (!findCycle(*agent, path))
      continue;
    auto entry = std::ranges::find(path, path.back().to, &Edge::to);
    addCycle({entry + 1 == path.end() ? path.begin() : entry + 1, path.end()});
    break;
  }
  for (const AgentTrace *agent : blocked) {
    const std::vector<Edge> &own = edges.at(agent);
    if (isNew(getWait(*agent)) && path.empty() && !own.empty() &&
        own.front().intent)
      add(own.front().intent->site, name(agent->id), " waits for ",
          name(own.front().to->id), ", which would signal ",
          own.front().intent->channel->name, " here");
  }
  for (const Wait *wait : waits | std::views::take(maxBarriers))
    addLastSignals(*wait);
  for (const Wait *wait : waits)
    analysis.arrays.push_back(wait->channel->array);
  return std::move(analysis);
}

WaitAnalysis
mgpu::rt::analyzeWaits(std::span<const ClusterTrace *const> blocked) {
  return WaitGraph(blocked).analyze();
}
