//===- UnitStates.h - What units keep in a block or a cluster ---*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_UNITSTATES_H
#define MGPU_LIB_RUNTIME_MODEL_UNITSTATES_H

#include "Memory/Buffer.h"

#include <memory>
#include <vector>

namespace mgpu::rt {

class Agent;

/// The model knows a unit only by these events.
class UnitState {
public:
  UnitState() = default;
  UnitState(const UnitState &) = delete;
  UnitState &operator=(const UnitState &) = delete;
  virtual ~UnitState() = default;

  /// Says that a warpgroup has left the scope of a shared allocation.
  virtual void noteScopeEnd(Agent &, const Buffer &, uint32_t /*generation*/) {}
  /// Says that all warps of an agent have exited.
  virtual void noteExit(Agent &) {}
  /// Checks what is left once the whole cluster has exited.
  virtual void checkExit() {}
};

/// Has at most one state of each type. It is made when it is first asked for,
/// so a kernel pays only for the units that it uses.
template <typename Owner>
class UnitStates {
public:
  template <std::derived_from<UnitState> State>
  State &get() {
    for (const auto &[type, state] : states)
      if (type == &tag<State>)
        return static_cast<State &>(*state);
    return add<State>();
  }

protected:
  template <typename... Parameters, typename... Arguments>
  void tellUnits(void (UnitState::*event)(Parameters...),
                 Arguments &...arguments) {
    // An event may add states.
    for (size_t i = 0; i < states.size(); ++i) // NOLINT(modernize-loop-convert)
      (*states[i].second.*event)(arguments...);
  }

private:
  friend Owner;
  UnitStates() = default;

  template <typename State>
  static inline char tag = 0;

  template <typename State>
  [[gnu::noinline]] State &add() {
    std::unique_ptr<State> made;
    if constexpr (std::constructible_from<State, Owner &>)
      made = std::make_unique<State>(static_cast<Owner &>(*this));
    else
      made = std::make_unique<State>();
    State &state = *made;
    states.emplace_back(&tag<State>, std::move(made));
    return state;
  }

  std::vector<std::pair<const char *, std::unique_ptr<UnitState>>> states;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_UNITSTATES_H
