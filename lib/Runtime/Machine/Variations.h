//===- Variations.h - Whether a run depends on what PTX leaves open -------===//
//
// Unwritten memory may hold anything, any lane may be elected, and a commit
// need not release. To tell whether that matters, the first run is repeated
// with another choice.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_VARIATIONS_H
#define MGPU_LIB_RUNTIME_MACHINE_VARIATIONS_H

#include "Machine/Steering.h"
#include "mgpu/Runtime/Options.h"

namespace mgpu::rt {

/// How a rerun differs from the first run, the least serious first. `Path` is
/// for its addresses, its branches and its errors.
enum class Difference : uint8_t { None, Unknown, Output, Path };

/// Null if the program cannot run again.
using Vary = std::function<Difference(const Variation &)>;

/// Makes each read of unwritten memory an error if its value matters, and an
/// assumption if it does not (HB6). Where neither can be told, it stays.
void judgeUnwrittenReads(FindingLog &log, const Options &options,
                         const Vary &vary);

/// Reports the `election` of a run that took `work` steps, unless the run does
/// as well with another lane (LN4).
void judgeElection(FindingLog &log, const Options &options,
                   std::optional<Site> election, int64_t work,
                   const Vary &vary);

/// Does the same for a `commit`, unless the run does as well if commits pass
/// nothing on (TC6).
void judgeCommit(FindingLog &log, const Options &options,
                 std::optional<Site> commit, int64_t work, const Vary &vary);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_VARIATIONS_H
