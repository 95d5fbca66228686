//===- SignalDiagnosis.h - Why a signal did not order a race ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_SIGNALDIAGNOSIS_H
#define MGPU_LIB_RUNTIME_CHECK_SIGNALDIAGNOSIS_H

#include "Check/Access.h"
#include "Check/Components.h"

namespace mgpu::rt {

/// If a scope, an atomic or a semaphore explains the race of two accesses, sets
/// the finding's check and fix, adds notes, and returns true.
bool explainBySignals(Finding &finding, const Access &earlier,
                      const Access &later,
                      const std::map<Site, HandOver> &handOvers);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_SIGNALDIAGNOSIS_H
