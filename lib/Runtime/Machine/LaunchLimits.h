//===- LaunchLimits.h - What a launch may ask for ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_LAUNCHLIMITS_H
#define MGPU_LIB_RUNTIME_MACHINE_LAUNCHLIMITS_H

#include "Machine/Context.h"
#include "Machine/Kernel.h"

namespace mgpu::rt {

/// Reports what hardware would refuse, and stops at what cannot be simulated.
void checkLaunch(Context &host, const Kernel &kernel);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_LAUNCHLIMITS_H
