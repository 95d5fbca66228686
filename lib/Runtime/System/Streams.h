//===- Streams.h - Streams, events and host tasks ---------------*- C++ -*-===//
//
// Work runs as soon as all that it waits for is over, which is mostly when it
// is submitted. Clocks say what could have overlapped, so the order in which it
// did run hides no race. A kernel that blocks stays where it is, while host
// code and the other streams go on.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_STREAMS_H
#define MGPU_LIB_RUNTIME_SYSTEM_STREAMS_H

#include "Support/Pool.h"
#include "System/Fabric.h"

#include <deque>
#include <list>
#include <unordered_map>

namespace mgpu::rt {

using StreamId = uint32_t;

/// Names a stream, and what had been put on it at some time. Any value is safe.
struct Token {
  StreamId stream;
  uint32_t event;
};

/// A launch, a copy or the like.
class Work {
public:
  virtual ~Work() = default;

  enum Status : uint8_t { Finished, Moved, Stuck };

  /// Goes on as far as it can. `turn` is the same in each call. It is null if
  /// nothing can overlap with the work, which must then finish. `Moved` says
  /// that it has changed memory, but is not finished.
  virtual Status resume(StreamTurn *turn) = 0;

  /// Says that nothing else will help it on. Returns false if it has no more to
  /// try either.
  virtual bool insist() { return false; }
  /// Reports why it is stuck, and stops the run.
  virtual void giveUp() {}
  /// Hands in what it has found so far, since the run has been stopped.
  virtual void cutShort() {}
};

class Streams {
public:
  explicit Streams(Budget &budget) : budget(budget) {}

  /// Whether host code is in no task, and knows that all work is over.
  bool isIdle() const { return !isInTask() && chains.empty() && jobs.empty(); }
  bool isInTask() const { return threads.size() > 1; }
  bool hasEverOverlapped() const { return hasOverlapped; }

  StreamId addStream() { return ++lastStream; }

  /// The work follows that before it on the stream, and the running host code.
  void submit(StreamId stream, std::unique_ptr<Work> work);
  /// Makes the later work of `stream` follow the event of `token`.
  void waitFor(StreamId stream, Token token);
  Token record(StreamId stream);

  /// Whether the running host code follows whoever last put something on
  /// `stream`. If not, either could have come first.
  bool followsLastUser(StreamId stream) const;

  /// Makes the running host code follow the work that it knows `stream` to
  /// have. If that is `assumed`, whatever needs it is reported as an
  /// assumption. Returns false if a task would have to block, and stops the run
  /// at any other deadlock.
  bool await(StreamId stream, bool assumed = false);
  /// Ends all work. Host code must be in no task.
  void awaitAll();

  /// These run the work of one stream, or of all, as far as it can go. They
  /// order nothing.
  void hasten(StreamId stream);
  void hastenAll();

  /// A group is a stream that waits for so many tokens, whoever adds them.
  StreamId addGroup(int64_t size);
  /// Returns false if the group is full.
  bool addToGroup(StreamId group, Token member);
  /// Returns how many members a group still lacks. Other streams lack none.
  int64_t countVacancies(StreamId group) const;

  /// Calls `cutShort` on all work that has started.
  void cutShort();
  /// Drops all work. This must come before the end of whatever that refers to.
  void abandon() { jobs.clear(); }

  /// Lets work that was blocked go on. Returns false if none can.
  bool urge();

  /// Judges an access by the running work, or else by host code (ST1).
  void noteAccess(const Access &access, const Span &bytes, Verdicts verdicts);

  /// These enclose a task: host code that runs beside its parent. It is run
  /// where it stands.
  void startTask();
  Token endTask();

  /// Null unless some work has left one that later work may overlap with.
  std::shared_ptr<Fabric> fabric;

private:
  struct Event {
    /// Absent until it has happened.
    std::optional<Clock> past;
    /// That of the last work before it, which `past` may lack. A clock that had
    /// it would be as wide as all that overlaps.
    std::optional<Stamp> work;
    /// Its part of the memory limit.
    std::shared_ptr<void> share;

    void addTo(Clock &clock, bool assumed = false) const;
  };
  using EventRef = std::shared_ptr<Event>;

  /// The end of a stream, as host code left it.
  struct Use {
    EventRef end;
    /// Absent if whoever has the stream's token knows of it.
    std::optional<Stamp> submitted;
  };

  struct Job {
    std::unique_ptr<Work> work;
    std::vector<EventRef> awaited;
    EventRef end;
    StreamTurn turn;
    bool hasStarted = false;
  };

  struct Chain {
    Stamp end;
    /// Whoever took over the main thread's chain would widen that one's clock,
    /// of which all work gets a copy.
    enum Kind : uint8_t { OfMainThread, OfTasks, OfWork } kind;
  };

  Chain::Kind getHostKind() const {
    return isInTask() ? Chain::OfTasks : Chain::OfMainThread;
  }
  void add(StreamId stream, std::unique_ptr<Work> work, EventRef awaited);
  EventRef makeEvent();
  bool knows(const Use &use) const;
  EventRef findKnownEnd(StreamId stream) const;
  void startOverlap();
  Component pickChain(const StreamTurn &turn, Chain::Kind kind);
  Stamp stamp(StreamTurn &turn, Chain::Kind kind);
  bool advance();
  Work::Status resume(Job &job);
  Job *findBlocker(const EventRef &event);
  bool complete(const EventRef &event);
  void forgetIfIdle();

  Budget &budget;
  /// The main thread, and the tasks that it is in.
  std::deque<StreamTurn> threads = std::deque<StreamTurn>(1);
  /// For each stream, the oldest first. Only tasks leave more than one.
  std::unordered_map<StreamId, std::vector<Use>> uses;
  /// By group.
  std::unordered_map<StreamId, int64_t> vacancies;
  /// Those of the tokens from `firstEvent` on. Earlier ones are past.
  std::vector<EventRef> events;
  uint32_t firstEvent = 1;
  StreamId lastStream = 0;
  /// One for each component.
  std::vector<Chain> chains;
  /// Where the last searches for one that can be extended, and for one that
  /// host code has not waited for, have ended.
  size_t lastTried = 0, lastUnknown = 0;
  bool hasOverlapped = false;
  StreamTurn *running = nullptr;
  /// Those that are unfinished, the oldest first.
  std::list<Job> jobs;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_STREAMS_H
