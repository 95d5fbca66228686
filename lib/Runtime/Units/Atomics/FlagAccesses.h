//===- FlagAccesses.h - Common to atomics and semaphores --------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ATOMICS_FLAGACCESSES_H
#define MGPU_LIB_RUNTIME_UNITS_ATOMICS_FLAGACCESSES_H

#include "Model/Cluster.h"
#include "Units/Accesses/Movement.h"

namespace mgpu::rt {

Party getParty(Agent &agent);

/// Returns the element of `whole` at `starts`, or stops if there is none.
View takeElement(Agent &agent, const View &whole, const int64_t *starts);

/// These return the flag of one element of a view, and of a view of one
/// element.
Flag &getFlagAt(Agent &agent, const View &view, int64_t offset);
Flag &getFlag(Agent &agent, const View &element);

/// Describes the running op, which uses each device's part of `elements`.
Step getStep(Agent &agent, std::initializer_list<View> elements, int group,
             bool canBlock = false);
/// In a steered run, blocks until the chooser picks that step.
void awaitTurn(Agent &agent, std::initializer_list<View> elements, int group);

/// Records a choice if the running op has left the use of a flag open.
void checkContention(Agent &agent, const View &element);

/// The same for a wait that has passed, which also needed its signallers to be
/// resident.
void endWait(Agent &agent, const View &element);

/// Returns `operand`, or zero if a wait cannot count on its moving the element
/// that far: it is a float, or the sum wraps around.
int64_t getWeight(Agent &agent, const View &element, int64_t operand);

/// These move the bits of one element, and tell the checker nothing.
uint64_t peek(Context &context, const View &element);
void poke(Agent &agent, const View &element, uint64_t bits);

/// Returns the bits of an element as a signed integer.
int64_t peekSigned(Context &context, const View &element);

/// Tells the agent's observer.
void startWait(Agent &agent, const View &element);

/// Comes before an atomic write, whose release does not cover the accesses of
/// the other lanes of a warp (HB3).
void checkFellows(Agent &lane, Semantics semantics);

/// Says that `agent` has read `element` and may go on polling it. `ends` tells
/// the values that would end its loop.
void notePoll(Agent &agent, const View &element,
              std::function<bool(int64_t)> ends);

/// Tells the checker of an atomic access to one element.
void noteAtomic(Agent &agent, const View &element, Mover mover, Effect effect);

/// Writes the element in each part of a view: `update` changes its flag and its
/// value.
void writeParts(Agent &agent, const View &elements, Mover mover, Effect effect,
                const std::function<void(const View &)> &update);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ATOMICS_FLAGACCESSES_H
