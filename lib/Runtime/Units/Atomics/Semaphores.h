//===- Semaphores.h - Semaphores, and the DMAs that signal them -*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ATOMICS_SEMAPHORES_H
#define MGPU_LIB_RUNTIME_UNITS_ATOMICS_SEMAPHORES_H

#include "Model/Agent.h"

namespace mgpu::rt {

void signalSemaphore(Agent &agent, const View &semaphores, int32_t amount,
                     MgpuiScope scope);

/// Subtracts `amount` once it is there, unless it is to `keep` it.
void waitOnSemaphore(Agent &agent, const View &semaphore, int32_t amount,
                     Semantics semantics, bool keep, bool isUnsigned = false);

/// Reports those of `all` that are not zero (DMA2).
void expectZeroSemaphores(Context &host, const View &all);

/// The first element of each signal counts the bytes. Only a remote DMA has one
/// for what it has sent.
void startDma(Agent &agent, const View &source, const View &target,
              const View &signals, const std::optional<View> &sentSignals);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ATOMICS_SEMAPHORES_H
