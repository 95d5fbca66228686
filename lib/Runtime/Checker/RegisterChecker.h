//===- RegisterChecker.h - Checks the registers that wgmma uses -*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_REGISTERCHECKER_H
#define MGPU_LIB_RUNTIME_CHECKER_REGISTERCHECKER_H

#include "Checker/GroupQueue.h"
#include "Memory/View.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// The rectangle of a register matrix that a view covers.
struct RegisterBox {
  explicit RegisterBox(const View &view);

  bool overlaps(const RegisterBox &other) const;
  bool operator==(const RegisterBox &) const = default;

  int64_t row, column, rows, columns;
};

/// Checks one warpgroup's register matrices against WG2 and WG3. Each warp owns
/// its share of a matrix, so no clocks are needed.
class RegisterChecker {
public:
  RegisterChecker(const GroupQueue &wgmmas, FindingLog &log)
      : wgmmas(wgmmas), log(log) {}

  /// Starts the life of a matrix, which counts as an access.
  void allocate(const Event &event, const Buffer &matrix);
  void access(const Event &event, const Buffer &matrix);
  void fence(const AgentId &agent);

  /// `wgmma` has the stamp of its completion.
  void useAsA(const Event &wgmma, const Buffer &matrix);
  void useAsAccumulator(const Event &wgmma, const View &acc,
                        int64_t instructionK);

private:
  struct Use {
    Event event;
    /// How many fences the warp had run by then.
    int64_t fences;
  };
  /// The latest wgmma that accumulated into `box`.
  struct Chain {
    RegisterBox box;
    int64_t instructionK;
    Use use;
  };
  /// The latest uses of one warp's share.
  struct Share {
    std::optional<Use> plain, asA, asAccumulator;
    /// Those since the last fence.
    std::vector<Chain> chains;
  };

  /// Returns whether `earlier` has finished.
  bool checkFinished(const Event &event, const Buffer &matrix, int warp,
                     const std::optional<Use> &earlier);
  bool checkFenced(const Event &wgmma, const Buffer &matrix, int warp,
                   const std::optional<Use> &earlier);

  const GroupQueue &wgmmas;
  FindingLog &log;
  std::array<int64_t, warpsPerWarpgroup> fences = {};
  std::map<const Buffer *, std::array<Share, warpsPerWarpgroup>> matrices;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_REGISTERCHECKER_H
