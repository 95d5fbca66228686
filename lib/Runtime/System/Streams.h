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
};

class Streams {
public:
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

  /// Makes the running host code follow all work of `stream`. If that is
  /// `assumed`, whatever needs it is reported as an assumption. Returns false
  /// if a task would have to block, and stops the run at any other deadlock.
  bool await(StreamId stream, bool assumed = false);
  /// Ends all work. Host code must be in no task.
  void awaitAll();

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
  };
  using EventRef = std::shared_ptr<Event>;

  struct Job {
    std::unique_ptr<Work> work;
    std::vector<EventRef> awaited;
    EventRef end;
    StreamTurn turn;
    bool hasStarted = false;
  };

  void add(StreamId stream, std::unique_ptr<Work> work, EventRef awaited);
  void startOverlap();
  Stamp stamp(StreamTurn &turn, bool isOfHost);
  bool advance();
  Work::Status resume(Job &job);
  Job *findBlocker(const EventRef &event);
  bool complete(const EventRef &event);
  void forgetIfIdle();

  /// The main thread, and the tasks that it is in.
  std::deque<StreamTurn> threads = std::deque<StreamTurn>(1);
  /// The last event of each stream.
  std::unordered_map<StreamId, EventRef> ends;
  /// Those of the tokens from `firstEvent` on. Earlier ones are past.
  std::vector<EventRef> events;
  uint32_t firstEvent = 1;
  StreamId lastStream = 0;
  struct Chain {
    Stamp end;
    bool isOfHost;
  };
  /// One for each component, the most recently used last.
  std::vector<Chain> chains;
  bool hasOverlapped = false;
  StreamTurn *running = nullptr;
  /// Those that are unfinished, the oldest first.
  std::list<Job> jobs;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_STREAMS_H
