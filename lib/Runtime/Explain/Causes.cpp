//===- Causes.cpp - Tells consequences from defects of their own ----------===//
//
// A finding is folded only where the change that repairs its cause can be
// expected to repair it too. Being later, or being nearby, is not enough.
//
//===----------------------------------------------------------------------===//

#include "Explain/Conclusions.h"

#include <numeric>

using namespace mgpu::rt;

namespace {
/// A finding, with its sides as the rerun saw them. These may be null.
struct Suspect {
  Kind getKind() const { return getInfo(incident.check).kind; }
  bool isPair() const { return incident.isPair && second && first; }

  const Incident &incident;
  const Watch *second, *first;
};
} // namespace

static bool shareCluster(const Episode &left, const Episode &right) {
  return left.launch == right.launch && left.cluster == right.cluster;
}

/// A wait that takes a phase twice lets its agent run ahead of those that
/// signal the barrier.
static bool followsRepeatedWait(const Suspect &effect, const Suspect &cause) {
  if (cause.incident.check != Check::LappedWait || !cause.isPair() ||
      !cause.first->repeat || !cause.first->channel || !effect.isPair() ||
      (effect.getKind() != Kind::DataRace &&
       effect.getKind() != Kind::BarrierPhase))
    return false;
  const Episode &wait = *cause.first->repeat;
  const Episode &early = *effect.second->episode;
  const Episode &late = *effect.first->episode;
  auto isAhead = [&](const Episode &own, const Episode &other) {
    return shareCluster(own, wait) &&
           overlap(own.event.agent, wait.event.agent) &&
           own.event.op > wait.event.op &&
           std::ranges::any_of(cause.first->channel->signallers,
                               [&](const AgentId &signaller) {
                                 return overlap(signaller, other.event.agent);
                               });
  };
  // One that repeats a phase of its own has a defect of its own.
  if (effect.incident.check == Check::LappedWait && effect.first->repeat)
    return false;
  return isAhead(early, late) || isAhead(late, early);
}

/// Whatever makes the later op of `cause` follow its earlier one does the same
/// for `effect`.
static bool lacksSameOrder(const Suspect &effect, const Suspect &cause) {
  Kind kind = cause.getKind();
  if (!cause.isPair() || !effect.isPair() || effect.getKind() != kind ||
      (kind != Kind::DataRace && kind != Kind::MissingFence) ||
      (kind == Kind::MissingFence &&
       effect.incident.check != cause.incident.check))
    return false;
  const Event &causeLater = cause.second->episode->event;
  const Event &effectLater = effect.second->episode->event;
  const Episode &causeEarlier = *cause.first->episode;
  const Episode &effectEarlier = *effect.first->episode;
  const Stamp &needed = causeEarlier.event.stamp;
  const Stamp &stamp = effectEarlier.event.stamp;
  if (!shareCluster(causeEarlier, effectEarlier) ||
      !shareCluster(*cause.second->episode, *effect.second->episode) ||
      causeLater.agent != effectLater.agent || effectLater.op < causeLater.op ||
      stamp.component != needed.component)
    return false;
  const Side &own = effect.first->side;
  const Side &other = cause.first->side;
  // One wait covers all the buffers of some work.
  if (causeEarlier.isWork() && kind == Kind::DataRace)
    return stamp.time == needed.time ||
           (stamp.time < needed.time && own.buffer == other.buffer);
  // Different buffers are mostly meant to have different barriers.
  return own.buffer == other.buffer &&
         effectEarlier.event.op <= causeEarlier.event.op;
}

/// Returns the barrier that would tell other agents that an op is over.
static const Channel *getCarrier(const Watch &watch) {
  return (watch.episode->isWork() && watch.channel ? watch.channel
                                                   : watch.nextChannel)
      .get();
}

static bool isNeverAwaited(const Watch &watch) {
  return watch.episode->isWork() && !watch.episode->isOver();
}

/// One barrier's phases are kept apart by another, whose protocol is broken or
/// whose wait is missing.
static bool restsOnBrokenBarrier(const Suspect &effect, const Suspect &cause) {
  if (effect.getKind() != Kind::BarrierPhase || !effect.isPair() ||
      !cause.second ||
      !shareCluster(*effect.second->episode, *cause.second->episode))
    return false;
  const Channel *carrier = getCarrier(*effect.first);
  if (!carrier)
    return false;
  const AgentId &waiter = effect.second->side.agent;
  if (carrier->array == cause.incident.barriers)
    return std::ranges::any_of(carrier->passages, [&](const auto &passage) {
      return overlap(passage.wait->event.agent, waiter);
    });
  return cause.getKind() == Kind::DataRace && cause.isPair() &&
         getCarrier(*cause.first) == carrier &&
         (cause.second->side.agent == waiter || isNeverAwaited(*cause.first));
}

/// Nothing ever waits for the work of some op.
static bool racesWithSameWork(const Suspect &effect, const Suspect &cause) {
  return effect.getKind() == Kind::DataRace && effect.isPair() &&
         cause.getKind() == Kind::DataRace && cause.isPair() &&
         isNeverAwaited(*effect.first) && isNeverAwaited(*cause.first) &&
         effect.first->side.site == cause.first->side.site;
}

/// The wait that a race lacks is also missed when the block ends.
static bool lacksSameWait(const Suspect &effect, const Suspect &cause) {
  if (cause.getKind() != Kind::DataRace || !cause.isPair() || !effect.second ||
      !shareCluster(*effect.second->episode, *cause.first->episode))
    return false;
  Check check = effect.incident.check;
  auto outlives = [&](const Watch *watch) {
    return isNeverAwaited(*watch) && watch->side.site == effect.incident.site;
  };
  if (check == Check::WorkOutlivesBlock || check == Check::StoreOutlivesBlock)
    return outlives(cause.first) ||
           (outlives(cause.second) &&
            cause.second->side.agent != cause.first->side.agent);
  return check == Check::UnobservedAtEnd &&
         (cause.first->nextArrival == effect.second->episode ||
          cause.second->nextArrival == effect.second->episode);
}

/// Agents are blocked on a barrier whose protocol was already broken.
static bool hangsOn(const Tracer &tracer, const Suspect &effect,
                    const Suspect &cause) {
  if (effect.incident.check != Check::Deadlock || !cause.second ||
      cause.incident.launch != effect.incident.launch ||
      cause.incident.barriers.empty())
    return false;
  return std::ranges::count(tracer.deadlock.arrays, cause.incident.barriers) >
         0;
}

std::vector<size_t> mgpu::rt::foldConsequences(const Tracer &tracer,
                                               std::vector<Finding> &findings) {
  std::vector<Suspect> subjects;
  std::vector<size_t> watched;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Incident &incident = tracer.incidents[i];
    bool isWatched = !incident.sides.empty();
    subjects.push_back({incident, isWatched ? tracer.findWatch(i, 0) : nullptr,
                        isWatched ? tracer.findWatch(i, 1) : nullptr});
    if (isWatched)
      watched.push_back(i);
  }
  std::vector<size_t> roots(findings.size());
  std::iota(roots.begin(), roots.end(), 0);
  for (size_t effect : watched) {
    auto isCause = [&](size_t cause) {
      const Suspect &own = subjects[effect], &other = subjects[cause];
      return roots[cause] != effect &&
             findings[cause].severity >= findings[effect].severity &&
             (followsRepeatedWait(own, other) || lacksSameWait(own, other) ||
              (cause < effect &&
               (lacksSameOrder(own, other) || racesWithSameWork(own, other) ||
                restsOnBrokenBarrier(own, other))) ||
              hangsOn(tracer, own, other));
    };
    if (auto cause = std::ranges::find_if(watched, isCause);
        cause != watched.end())
      std::ranges::replace(roots, size_t{effect}, size_t{roots[*cause]});
  }

  // A group stands where its first finding stood.
  std::vector<size_t> firsts(findings.size(), SIZE_MAX);
  for (size_t i = 0; i < findings.size(); ++i)
    firsts[roots[i]] = std::min(firsts[roots[i]], i);
  std::vector<size_t> order(findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::tuple(firsts[roots[i]], roots[i] != i, i);
  });
  std::vector<size_t> positions(findings.size());
  std::vector<Finding> ordered;
  ordered.reserve(findings.size());
  for (size_t i : order) {
    positions[i] = ordered.size();
    ordered.push_back(std::move(findings[i]));
    if (roots[i] != i)
      ordered.back().cause = positions[roots[i]];
  }
  findings = std::move(ordered);
  return positions;
}
