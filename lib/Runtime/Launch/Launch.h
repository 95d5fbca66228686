//===- Launch.h - Runs a launch ---------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_LAUNCH_H
#define MGPU_LIB_RUNTIME_LAUNCH_LAUNCH_H

#include "Launch/Host.h"

namespace mgpu::rt {

/// Checks the limits of a launch, and submits it.
void submitLaunch(Host &host, Kernel kernel);

/// Runs a launch again, as if no other work had come near it.
void runAlone(Host &host, Kernel kernel);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_LAUNCH_H
