//===- Streams.cpp - Streams, events and host tasks -----------------------===//

#include "System/Streams.h"

#include <ranges>
#include <set>
#include <utility>

using namespace mgpu::rt;

void Streams::startOverlap() {
  hasOverlapped = true;
  if (isIdle())
    fabric = std::make_shared<Fabric>(WriteSet{.number = -1, .hasAll = true},
                                      budget);
}

/// A component is a chain of work, and any work that follows its end can extend
/// it. So clocks are as wide as what overlaps, however many streams come and
/// go.
Component Streams::pickChain(const StreamTurn &turn, Chain::Kind kind) {
  auto canExtend = [&](size_t chain) {
    return chain < chains.size() && chains[chain].kind == kind &&
           turn.past.covers(chains[chain].end, Visible);
  };
  if (canExtend(turn.likelyChain))
    return turn.likelyChain;
  constexpr size_t mostTried = 16;
  for (size_t tried = 0; tried < std::min(mostTried, chains.size()); ++tried) {
    if (canExtend(lastTried))
      return static_cast<Component>(lastTried);
    lastTried = (lastTried + 1) % chains.size();
  }
  chains.push_back({{static_cast<Component>(chains.size())}, kind});
  return chains.back().end.component;
}

Stamp Streams::stamp(StreamTurn &turn, Chain::Kind kind) {
  if (turn.stamp)
    return *turn.stamp;
  turn.likelyChain = pickChain(turn, kind);
  Stamp &end = chains[turn.likelyChain].end;
  ++end.time;
  return turn.stamp.emplace(end);
}

void Streams::Event::addTo(Clock &clock, bool assumed) const {
  clock.join(past.value_or(Clock()), assumed);
  if (!work)
    return;
  clock.raise(*work, Executed);
  if (!assumed)
    clock.raise(*work, Visible);
}

Streams::EventRef Streams::makeEvent() {
  // A clock's own pages, and a pointer for each that it shares.
  constexpr int64_t fixedBytes = 2048;
  auto event = std::make_shared<Event>();
  event->share = budget.reserve(fixedBytes + (std::ssize(chains) / 2));
  return event;
}

bool Streams::knows(const Use &use) const {
  return !use.submitted || threads.back().past.covers(*use.submitted, Visible);
}

bool Streams::followsLastUser(StreamId stream) const {
  auto found = uses.find(stream);
  return found == uses.end() || knows(found->second.back());
}

/// Returns null if the running host code knows of nothing on the stream.
Streams::EventRef Streams::findKnownEnd(StreamId stream) const {
  if (auto found = uses.find(stream); found != uses.end())
    for (const Use &use : found->second | std::views::reverse)
      if (knows(use))
        return use.end;
  return nullptr;
}

void Streams::noteAccess(const Access &access, const Span &bytes,
                         Verdicts verdicts) {
  // Otherwise all that has yet to run follows it, so it needs no record.
  if (!running && (isInTask() || !jobs.empty()))
    stamp(threads.back(), getHostKind());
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
  EventRef end = makeEvent();
  std::vector<Use> &own = uses[stream];
  std::vector<EventRef> before = {std::move(awaited),
                                  own.empty() ? nullptr : own.back().end};
  std::erase(before, nullptr);
  Stamp submitted = stamp(threads.back(), getHostKind());
  // All later host code follows the main thread, and a full group.
  if (!isInTask() || vacancies.contains(stream))
    own = {{end, std::nullopt}};
  else
    own.push_back({end, submitted});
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
  EventRef end = findKnownEnd(stream);
  if (!end)
    return {stream, 0};
  events.push_back(std::move(end));
  return {stream, firstEvent + static_cast<uint32_t>(events.size() - 1)};
}

StreamId Streams::addGroup(int64_t size) {
  return vacancies.emplace(addStream(), size).first->first;
}

int64_t Streams::countVacancies(StreamId group) const {
  auto found = vacancies.find(group);
  return found == vacancies.end() ? 0 : found->second;
}

bool Streams::addToGroup(StreamId group, Token member) {
  if (countVacancies(group) <= 0)
    return false;
  waitFor(group, member);
  if (--vacancies[group] == 0)
    vacancies.erase(group);
  return true;
}

Work::Status Streams::resume(Job &job) {
  if (!job.hasStarted) {
    if (!std::ranges::all_of(job.awaited, [](const EventRef &event) {
          return event->past.has_value();
        }))
      return Work::Stuck;
    // The stream's own comes last, and its chain is the one to extend.
    for (const EventRef &event : std::exchange(job.awaited, {})) {
      event->addTo(job.turn.past);
      if (event->work)
        job.end->work = event->work;
    }
    job.hasStarted = true;
    job.turn.likelyChain = job.end->work.value_or(Stamp()).component;
    if (job.work)
      job.end->work = stamp(job.turn, Chain::OfWork);
  }
  running = &job.turn;
  Work::Status status = job.work ? job.work->resume(running) : Work::Finished;
  running = nullptr;
  if (status == Work::Finished)
    job.end->past = job.turn.past;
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

void Streams::hasten(StreamId stream) {
  EventRef end = findKnownEnd(stream);
  while (end && !end->past && urge()) {
  }
}

void Streams::hastenAll() {
  while (urge()) {
  }
}

void Streams::cutShort() {
  for (Job &job : jobs)
    if (job.hasStarted && job.work)
      job.work->cutShort();
}

bool Streams::await(StreamId stream, bool assumed) {
  EventRef end = findKnownEnd(stream);
  if (!end)
    return true;
  if (!complete(end))
    return false;
  end->addTo(threads.back().past, assumed);
  forgetIfIdle();
  return true;
}

void Streams::awaitAll() {
  while (!jobs.empty())
    complete(EventRef(jobs.front().end));
  if (uses.empty())
    return;
  chains.clear();
  forgetIfIdle();
}

/// All later work follows what host code knows, so none of that is needed.
void Streams::forgetIfIdle() {
  Clock known = threads.back().end();
  if (isInTask() || !jobs.empty())
    return;
  for (size_t tried = 0; tried < chains.size(); ++tried) {
    lastUnknown %= chains.size();
    if (!known.covers(chains[lastUnknown].end, Visible))
      return;
    ++lastUnknown;
  }
  chains.clear();
  threads.back() = {};
  uses = {};
  firstEvent += static_cast<uint32_t>(std::exchange(events, {}).size());
  fabric = nullptr;
}

void Streams::startTask() {
  startOverlap();
  threads.push_back({threads.back().end()});
}

Token Streams::endTask() {
  StreamId own = addStream();
  EventRef end = makeEvent();
  end->past = threads.back().past;
  end->work = threads.back().stamp;
  uses[own] = {{end, std::nullopt}};
  threads.pop_back();
  return record(own);
}
