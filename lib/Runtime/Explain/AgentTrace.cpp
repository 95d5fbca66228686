//===- AgentTrace.cpp - Listens to one agent ------------------------------===//

#include "Explain/AgentTrace.h"

#include "Explain/ClusterTrace.h"
#include "Memory/Footprint.h"
#include "Support/Text.h"

using namespace mgpu::rt;

/// Naming the bytes of a swizzled tile takes long, and its corners say as much.
static std::string describeView(const View &view) {
  const Buffer &buffer = *view.buffer;
  if (view.sizeInside() == 0)
    return concat("no element of '", buffer.name, "'");
  if (buffer.space == Space::Tensor ||
      (buffer.tiling.empty() && buffer.swizzle == 0))
    return describeElements(buffer, getFootprint(view));
  int64_t last = view.offset;
  for (const Dim &dim : view.dims())
    last += dim.offsetOf(dim.size - 1);
  Footprint corners;
  for (int64_t offset : {view.firstOffset(), last})
    corners.push_back(
        {swizzleAddress(view.addressOf(offset), buffer.swizzle), 1});
  return describeElements(buffer, corners);
}

static std::function<std::string()>
nameAccess(const View &view, const AgentTrace::Manner &manner) {
  return [view, manner] {
    Access access;
    access.engine = manner.engine;
    access.effect = manner.effect;
    access.scope = manner.scope;
    access.buffer = view.buffer;
    return concat(describeAction(access), " of ", describeView(view),
                  view.peer == noPeer ? "" : concat(" in rank ", view.peer));
  };
}

static std::function<std::string()> nameAs(std::string name) {
  return [name = std::move(name)] { return name; };
}

/// A channel holds its episodes, so they may not hold it.
static std::function<std::string()> nameUse(const char *verb,
                                            const Channel &channel,
                                            int64_t round, int64_t bytes = 0) {
  return [verb, kind = channel.kind, name = channel.name, round, bytes] {
    return concat(verb, " ", Channel{kind, name}.describe(round),
                  bytes > 0 ? " with " + plural(bytes, "byte") : "");
  };
}

AgentTrace::AgentTrace(ClusterTrace &cluster, const Timeline &timeline,
                       AgentTrace *whole)
    : id(timeline.agent), component(timeline.now().stamp.component),
      whole(whole), isLive(!whole), cluster(cluster), timeline(timeline) {}

bool AgentTrace::looksAhead() const { return cluster.isFinished(); }

Viewpoint AgentTrace::getViewpoint() const {
  return {&timeline, cluster.number};
}

void AgentTrace::startOp() {
  if (wait && !looksAhead()) {
    Episode &test = *wait->episode;
    test.describe = [name = test.describe] { return name() + ", in vain"; };
    test.end = ++time;
    cluster.keep(wait->episode);
    wait.reset();
  }
  cluster.catchUp(*this, timeline.op);
}

EpisodeRef AgentTrace::recall(Site site, OpNumber op, Activity activity,
                              std::string name) {
  return std::make_shared<Episode>(Episode{{{component, 1, 0}, id, site, op},
                                           cluster.launch,
                                           cluster.number,
                                           activity,
                                           nameAs(std::move(name)),
                                           loops,
                                           time,
                                           ++time,
                                           cluster.isRecorded});
}

EpisodeRef AgentTrace::make(Activity activity,
                            std::function<std::string()> describe) {
  return std::make_shared<Episode>(
      Episode{timeline.now(), cluster.launch, cluster.number, activity,
              std::move(describe), loops, time, time, cluster.isRecorded});
}

EpisodeRef AgentTrace::pass(Activity activity,
                            std::function<std::string()> describe) {
  startOp();
  EpisodeRef episode = make(activity, std::move(describe));
  episode->end = ++time;
  cluster.keep(episode);
  cluster.notice(episode);
  return episode;
}

void AgentTrace::enterLoop(Site loop, int64_t first, int64_t stride) {
  cluster.catchUp(*this, timeline.op + 1);
  loops.push_back({loop, first, stride});
}

void AgentTrace::exitLoop() {
  cluster.catchUp(*this, timeline.op + 1);
  if (!loops.empty())
    loops.pop_back();
}

bool AgentTrace::step(int64_t steps) {
  constexpr int64_t stepsToLookAhead = 20'000;
  if (looksAhead()) {
    stepsAtLookAhead = stepsAtLookAhead.value_or(steps);
    return steps - *stepsAtLookAhead < stepsToLookAhead;
  }
  cluster.catchUp(*this, timeline.op);
  if (!loops.empty() && loops.back().loop == timeline.site)
    ++loops.back().count;
  return true;
}

void AgentTrace::startWarp() {
  whole->startOp();
  isLive = true;
  loops = whole->loops;
  time = std::max(time, whole->time);
}

void AgentTrace::endWarp() {
  cluster.catchUp(*this, timeline.op + 1);
  startOp();
  isLive = false;
  whole->time = std::max(whole->time, time);
}

void AgentTrace::park() {
  if (!looksAhead())
    endWarp();
}

void AgentTrace::unpark() {
  isLive = true;
  time = std::max(time, whole->time);
}

void AgentTrace::follow(const AgentTrace &lane) { loops = lane.loops; }

void AgentTrace::joinWarps() {
  if (looksAhead())
    return;
  // Work that the warps share is over only once each has waited for it.
  std::vector<EpisodeRef> finished = cluster.takeFinished(getViewpoint());
  if (!finished.empty())
    close(make(Activity::Wait, nameAs("wait for its warps")),
          std::move(finished));
}

void AgentTrace::exit() {
  cluster.catchUp(*this, timeline.op + 1);
  startOp();
  isLive = false;
}

void AgentTrace::issue(const View &view, const std::byte *mask,
                       const Manner &manner) {
  // A gather has a part for each row, and a scatter has work for each.
  constexpr size_t maxWorks = 8;
  constexpr size_t maxParts = 4;
  Activity activity =
      manner.engine == Engine::Wgmma || manner.engine == Engine::Tcgen05Mma
          ? Activity::Mma
          : Activity::Copy;
  if (issuer != timeline.op) {
    issuer = timeline.op;
    works.clear();
    pass(activity, [engine = manner.engine] {
      return concat("issue ", nameEngine(engine));
    });
  }
  std::function<std::string()> name = nameAccess(view, manner);
  auto known = std::ranges::find_if(works, [&](const auto &work) {
    return work.first->event.stamp == manner.completion;
  });
  EpisodeRef work;
  if (known == works.end()) {
    work = make(activity, name);
    work->event.stamp = manner.completion;
    work->engine = manner.engine;
    cluster.start(work);
    if (works.size() < maxWorks) {
      cluster.keep(work);
      works.push_back({work, {view.buffer}});
    }
  } else {
    work = known->first;
    std::vector<const Buffer *> &parts = known->second;
    if (parts.size() < maxParts &&
        std::ranges::count(parts, view.buffer) == 0) {
      parts.push_back(view.buffer);
      work->describe = [before = work->describe, name] {
        return concat(before(), ", ", name());
      };
    }
  }
  cluster.notice(work, &view, mask);
  cluster.log(*work, view.buffer->name, name);
}

void AgentTrace::access(const View &view, const std::byte *mask,
                        const Manner &manner) {
  if (looksAhead())
    return;
  if (isAsync(manner.engine))
    return issue(view, mask, manner);
  EpisodeRef episode = pass(Activity::Access, nameAccess(view, manner));
  cluster.notice(episode, &view, mask);
  cluster.log(*episode, view.buffer->name, episode->describe);
}

void AgentTrace::act(Activity activity, std::string name,
                     std::string_view object) {
  if (looksAhead())
    return;
  EpisodeRef episode = pass(activity, nameAs(std::move(name)));
  cluster.log(*episode, object, episode->describe);
}

void AgentTrace::intend(const ChannelRef &channel, bool isDelivery) {
  AgentTrace &blocked = whole && !isBlocked ? *whole : *this;
  if (std::ranges::none_of(blocked.intents, [&](const Intent &known) {
        return known.channel == channel && known.isDelivery == isDelivery;
      }))
    blocked.intents.push_back({channel, timeline.site, isDelivery});
}

static void countBytes(Channel &channel, int64_t round, int64_t announced,
                       int64_t delivered) {
  if (std::exchange(channel.countedRound, round) != round)
    channel.announced = channel.delivered = 0;
  channel.announced += std::clamp<int64_t>(announced, 0, maxElements);
  channel.delivered += delivered;
}

void AgentTrace::arrive(const ChannelRef &channel, int64_t round,
                        int64_t bytes) {
  if (looksAhead())
    return intend(channel, /*isDelivery=*/false);
  EpisodeRef episode =
      pass(Activity::Arrive, nameUse("arrive on", *channel, round, bytes));
  countBytes(*channel, round, bytes, 0);
  channel->add({episode, round, /*isDelivery=*/false});
  cluster.noteArrival(episode, channel);
  cluster.log(*episode, channel->array, episode->describe);
}

void AgentTrace::expect(const ChannelRef &channel, int64_t round,
                        int64_t bytes) {
  if (looksAhead())
    return;
  EpisodeRef episode =
      pass(Activity::Arrive, nameUse("expect_tx on", *channel, round, bytes));
  countBytes(*channel, round, bytes, 0);
  cluster.log(*episode, channel->array, episode->describe);
}

void AgentTrace::deliver(const ChannelRef &channel, int64_t round,
                         int64_t bytes, const Stamp &completion) {
  if (looksAhead())
    return intend(channel, /*isDelivery=*/true);
  countBytes(*channel, round, 0, bytes);
  for (const auto &[work, parts] : works) {
    if (issuer != timeline.op || work->event.stamp != completion)
      continue;
    if (channel->signals.empty() || channel->signals.back().episode != work)
      channel->add({work, round, /*isDelivery=*/true});
    cluster.noteArrival(work, channel);
    cluster.log(*work, channel->array,
                nameUse("complete_tx on", *channel, round, bytes));
  }
}

void AgentTrace::startWait(const ChannelRef &channel, int64_t round) {
  if (looksAhead())
    return;
  if (wait && wait->channel == channel && wait->round == round) {
    // A test is tried again, or gives way to a wait.
    wait->episode->event = timeline.now();
    wait->episode->loops = loops;
  } else {
    startOp();
    wait = {make(Activity::Wait, nameUse("wait for", *channel, round)), channel,
            round};
    cluster.log(*wait->episode, channel->array, wait->episode->describe);
  }
  cluster.noteWait(wait->episode, channel, round);
}

void AgentTrace::startWait(const char *what) {
  if (looksAhead())
    return;
  startOp();
  wait = {make(Activity::Wait, nameAs(what)), nullptr, 0};
  cluster.notice(wait->episode);
  cluster.log(*wait->episode, "", wait->episode->describe);
}

void AgentTrace::close(const EpisodeRef &episode,
                       std::vector<EpisodeRef> sources) {
  for (const EpisodeRef &source : sources) {
    if (!source->isOver()) {
      source->end = std::max(source->start, time) + 1;
      source->observer = episode;
    }
    time = std::max(time, source->end);
  }
  episode->end = ++time;
  cluster.endWait(episode, std::move(sources), getViewpoint());
}

/// Returns the signals that a wait on a flag has just taken.
static std::vector<EpisodeRef>
findSources(const Channel &flag, const Episode &wait, const Viewpoint &waiter) {
  auto last = std::ranges::find_if(flag.passages, [&](const auto &passage) {
    return passage.wait->event.agent == wait.event.agent;
  });
  std::vector<EpisodeRef> sources;
  EpisodeRef latest;
  for (const Channel::Signal &signal : flag.signals) {
    const Episode &sent = *signal.episode;
    if ((last != flag.passages.end() && signal.round <= last->round) ||
        (!sent.isWork() && sent.event.agent == wait.event.agent))
      continue;
    if (sent.precedes(waiter))
      sources.push_back(signal.episode);
    else if (!sent.isWork())
      latest = signal.episode;
  }
  // Clocks do not show a relaxed signal from another cluster.
  if (sources.empty() && latest)
    sources.push_back(latest);
  return sources;
}

static void addPassage(Channel &channel, const EpisodeRef &wait,
                       int64_t round) {
  constexpr size_t maxPassages = 64;
  std::erase_if(channel.passages, [&](const Channel::Passage &passage) {
    return passage.wait->event.agent == wait->event.agent;
  });
  if (channel.passages.size() == maxPassages)
    channel.passages.erase(channel.passages.begin());
  channel.passages.push_back({wait, round});
}

void AgentTrace::endWait() {
  if (!wait || looksAhead())
    return;
  lastWait = std::exchange(wait, std::nullopt);
  const auto &[episode, channel, round] = *lastWait;
  std::vector<EpisodeRef> sources;
  if (channel && channel->kind == Channel::Flag) {
    sources = findSources(*channel, *episode, getViewpoint());
    // The agent's later waits take only later signals.
    if (!sources.empty())
      addPassage(*channel, episode,
                 std::ranges::find(channel->signals, sources.back(),
                                   &Channel::Signal::episode)
                     ->round);
  } else if (channel) {
    addPassage(*channel, episode, round);
    for (const Channel::Signal &signal : channel->signals)
      if (signal.round == round &&
          (signal.isDelivery || signal.episode->event.op != episode->event.op))
        sources.push_back(signal.episode);
  }
  size_t signals = sources.size();
  for (EpisodeRef &work : cluster.takeFinished(getViewpoint()))
    if (std::ranges::count(std::span(sources).first(signals), work) == 0)
      sources.push_back(std::move(work));
  close(episode, std::move(sources));
  if (channel)
    cluster.log(*episode, channel->array, nameUse("pass", *channel, round));
}

void AgentTrace::waitForGroups(Engine engine, const char *what,
                               int64_t pending) {
  if (looksAhead())
    return;
  startOp();
  EpisodeRef episode = make(Activity::Wait, [what, pending] {
    return concat("wait for ", what,
                  pending > 0 ? ", all but " + plural(pending, "group") : "");
  });
  cluster.notice(episode);
  close(episode, cluster.takeFinished(getViewpoint()));
  cluster.noteGroupWait(episode, engine);
  cluster.log(*episode, "", episode->describe);
}

ChannelRef AgentTrace::getFlag(const View &element,
                               std::pair<int64_t, int64_t> name) {
  ChannelRef &flag = cluster.getFlags(element.buffer->space)[name];
  if (!flag)
    flag = std::make_shared<Channel>(
        Channel{Channel::Flag, describeView(element), element.buffer->name});
  return flag;
}

void AgentTrace::useFlag(const ChannelRef &flag, const View &element,
                         const Manner &manner, bool reads, bool signals) {
  if (looksAhead()) {
    if (signals)
      intend(flag, /*isDelivery=*/false);
    return;
  }
  if (signals) {
    // A flag has no rounds, so these number its signals.
    auto add = [&](const EpisodeRef &episode) {
      flag->add({episode, ++flag->countedRound, episode->isWork()});
    };
    if (issuer == timeline.op) {
      for (const auto &[work, parts] : works)
        add(work);
      cluster.log(*works.front().first, flag->array,
                  nameUse("signal", *flag, 0));
    } else {
      EpisodeRef episode = pass(Activity::Arrive, nameAccess(element, manner));
      add(episode);
      cluster.notice(episode, &element, nullptr);
      cluster.noteArrival(episode, flag);
      cluster.log(*episode, flag->array, episode->describe);
    }
  }
  if (reads) {
    startWait(flag);
    cluster.notice(wait->episode, &element, nullptr);
  }
}
