//===- LoneLaunch.h - Explores and explains one launch ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_LONELAUNCH_H
#define MGPU_LIB_RUNTIME_LAUNCH_LONELAUNCH_H

#include "Launch/Host.h"

namespace mgpu::rt {

/// Judges a launch with no help from the program that made it, which may be a
/// live process. Memory ends as the launch left it.
Outcome judgeAlone(Host &host, EndedLaunch launch);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_LONELAUNCH_H
