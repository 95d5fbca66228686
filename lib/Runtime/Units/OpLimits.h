//===- OpLimits.h - Limits that need no running agent -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_OPLIMITS_H
#define MGPU_LIB_RUNTIME_UNITS_OPLIMITS_H

#include "Model/Context.h"
#include "Numerics/Reduce.h"
#include "mgpu/Runtime/Demands.h"

namespace mgpu::rt {

// An op meets these checks before the run if its operands are constants, and
// again whenever it runs. Each reports at `context.site`, and stops the run if
// the op cannot go on.

/// Reports that `what` needs the architecture `needed` (CAP5).
void reportMissing(Context &context, std::string_view what,
                   const Target &needed);
void requireFeature(Context &context, bool Target::*feature, const char *what);

/// What setmaxnreg can give a thread.
inline constexpr int64_t leastRegisters = 24, mostRegisters = 256;
inline constexpr int64_t registerUnit = 8;
/// Returns false after a finding (CAP4).
bool checkRegisterCount(Context &context, int64_t count);

inline constexpr int64_t namedBarriers = 16;
/// A named barrier (NB1). Only a launch tells the `blockThreads`.
void checkBarrierId(Context &context, int64_t id);
void checkBarrierThreads(Context &context, int64_t threads,
                         std::optional<int64_t> blockThreads);

inline bool isParity(int64_t value) { return value == 0 || value == 1; }
void checkConstantParity(Context &context, int64_t parity);

/// Tensor memory is given out in multiples of this many columns.
inline constexpr int64_t tmemColumnUnit = 32;
/// The size of an allocation (TC2).
void checkTmemColumns(Context &context, int64_t columns);
/// Reports a number of columns that no allocation has (TC4).
void checkFreedColumns(Context &context, int64_t columns);
/// Reports an op that is `paired` if the one at `other` is not, or the reverse
/// (TC12).
void reportMixedPairing(Context &context, bool paired, Site other);
/// The scale-input-d of a tcgen05 MMA (TC14).
void checkInputShift(Context &context, uint64_t shift);
/// The selector of a sparse `mma` whose rows have `nibbles` of metadata.
void checkSparsitySelector(Context &context, uint64_t selector, int nibbles);
/// The selectors of A's or B's scales in an `mma` that has `count` of them in a
/// row (TC15).
void checkScaleSelectors(Context &context, bool isA, int count, int64_t byte,
                         int64_t lane);

/// Reports a type that hardware cannot reduce this way (HB2, TMA14, CL3, GL5).
void checkReduction(Context &context, Reducer reducer, MgpuiReduction reduction,
                    ElementType type);

void checkAtomicWidth(Context &context, AtomicVerb verb, ElementType type);

/// How many rows one instruction gathers or scatters.
inline constexpr int64_t gatheredRows = 4;
void checkChosenRows(Context &context, int64_t count);

/// The bytes that a cp.async writes, and those that it reads (MEM3).
void checkCpAsyncSizes(Context &context, int64_t bytes, int64_t taken,
                       bool isCg);

/// What an st.bulk writes.
inline constexpr int64_t zeroFillUnit = 8;
void checkZeroFill(Context &context, uint64_t bytes, uint64_t value);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_OPLIMITS_H
