//===- Gatherings.cpp - Groups of lanes that wait for each other ----------===//

#include "Entry/Warps/WarpEngine.h"
#include "Model/Cluster.h"

using namespace mgpu::rt;

void WarpEngine::noteParked(LaneMask lanes, Site site,
                            const Gathering &gathering) {
  bool isConvoy = gathering.kind == Gathering::Convoy;
  if (!isConvoy && !warp.cluster.trace)
    return;
  warp.single(lanes);
  warp.forEachCohort(lanes, [&](Lane &lane) {
    lane.site = site;
    lane.op = warp.op - std::popcount(lanes >> lane.id.lane) + 1;
    if (gathering.kind == Gathering::WarpBarrier)
      lane.observer().fence("warp barrier");
    if (!isConvoy)
      lane.observer().park();
  });
}

/// Runs a collective op, and tells the traces of the lanes that only wait.
void WarpEngine::runMeeting(const Meeting &meeting, Site site,
                            const Gathering &gathering) {
  LaneMask waiters = warp.cluster.trace ? meeting.arrived : 0;
  if (gathering.kind == Gathering::Convoy) {
    waiters &= waiters - 1;
    forEachLane(waiters,
                [&](int lane) { warp.getLane(lane).observer().park(); });
  }
  conclude(warp, site, gathering, meeting);
  forEachLane(waiters,
              [&](int lane) { warp.getLane(lane).observer().unpark(); });
}

void WarpEngine::runParked(const Meeting &meeting) {
  auto isThere = [&](const Parked &other) {
    return (other.group.lanes & meeting.arrived) != 0;
  };
  const Parked &first = *std::ranges::find_if(parked, isThere);
  runMeeting(meeting, first.site, *first.gathering);
  for (Parked &other : parked)
    if (isThere(other))
      makeReady(other.group);
  std::erase_if(parked, isThere);
}

void WarpEngine::joinConvoy(const Gathering &gathering,
                            const Meeting::Party &party) {
  Inputs own = party.operands.ofLane(getFirstLane(party.lanes)).in;
  auto convoy = std::ranges::find_if(convoys, [&](const Meeting &open) {
    Inputs other = open.getOperands(getFirstLane(open.arrived)).in;
    for (int i = 0; i < gathering.inputs; ++i)
      if (own[i] != other[i])
        return false;
    return open.key == party.site && warp.assumes(Premise::LanesRunTogether);
  });
  join(convoy == convoys.end() ? convoys.emplace_back(Meeting{party.site})
                               : *convoy,
       party);
}

void WarpEngine::runConvoy() {
  // A lane that is busy for longer may be waiting for this one.
  constexpr int mostTurns = 64;
  auto isAnyBusy = [&] {
    LaneMask others = warp.live;
    for (const Parked &other : parked)
      others &= ~other.group.lanes;
    bool isBusy = false;
    warp.forEachCohort(others & ~spinners,
                       [&](Lane &lanes) { isBusy |= !lanes.isBlocked(); });
    return isBusy;
  };
  if (++convoyTurns <= mostTurns && isAnyBusy())
    return warp.yield();
  convoyTurns = 0;
  Meeting convoy = std::move(convoys.front());
  convoys.erase(convoys.begin());
  runParked(convoy);
}

void WarpEngine::gather(Group &group, const Gathering &gathering,
                        Meeting::Party party, Place next) {
  const Operands &operands = party.operands;
  warp.site = party.site;
  LaneMask mask = allLanes;
  if (gathering.kind == Gathering::Convoy) {
    for (int i = 0; i < gathering.inputs; ++i)
      party.lanes = operands.findAlike(i, party.lanes);
    if (!std::has_single_bit(party.lanes) &&
        !warp.assumes(Premise::LanesRunTogether))
      party.lanes = getLaneBit(getFirstLane(party.lanes));
  } else if (gathering.kind != Gathering::WholeWarp) {
    party.lanes = operands.findAlike(gathering.inputs - 1, party.lanes);
    mask = static_cast<LaneMask>(
        operands.ofLane(getFirstLane(party.lanes)).in[gathering.inputs - 1]);
  }
  if (party.lanes != group.lanes)
    makeReady({group.lanes ^ party.lanes, group.next, group.frame,
               /*isGathering=*/true});
  group.lanes = party.lanes;
  group.next = next;
  noteParked(party.lanes, party.site, gathering);
  auto park = [&] {
    parked.push_back({group, party.site, &gathering});
    group.lanes = 0;
  };
  if (gathering.kind == Gathering::Convoy) {
    joinConvoy(gathering, party);
    return park();
  }
  std::optional<Meeting> meeting = arrive(warp, gathering, party, mask);
  if (meeting && meeting->arrived == party.lanes)
    return runMeeting(*meeting, party.site, gathering);
  park();
  if (meeting)
    runParked(*meeting);
}
