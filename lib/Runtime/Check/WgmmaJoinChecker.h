//===- WgmmaJoinChecker.h - Checks that warps can join a wgmma --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_WGMMAJOINCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_WGMMAJOINCHECKER_H

#include "Check/GroupQueue.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// A wgmma need not end before all four warps have issued it. So none of them
/// may issue it only after another has waited for it (WG1).
class WgmmaJoinChecker {
public:
  /// `time` is that of the wgmma in its queue.
  void issue(const Timeline &warp, Time time, FindingLog &log);
  void wait(const Timeline &warp, const GroupQueue &wgmmas);

private:
  struct Wait {
    /// How many of the warp's wgmmas it covers.
    int64_t covered;
    Event event;
  };
  struct Warp {
    int64_t issued = 0;
    std::vector<Time> running;
    /// Those for wgmmas that some warp has yet to issue.
    std::vector<Wait> waits;
  };

  int64_t countJoined() const;

  std::array<Warp, warpsPerWarpgroup> warps;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_WGMMAJOINCHECKER_H
