//===- Conclusions.h - What the traces of a run show ------------*- C++ -*-===//
//
// These need the run's buffers, so they come before its device dies.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_CONCLUSIONS_H
#define MGPU_LIB_RUNTIME_EXPLAIN_CONCLUSIONS_H

#include "Explain/Tracer.h"

namespace mgpu::rt {

/// Says who waits for whom, once `blocked` have looked ahead.
WaitAnalysis analyzeWaits(std::span<const ClusterTrace *const> blocked);

/// Adds to the explanation of the finding at `position`.
void explain(const Tracer &tracer, size_t position, Finding &finding);

/// Gives each consequence its cause and moves it behind that. Returns the new
/// position of each finding.
std::vector<size_t> foldConsequences(const Tracer &tracer,
                                     std::vector<Finding> &findings);

/// The run had `launches`, and its findings are now at `positions`.
Recording makeRecording(const Tracer &tracer, int64_t launches,
                        std::span<const size_t> positions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_CONCLUSIONS_H
