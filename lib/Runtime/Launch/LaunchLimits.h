//===- LaunchLimits.h - What a launch may ask for ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_LAUNCHLIMITS_H
#define MGPU_LIB_RUNTIME_LAUNCH_LAUNCHLIMITS_H

#include "Model/Context.h"
#include "Model/Kernel.h"

namespace mgpu::rt {

/// Reports what hardware would refuse, and stops at what cannot be simulated.
void checkLaunch(Context &host, const Kernel &kernel);

/// Stops the run unless the sizes that only a launch of lanes takes can be
/// simulated.
void checkLaneLaunch(Context &host, const Kernel &kernel, int64_t staticSmem,
                     int64_t dynamicSmem);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_LAUNCHLIMITS_H
