//===- Variations.h - Reruns with other open choices ------------*- C++ -*-===//
//
// Unwritten memory may hold anything, and each `Premise` may fail. To tell
// whether that matters, a run is repeated with another choice.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_VARIATIONS_H
#define MGPU_LIB_RUNTIME_LAUNCH_VARIATIONS_H

#include "System/Variation.h"
#include "mgpu/Runtime/Options.h"

namespace mgpu::rt {

/// How a rerun differs from the first run, the least serious first. `Path` is
/// for its addresses, its branches and its errors.
enum class Difference : uint8_t { None, Unknown, Output, Path };

struct Rerun {
  Difference difference;
  /// Its first error, if it has one.
  std::optional<Note> error = {};
};

/// Null if the program cannot run again.
using Vary = std::function<Rerun(const Variation &)>;

/// Makes each read of unwritten memory an error if its value matters, and an
/// assumption if it does not (HB6). Where neither can be told, it stays.
void judgeUnwrittenReads(FindingLog &log, const Options &options,
                         const Vary &vary);

/// Reports the `premises` of a run, but for those that it does as well without.
/// To drop one from the list of assumptions, it takes at most `reruns`.
void judgePremises(FindingLog &log, const Options &options,
                   const Premises &premises, int64_t reruns, const Vary &vary);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_VARIATIONS_H
