//===- Explanation.cpp - Says how a finding came about --------------------===//

#include "Explain/Conclusions.h"

#include "Support/Text.h"

using namespace mgpu::rt;

static std::string nameSide(const Side &side) { return "the " + side.what; }

static std::string describeCount(const Iteration &iteration) {
  // It wraps as the loop's own index would.
  auto index = static_cast<int64_t>(
      static_cast<uint64_t>(iteration.first) +
      (static_cast<uint64_t>(iteration.count) * iteration.stride));
  return concat("iteration ", iteration.count,
                iteration.stride == 0 || index == iteration.count
                    ? ""
                    : concat(" (index ", index, ")"));
}

namespace {
/// Explains why `second` is not sure to follow `first`.
class PairExplainer {
public:
  PairExplainer(const Watch &second, const Watch &first, Finding &finding)
      : second(second), first(first), finding(finding) {}

  void explain();

private:
  template <typename... Parts>
  void add(Site site, const Parts &...text) {
    finding.explanation.push_back({site, concat(text...)});
  }

  /// Leaves the block out if the finding is within one.
  std::string name(const AgentId &agent) const;
  std::string name(const Watch &watch) const;
  std::string describe(const Episode &episode) const;

  bool mayLackSlots() const;
  void addIterations();
  void addRepeat();
  void addLinks();
  void addLink(const Watch &to, const Watch &from);
  std::string place(const Episode &signal, const Watch &from) const;
  void addCompletion();
  void addNextArrival();

  bool isOneAgent() const {
    return overlap(first.side.agent, second.side.agent);
  }
  Kind getKind() const { return getInfo(finding.check).kind; }

  const Watch &second, &first;
  Finding &finding;
};
} // namespace

std::string PairExplainer::name(const AgentId &agent) const {
  if (first.side.agent == second.side.agent && agent == first.side.agent)
    return "the same agent";
  return shareBlock(agent, first.side.agent) &&
                 shareBlock(agent, second.side.agent)
             ? nameInBlock(agent)
             : concat(agent);
}

std::string PairExplainer::name(const Watch &watch) const {
  if (first.side.what != second.side.what)
    return nameSide(watch.side);
  if (first.side.agent == second.side.agent)
    return concat(&watch == &first ? "the earlier " : "the later ",
                  watch.side.what);
  return concat(nameSide(watch.side), " by ", name(watch.side.agent));
}

std::string PairExplainer::describe(const Episode &episode) const {
  return concat(episode.describe(), " by ", name(episode.event.agent),
                episode.describeIteration());
}

void PairExplainer::addIterations() {
  std::span<const Iteration> own = second.episode->loops;
  std::span<const Iteration> others = first.episode->loops;
  for (; !own.empty() && !others.empty() && own[0].loop == others[0].loop;
       own = own.subspan(1), others = others.subspan(1))
    add(own[0].loop, name(second), " is in ", describeCount(own[0]),
        " of this loop, and ", name(first), " in ", describeCount(others[0]));
  for (auto [watch, loops] : {std::pair(&second, own), {&first, others}})
    for (const Iteration &iteration : loops)
      add(iteration.loop, name(*watch), " is in ", describeCount(iteration),
          " of this loop");
}

void PairExplainer::addRepeat() {
  const Episode &again = *first.repeat;
  add(again.event.site, "this wait takes phase ", first.repeatedPhase,
      " twice: first", first.repeated->describeIteration().erase(0, 1),
      " and again", again.describeIteration().erase(0, 1),
      ", when it passes at once and holds nothing back. A barrier's parity "
      "flips with each phase that it completes, so its n-th phase needs parity "
      "n % 2");
  if (!finding.fix.empty())
    finding.fix += "; but first check the parity: the wait repeats a phase";
}

/// Says where a signal lies in relation to the op that it should cover.
std::string PairExplainer::place(const Episode &signal,
                                 const Watch &from) const {
  const Episode &op = *from.episode;
  if (!overlap(signal.event.agent, op.event.agent))
    return concat("; it has heard from ", name(op.event.agent),
                  " only through others");
  if (signal.event.op == op.event.op)
    return "";
  if (signal.event.op < op.event.op)
    return concat(", which comes before ", name(from));
  if (op.isWork() && (!op.observer || op.observer->event.op > signal.event.op))
    return concat(", which comes after ", name(from),
                  " has started, but before any wait that covers it");
  return concat(", which comes after ", name(from),
                getKind() == Kind::DataRace ? " but does not publish it" : "");
}

void PairExplainer::addLink(const Watch &to, const Watch &from) {
  const auto &[wait, signal] = to.link;
  add(wait->event.site, "the last synchronisation from ", name(from.side.agent),
      " to ", name(to.side.agent), " before ", name(to), ": ", wait->describe(),
      wait->describeIteration());
  add(signal->event.site, "that wait ends on this: ", describe(*signal),
      place(*signal, from));
}

void PairExplainer::addLinks() {
  if (second.link.wait)
    return addLink(second, first);
  if (getKind() == Kind::MissingFence)
    return;
  // Further notes are about the signals that did run.
  bool mayHaveSkipped = getKind() == Kind::DataRace &&
                        finding.notes.size() == 1 &&
                        shareBlock(first.side.agent, second.side.agent);
  add(noSite, "no synchronisation leads from ", name(first.side.agent), " to ",
      name(second.side.agent), " before ", name(second),
      first.link.wait || !mayHaveSkipped
          ? ""
          : "; a barrier in a branch or a loop that was skipped does not "
            "count");
  if (first.link.wait)
    addLink(first, second);
}

void PairExplainer::addCompletion() {
  const Episode &work = *first.episode;
  if (const EpisodeRef &wait = first.shortWait)
    add(wait->event.site, "this does not cover ", name(first), ": ",
        describe(*wait),
        overlap(wait->event.agent, work.event.agent)
            ? ""
            : concat("; a wait covers only what its own thread has issued, so ",
                     name(work.event.agent), " must run it"));
  if (!work.observer)
    return add(noSite, "no wait in this run covers ", name(first));
  const Event &wait = work.observer->event;
  const Event &access = second.episode->event;
  if (finding.check == Check::RelaxedHandOver)
    return add(wait.site, "the first wait to see ", name(first),
               " complete: ", describe(*work.observer));
  add(wait.site, "the first wait that covers ", name(first), ": ",
      describe(*work.observer),
      overlap(wait.agent, access.agent) && wait.op > access.op
          ? concat(", which comes only after ", name(second))
          : "");
}

void PairExplainer::addNextArrival() {
  const EpisodeRef &arrival = first.nextArrival;
  if (!arrival || overlap(arrival->event.agent, second.side.agent) ||
      arrival == second.link.signal)
    return;
  add(arrival->event.site, "the first signal after ",
      first.episode->isWork() ? "that wait" : name(first), ": ",
      describe(*arrival), "; ", name(second.side.agent),
      " has not waited for it by then");
}

static bool isSlotOfArray(const Channel &channel) {
  return std::ranges::any_of(
      splitIntoFields(channel.name), [](const MessageField &field) {
        return field.type == MessageField::Type::Barrier &&
               !field.numbers.empty();
      });
}

/// A loop arrives on a lone barrier twice before its waiter is sure to look.
bool PairExplainer::mayLackSlots() const {
  const ChannelRef &barrier = second.channel;
  return (finding.check == Check::LappedWait ||
          finding.check == Check::UnobservedPhase) &&
         barrier && !isSlotOfArray(*barrier) &&
         !second.episode->loops.empty() &&
         std::ranges::none_of(barrier->signals, &Channel::Signal::isDelivery);
}

void PairExplainer::explain() {
  if (first.repeat && finding.check == Check::LappedWait)
    return addRepeat();
  if (mayLackSlots())
    add(second.episode->event.site,
        "every iteration arrives on the same "
        "barrier, which can hold only one phase that has not been waited for. "
        "If the arrivals free different slots of a ring, give each slot a "
        "barrier of its own");
  addIterations();
  if (first.episode->launch != second.episode->launch)
    return add(noSite, name(first), " is in launch ", first.episode->launch,
               " and ", name(second), " in launch ", second.episode->launch,
               ", which may overlap");
  if (!isOneAgent())
    addLinks();
  if (getKind() != Kind::DataRace)
    return;
  if (first.episode->isWork())
    addCompletion();
  addNextArrival();
}

void mgpu::rt::explain(const Tracer &tracer, size_t position,
                       Finding &finding) {
  const Incident &incident = tracer.incidents[position];
  std::vector<Note> &notes = finding.explanation;
  if (incident.check == Check::Deadlock && !incident.sides.empty()) {
    notes = tracer.deadlock.notes;
    return;
  }
  const Watch *own = tracer.findWatch(position, 0);
  const Watch *other = tracer.findWatch(position, 1);
  if (incident.isPair && own && other)
    return PairExplainer(*own, *other, finding).explain();
  if (own && own->side.match == Side::Exact)
    for (const Iteration &iteration : own->episode->loops)
      notes.push_back(
          {iteration.loop, concat("it first happens in ",
                                  describeCount(iteration), " of this loop")});
}
