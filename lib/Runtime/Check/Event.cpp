//===- Event.cpp - Something that an agent did ----------------------------===//

#include "Check/Event.h"

using namespace mgpu::rt;

Event Event::ofLane(uint32_t index) const {
  if (countLanes() == 1)
    return *this;
  Event own = *this;
  own.stamp = {stamp.component + index, 1, stamp.time};
  own.agent.lane = static_cast<int8_t>(agent.lane + index);
  own.op += index;
  return own;
}

void mgpu::rt::keepLatest(std::vector<Event> &events, const Event &event) {
  for (Event &kept : events) {
    if (kept.stamp.component == event.stamp.component &&
        kept.stamp.width == event.stamp.width) {
      kept = event;
      return;
    }
  }
  events.push_back(event);
}

void LatestEvents::add(const Event &event) {
  constexpr size_t few = 16;
  Component component = event.stamp.component;
  if (positions.empty()) {
    if (events.size() < few)
      return keepLatest(events, event);
    for (uint32_t i = 0; i < events.size(); ++i) {
      Component known = events[i].stamp.component;
      positions.resize(std::max<size_t>(positions.size(), known + 1));
      positions[known] = i;
    }
  }
  if (component >= positions.size())
    positions.resize(component + 1);
  uint32_t &position = positions[component];
  if (position >= events.size() ||
      events[position].stamp.component != component) {
    position = static_cast<uint32_t>(events.size());
    events.push_back(event);
  } else if (events[position].stamp.width == event.stamp.width) {
    events[position] = event;
  } else {
    keepLatest(events, event);
  }
}
