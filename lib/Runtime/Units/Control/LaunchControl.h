//===- LaunchControl.h - A block's requests for more work -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H
#define MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H

#include "Model/Agent.h"

namespace mgpu::rt {

/// Checks that a block asks no more once it has seen a failure (CLC3).
class LaunchControl {
public:
  void noteRequest(Agent &agent);
  void noteFailureSeen(Agent &agent);

private:
  std::optional<Event> failureSeen;
  std::vector<Event> requests;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_CONTROL_LAUNCHCONTROL_H
