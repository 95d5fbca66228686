//===- Streams.cpp - Streams, events and host tasks -----------------------===//

#include "System/Streams.h"

#include <ranges>
#include <set>
#include <utility>

using namespace mgpu::rt;

void Streams::startOverlap() {
  hasOverlapped = true;
  if (isIdle())
    fabric = std::make_shared<Fabric>(WriteSet{.number = -1, .hasAll = true});
}

/// A component is a chain of work, and any work that follows its end can extend
/// it. So clocks are as wide as what overlaps, however many streams come and
/// go.
Stamp Streams::stamp(StreamTurn &turn, bool isOfHost) {
  constexpr size_t mostTried = 16;
  if (turn.stamp)
    return *turn.stamp;
  auto recent = chains | std::views::reverse | std::views::take(mostTried);
  auto ended = std::ranges::find_if(recent, [&](const Chain &chain) {
    return chain.isOfHost == isOfHost && turn.past.covers(chain.end, Visible);
  });
  if (ended == recent.end())
    chains.push_back({{static_cast<Component>(chains.size())}, isOfHost});
  else
    std::rotate(std::prev(ended.base()), ended.base(), chains.end());
  ++chains.back().end.time;
  return turn.stamp.emplace(chains.back().end);
}

void Streams::noteAccess(const Access &access, const Span &bytes,
                         Verdicts verdicts) {
  // Otherwise all that has yet to run follows it, so it needs no record.
  if (!running && (isInTask() || !jobs.empty()))
    stamp(threads.back(), /*isOfHost=*/true);
  fabric->shadow.access(running ? *running : threads.back(), access, bytes,
                        verdicts);
  if (access.effect == Effect::Read)
    return;
  if (auto flags = fabric->flags.find(access.buffer->number);
      flags != fabric->flags.end())
    flags->second.erase({bytes}, access.bits / 8);
  fabric->noteChange(*access.buffer);
}

void Streams::add(StreamId stream, std::unique_ptr<Work> work,
                  EventRef awaited) {
  startOverlap();
  EventRef end = std::make_shared<Event>();
  std::vector<EventRef> before = {std::exchange(ends[stream], end),
                                  std::move(awaited)};
  std::erase(before, nullptr);
  Stamp submitted = stamp(threads.back(), /*isOfHost=*/true);
  jobs.push_back({std::move(work),
                  std::move(before),
                  end,
                  {.past = threads.back().end(), .submitted = submitted}});
  // The earlier ones may have to go on first, but cannot be waiting for this.
  Work::Status status = resume(jobs.back());
  if (status == Work::Finished)
    jobs.pop_back();
  if (status != Work::Stuck)
    advance();
}

void Streams::submit(StreamId stream, std::unique_ptr<Work> work) {
  add(stream, std::move(work), nullptr);
}

void Streams::waitFor(StreamId stream, Token token) {
  if (uint32_t index = token.event - firstEvent; index < events.size())
    add(stream, nullptr, events[index]);
}

Token Streams::record(StreamId stream) {
  auto end = ends.find(stream);
  if (end == ends.end())
    return {stream, 0};
  events.push_back(end->second);
  return {stream, firstEvent + static_cast<uint32_t>(events.size() - 1)};
}

Work::Status Streams::resume(Job &job) {
  if (!job.hasStarted) {
    if (!std::ranges::all_of(job.awaited, [](const EventRef &event) {
          return event->past.has_value();
        }))
      return Work::Stuck;
    for (const EventRef &event : std::exchange(job.awaited, {}))
      job.turn.past.join(event->past.value_or(Clock()));
    job.hasStarted = true;
    if (job.work)
      stamp(job.turn, /*isOfHost=*/false);
  }
  running = &job.turn;
  Work::Status status = job.work ? job.work->resume(running) : Work::Finished;
  running = nullptr;
  if (status == Work::Finished)
    job.end->past = job.turn.end();
  return status;
}

bool Streams::advance() {
  bool hasMoved = false;
  for (bool moves = true; std::exchange(moves, false); hasMoved |= moves) {
    for (auto job = jobs.begin(); job != jobs.end();) {
      Work::Status status = resume(*job);
      moves |= status != Work::Stuck;
      job = status == Work::Finished ? jobs.erase(job) : std::next(job);
    }
  }
  return hasMoved;
}

bool Streams::urge() {
  return advance() || std::ranges::count_if(jobs, [](const Job &job) {
                        return job.hasStarted && job.work->insist();
                      }) > 0;
}

/// Returns the oldest job that `event` waits for. It has started.
Streams::Job *Streams::findBlocker(const EventRef &event) {
  std::set<EventRef> needed = {event};
  Job *oldest = nullptr;
  for (Job &job : jobs | std::views::reverse) {
    if (!needed.contains(job.end))
      continue;
    needed.insert(job.awaited.begin(), job.awaited.end());
    oldest = &job;
  }
  return oldest;
}

bool Streams::complete(const EventRef &event) {
  while (!event->past) {
    if (urge())
      continue;
    // The task's parent might yet have started what the kernel waits for.
    if (isInTask())
      return false;
    findBlocker(event)->work->giveUp();
  }
  return true;
}

bool Streams::await(StreamId stream, bool assumed) {
  auto found = ends.find(stream);
  if (found == ends.end())
    return true;
  EventRef end = found->second;
  if (!complete(end))
    return false;
  threads.back().past.join(end->past.value_or(Clock()), assumed);
  forgetIfIdle();
  return true;
}

void Streams::awaitAll() {
  while (!jobs.empty())
    complete(EventRef(jobs.front().end));
  if (ends.empty())
    return;
  chains.clear();
  forgetIfIdle();
}

/// All later work follows what host code knows, so none of that is needed.
void Streams::forgetIfIdle() {
  Clock known = threads.back().end();
  if (isInTask() || !jobs.empty() ||
      !std::ranges::all_of(chains, [&](const Chain &chain) {
        return known.covers(chain.end, Visible);
      }))
    return;
  chains.clear();
  threads.back() = {};
  ends.clear();
  firstEvent += static_cast<uint32_t>(std::exchange(events, {}).size());
  fabric = nullptr;
}

void Streams::startTask() {
  startOverlap();
  threads.push_back({threads.back().end()});
}

Token Streams::endTask() {
  StreamId own = addStream();
  ends[own] = std::make_shared<Event>(threads.back().end());
  threads.pop_back();
  return record(own);
}
