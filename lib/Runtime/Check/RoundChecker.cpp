//===- RoundChecker.cpp - Checks the rounds of one named barrier ----------===//

#include "Check/RoundChecker.h"

#include "Support/Text.h"

#include <algorithm>
#include <bit>
#include <utility>

using namespace mgpu::rt;

void RoundChecker::checkRound(const Timeline &timeline, int64_t id,
                              FindingLog &log) const {
  auto own = std::ranges::find_if(arrivals, [&](const Event &arrival) {
    return arrival.agent.sharesWarpWith(timeline.agent);
  });
  bool repeats = own != arrivals.end();
  if (std::optional<Event> other =
          repeats ? *own : timeline.findUnordered(previousArrivals))
    log.reportFault(
        concat("barrier ", id),
        {Check::NamedBarrierRound, timeline.site, other->site},
        [&](Incident &finding) {
          finding.message =
              concat(timeline.agent, " arrives on barrier ", id,
                     repeats ? " twice in one round"
                             : " while its previous round may still be open");
          finding.notes = {
              {other->site, concat("that round's arrival by ", other->agent)}};
          finding.setPair(timeline.now().toSide("arrival"),
                          other->toSide("arrival"));
          finding.fix = "use another barrier id, or first synchronise "
                        "with an agent that waited for that round";
        });
  else if (!std::ranges::all_of(previousArrivals, [&](const Event &arrival) {
             return timeline.isAfter(arrival.stamp, Visible);
           }))
    log.report({Check::RelaxedOrder, timeline.site}, [&](Incident &finding) {
      finding.message =
          concat(timeline.agent,
                 " counts on the end of the previous round of "
                 "barrier ",
                 id, ", which it follows with no release and acquire");
    });
}

void RoundChecker::arrive(Timeline &timeline, int64_t id, FindingLog &log) {
  const AgentId &agent = timeline.agent;
  uint64_t own =
      std::rotl((uint64_t{1} << agent.numWarps()) - 1,
                (agent.warpgroup * warpsPerWarpgroup) + agent.firstWarp());
  if ((warps & own) != 0 ||
      !(previousArrivals.empty() || timeline.plainlyKnows(previousClock)))
    checkRound(timeline, id, log);
  warps |= own;
  arrivals.push_back(timeline.now());
  timeline.release(clock);
}

Clock RoundChecker::complete() {
  previousArrivals.swap(arrivals);
  arrivals.clear();
  warps = 0;
  return previousClock = std::exchange(clock, {});
}
