//===- Observer.h - Who is told what an agent does --------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_OBSERVER_H
#define MGPU_LIB_RUNTIME_MODEL_OBSERVER_H

#include "Explain/AgentTrace.h"

namespace mgpu::rt {

/// Ops tell this what they do, without asking whether anyone listens. Mostly
/// nobody does, so whatever costs time to make is passed as a function.
///
/// After a deadlock, a listener may let the agents *look ahead*, to learn whom
/// each would signal. A function that returns false says so, and its op must
/// then have no effect.
class Observer {
public:
  /// The functions are those of an `AgentTrace`, which may be null.
  explicit Observer(AgentTrace *trace) : trace(trace) {}

  void enterLoop(Site loop, int64_t first, int64_t stride) const {
    tell([&] { trace->enterLoop(loop, first, stride); });
  }
  void exitLoop() const {
    tell([&] { trace->exitLoop(); });
  }
  /// Returns false if the agent has looked far enough ahead.
  [[nodiscard]] bool step(int64_t steps) const {
    return !trace || trace->step(steps);
  }

  void startWarp() const {
    tell([&] { trace->startWarp(); });
  }
  bool endWarp() const {
    return tell([&] { trace->endWarp(); });
  }
  bool joinWarps() const {
    return tell([&] { trace->joinWarps(); });
  }
  [[nodiscard]] bool exit() const {
    return tell([&] { trace->exit(); });
  }
  void park() const {
    tell([&] { trace->park(); });
  }
  void unpark() const {
    tell([&] { trace->unpark(); });
  }
  void follow(Observer lane) const {
    tell([&] { trace->follow(*lane.trace); });
  }

  template <typename GetView>
  void access(const GetView &getView, const std::byte *mask,
              const AgentTrace::Manner &manner) const {
    tell([&] { trace->access(getView(), mask, manner); });
  }
  template <typename GetName>
  void act(Activity activity, const GetName &getName,
           std::string_view object = {}) const {
    tell([&] { trace->act(activity, getName(), object); });
  }
  void fence(const char *name) const {
    tell([&] { trace->fence(name); });
  }

  // A `Barrier` has `getChannel()`.
  template <typename Barrier>
  [[nodiscard]] bool arrive(Barrier &barrier, int64_t round,
                            int64_t bytes = 0) const {
    return tell([&] { trace->arrive(barrier.getChannel(), round, bytes); });
  }
  template <typename Barrier>
  [[nodiscard]] bool expect(Barrier &barrier, int64_t round,
                            int64_t bytes) const {
    return tell([&] { trace->expect(barrier.getChannel(), round, bytes); });
  }
  template <typename Barrier>
  [[nodiscard]] bool deliver(Barrier &barrier, int64_t round, int64_t bytes,
                             const Stamp &completion) const {
    return tell([&] {
      trace->deliver(barrier.getChannel(), round, bytes, completion);
    });
  }
  template <typename Barrier>
  bool startWait(Barrier &barrier, int64_t round) const {
    return tell([&] { trace->startWait(barrier.getChannel(), round); });
  }
  void startWait(const char *what) const {
    tell([&] { trace->startWait(what); });
  }
  void endWait() const {
    tell([&] { trace->endWait(); });
  }
  void waitForGroups(Engine engine, const char *what,
                     int64_t pending = 0) const {
    tell([&] { trace->waitForGroups(engine, what, pending); });
  }

  /// `getName` returns a pair of numbers that tell the flag from all others.
  template <typename GetName>
  void startWaitOnFlag(const View &element, const GetName &getName) const {
    tell([&] { trace->startWait(trace->getFlag(element, getName())); });
  }
  template <typename GetName>
  void useFlag(const View &element, const GetName &getName,
               const AgentTrace::Manner &manner, bool reads,
               bool signals) const {
    tell([&] {
      trace->useFlag(trace->getFlag(element, getName()), element, manner, reads,
                     signals);
    });
  }

  bool hasEffect() const { return !trace || !trace->looksAhead(); }

  /// For the launch, which starts and ends the traces.
  AgentTrace *getTrace() const { return trace; }

private:
  template <typename Tell>
  bool tell(const Tell &call) const {
    if (!trace) [[likely]]
      return true;
    call();
    return hasEffect();
  }

  AgentTrace *trace;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_OBSERVER_H
