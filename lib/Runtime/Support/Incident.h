//===- Incident.h - A finding, and where in its run it arose ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_INCIDENT_H
#define MGPU_LIB_RUNTIME_SUPPORT_INCIDENT_H

#include "Support/AgentId.h"
#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

/// Counts the ops of one cluster, from 1. A rerun numbers them alike.
using OpNumber = uint32_t;

/// Tells a rerun which op takes part in a finding.
struct Side {
  enum Match : uint8_t {
    /// The agent's op with the number `op`.
    Exact,
    /// The last op at `site`, up to `op`, of any agent in the agent's cluster.
    Latest,
    /// The agent's last access at `site` to the byte `address` of `buffer`.
    ByAddress,
    /// The wait in which the agent is when its cluster ends.
    Blocked,
  };

  /// A noun such as "TMA write".
  std::string what;
  AgentId agent;
  Site site;
  OpNumber op;
  Match match = Exact;
  /// The clock component that the op has, if it is asynchronous work.
  uint32_t component = 0;
  /// The number of the buffer, and its first byte that the finding is about.
  int64_t buffer = -1;
  int64_t address = 0;
  /// Set to the number of its cluster if it is of an earlier launch.
  std::optional<int32_t> earlierCluster = {};
};

struct Incident : Finding {
  static constexpr int64_t noLaunch = -1;

  /// Says that `second` is not sure to follow `first`, or not as it must.
  void setPair(Side second, Side first) {
    sides = {std::move(second), std::move(first)};
    isPair = true;
  }

  std::vector<Side> sides = {};
  bool isPair = false;
  int64_t launch = noLaunch;
  /// The name of the barriers whose protocol it breaks, if any.
  std::string barriers = {};
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_INCIDENT_H
