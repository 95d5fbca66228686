//===- StreamRaces.h - Reports races between streams ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_STREAMRACES_H
#define MGPU_LIB_RUNTIME_CHECK_STREAMRACES_H

#include "Check/Conflict.h"

namespace mgpu::rt {

/// Takes the conflicts of `later` with other streams, tasks or host code (ST1).
void reportStreamRaces(const Access &later, const Conflicts &conflicts,
                       FindingLog &log);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_STREAMRACES_H
