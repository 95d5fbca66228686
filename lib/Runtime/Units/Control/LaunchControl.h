//===- LaunchControl.h - What a block can ask of its launch -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H
#define MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H

#include "Units/Barriers/Signals.h"

namespace mgpu::rt {

/// Asks for a cluster that has not started, and writes a response to `target`.
void tryCancel(Agent &agent, View target, const BarrierSlot &slot,
               bool multicasts);

/// A response is a tile of four i32.
bool isCanceled(Agent &agent, const void *response);
int32_t getFirstBlockId(Agent &agent, const void *tile, int64_t axis);

/// The two sides of a dependent launch (HB5).
void launchDependents(Agent &agent);
void waitForLaunchBefore(Agent &agent);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H
