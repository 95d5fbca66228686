//===- Atomics.h - Atomic accesses ------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ATOMICS_ATOMICS_H
#define MGPU_LIB_RUNTIME_UNITS_ATOMICS_ATOMICS_H

#include "Model/Agent.h"
#include "mgpu/Runtime/Demands.h"

namespace mgpu::rt {

/// An atomic op on one element. Each value is a tile of one element.
struct Atomic {
  void load(void *value) const;
  /// As for `mgpui_atomic_poll`.
  void poll(void *value, MgpuiUntil until, int64_t bound) const;
  void store(const void *value) const;
  /// `old` is null if the result is not used.
  void update(const void *value, MgpuiReduction reduction, void *old) const;
  /// `expected` may be null.
  void exchange(const void *value, const void *expected, void *old) const;

  Agent &agent;
  View element;
  Semantics semantics;
  /// Whether `element` is one part of what a multimem address names.
  bool isMultimem = false;

private:
  void checkWidth(AtomicVerb verb) const;
  uint64_t take(const void *tile) const;
  void give(void *tile) const;
  /// Reads the element into `old`. With `Effect::Reduce` it also releases, and
  /// the caller writes.
  void read(Effect effect, void *old) const;
  /// It follows the writes with turns below `turn`, or else all.
  void noteRead(Effect effect, uint32_t turn = 0) const;
};

/// Reduces a tile into `view`, and returns nothing of what was there.
void reduceAtomically(Agent &agent, const View &view, Semantics semantics,
                      MgpuiReduction reduction, const void *tile);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ATOMICS_ATOMICS_H
