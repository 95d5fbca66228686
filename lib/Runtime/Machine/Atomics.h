//===- Atomics.h - Atomic accesses ------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_ATOMICS_H
#define MGPU_LIB_RUNTIME_MACHINE_ATOMICS_H

#include "Checker/FlagChecker.h"
#include "Machine/Movement.h"

namespace mgpu::rt {

Party getParty(Agent &agent);

/// Returns the element of `ref` at `starts`, or stops if there is none.
View takeElement(Agent &agent, MgpuiRef ref, const int64_t *starts);

/// Returns the flag of a view of one element.
Flag &getFlag(Agent &agent, const View &element);

/// These move the bits of one element, and tell the checker nothing.
uint64_t peek(Context &context, const View &element);
void poke(Agent &agent, const View &element, uint64_t bits);

/// Tells the checker of an atomic access to one element.
void noteAtomic(Agent &agent, const View &element, Mover mover, Effect effect);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_ATOMICS_H
