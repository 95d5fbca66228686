//===- Event.h - Something that an agent did --------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_EVENT_H
#define MGPU_LIB_RUNTIME_CHECK_EVENT_H

#include "Check/ClusterClock.h"
#include "Support/Incident.h"

namespace mgpu::rt {

/// That of a cohort stands for one in each of its lanes. It has the first
/// lane's agent and op, and the width of its stamp counts them.
struct Event {
  Stamp stamp;
  AgentId agent;
  Site site = noSite;
  /// It only serves explanations, and so must not keep shadow cells apart.
  OpNumber op = 0;

  uint32_t countLanes() const { return agent.isLane() ? stamp.width : 1; }
  /// `index` counts from its first lane.
  Event ofLane(uint32_t index) const;
  Event ofLastLane() const { return ofLane(countLanes() - 1); }

  /// Returns that of the first lane whose stamp `isSought`, or else of the
  /// first.
  template <typename IsSought>
  Event findLane(const IsSought &isSought) const {
    for (uint32_t index = 0; index < countLanes(); ++index)
      if (Event own = ofLane(index); isSought(own.stamp))
        return own;
    return ofLane(0);
  }

  Side toSide(std::string what) const {
    return {std::move(what), agent, site, op, Side::Exact, stamp.component};
  }

  bool operator==(const Event &other) const {
    return stamp == other.stamp && agent == other.agent && site == other.site;
  }
};

/// Keeps only the latest event of each agent, which vouches for its others.
void keepLatest(std::vector<Event> &events, const Event &event);

/// Does what `keepLatest` does, in constant time even for a thousand lanes.
class LatestEvents {
public:
  void add(const Event &event);
  void clear() { events.clear(); }
  const std::vector<Event> &get() const { return events; }
  bool empty() const { return events.empty(); }
  Event back() const { return events.back().ofLastLane(); }

private:
  std::vector<Event> events;
  /// By component. One that points at another's event is out of date.
  std::vector<uint32_t> positions;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_EVENT_H
