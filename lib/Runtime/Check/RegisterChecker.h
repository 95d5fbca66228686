//===- RegisterChecker.h - Checks the registers that wgmma uses -*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_REGISTERCHECKER_H
#define MGPU_LIB_RUNTIME_CHECK_REGISTERCHECKER_H

#include "Check/GroupQueue.h"
#include "Memory/View.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// The rectangle of a register matrix that a view covers.
struct RegisterBox {
  explicit RegisterBox(const View &view);
  RegisterBox(int64_t rows, int64_t columns)
      : row(0), column(0), rows(rows), columns(columns) {}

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

  /// A lane's registers are values, which never change. Those that came about
  /// together share a tag, which stands for a matrix in one warp. Any number is
  /// safe as a tag, and zero is that of constants.
  using Tag = int64_t;

  /// Returns the tag of values that an ordinary instruction computes.
  Tag write(const Event &event);
  void read(const Event &event, Tag tag);
  /// Says that they pass into or out of a function, and lose their tag.
  void move(const Event &event, Tag tag);
  void useAsA(const Event &wgmma, Tag tag);
  /// The results have the tag `getTag(wgmma)`.
  void useAsAccumulator(const Event &wgmma, std::span<const uint64_t> tags,
                        const RegisterBox &box, int64_t instructionK);
  static Tag getTag(const Event &wgmma) { return wgmma.stamp.time; }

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
    std::vector<Chain, Recycler<Chain>> chains;
  };

  /// These return whether all is well. `matrix` is null for a lane's values.
  bool checkFinished(const Event &event, const Buffer *matrix, int warp,
                     const std::optional<Use> &earlier);
  bool checkFenced(const Event &wgmma, const Buffer *matrix, int warp,
                   const std::optional<Use> &earlier);
  bool checkA(const Event &wgmma, const Buffer *matrix, int warp,
              const Share &share);
  bool checkAccumulator(const Chain &next, const Buffer *matrix, int warp,
                        const Share &share);

  const Share *findValues(int warp, Tag tag) const;
  Share &addValues(int warp, Tag tag);

  const GroupQueue &wgmmas;
  FindingLog &log;
  std::array<int64_t, warpsPerWarpgroup> fences = {};
  /// For lanes: the latest read of results, and their tag.
  std::array<std::optional<std::pair<Use, Tag>>, warpsPerWarpgroup> lastReads;
  std::map<const Buffer *, std::array<Share, warpsPerWarpgroup>> matrices;
  /// Only those that can still take part in a finding.
  using SharesByTag =
      std::map<Tag, Share, std::less<>, Recycler<std::pair<const Tag, Share>>>;
  std::array<SharesByTag, warpsPerWarpgroup> values;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_REGISTERCHECKER_H
