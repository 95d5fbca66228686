//===- BlockScreen.h - One block's part of a launch's screen ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_BLOCKSCREEN_H
#define MGPU_LIB_RUNTIME_CHECK_BLOCKSCREEN_H

#include "Check/LaunchScreen.h"
#include "Check/StandIns.h"
#include "Check/Tags.h"

#include <boost/container/small_vector.hpp>

#include <set>

namespace mgpu::rt {

/// What some lanes of a warp do to one buffer with one instruction.
struct LaneAccesses {
  /// Returns the first byte of `some` of them, and the one after the last.
  std::pair<int64_t, int64_t> getRange(LaneMask some) const {
    int64_t low = INT64_MAX, high = 0;
    forEachLane(some, [&](int lane) {
      low = std::min(low, addresses[lane]);
      high = std::max(high, addresses[lane]);
    });
    return {low, high + (1 << shift)};
  }

  const Buffer *buffer;
  Site site;
  /// The block's number for lane 0.
  int firstThread;
  LaneMask lanes;
  /// Each is inside the buffer, and a multiple of the size.
  std::array<int64_t, threadsPerWarp> addresses;
  /// The logarithm of that size.
  uint8_t shift;
  Effect effect;
  Engine engine;
  /// As in a `Treatment`.
  uint16_t family = 0;
  /// Whether all 32 lanes take part, each right after the one before.
  bool isDense = false;
  /// Whether they all have one address.
  bool isUniform = false;
};

/// Keeps two tags for each granule: its last writer, and its readers since.
class BlockScreen {
public:
  static constexpr int maxThreads = 1024;

  BlockScreen(LaunchScreen &launch, Pool &pool, ClusterNumber cluster,
              int64_t smemBytes)
      : launch(launch), pool(pool), cluster(cluster), smemBytes(smemBytes) {}

  struct Result {
    /// The lanes that the shadow need not hear of.
    LaneMask taken = 0;
    /// Those of them that read bytes which nothing has written.
    LaneMask unwritten = 0;
    /// Those that may be the block's first to write in their page.
    LaneMask pioneers = 0;
  };
  Result take(const LaneAccesses &accesses);

  /// Says that the shadow is about to judge an access.
  void noteJudged(const Buffer &buffer, const Footprint &bytes,
                  bool isPlainRead);

  /// In a run that skips values: takes a write that does, or a read that needs
  /// them, somewhere in the bytes [begin, end).
  void noteValues(const Buffer &buffer, int64_t begin, int64_t end,
                  bool isSkipped);

  /// These say that all threads that are left, or all 32 of a warp, wait at one
  /// barrier.
  void noteBlockBarrier();
  void noteWarpBarrier(int warp);
  void noteExit(int warp, LaneMask lanes) {
    hasLostAccess |= (active[warp] & lanes) != 0;
  }

  bool isVoid() const { return launch.isVoid(); }

private:
  using Memory = LaunchScreen::Memory;
  /// The block's own record of a line of global memory.
  struct Line {
    uint32_t read = 0, written = 0;
    std::array<Tag, 1 << LaunchScreen::lineShift> writers = {}, readers = {};
  };
  struct Slot {
    uint64_t key;
    Line *line;
  };

  std::pair<Memory *, size_t> findMemory(const Buffer &buffer,
                                         const Treatment &needed);
  bool admits(const Memory &memory, const Treatment &needed);
  Tags getSharedTags(const Memory &memory);
  Slot &findSlot(uint64_t key) const;
  Line &getLine(size_t memoryIndex, int64_t line);
  void growSlots();
  void screen(Memory &memory, size_t index, const LaneAccesses &accesses,
              Result &result);
  void visitGlobal(Memory &memory, size_t index, const LaneAccesses &accesses,
                   TagVisit &visit, Result &result);
  void doubt(const Memory &memory, const LaneAccesses &accesses, LaneMask lanes,
             bool isBetweenBlocks);
  std::optional<Tag> advance();

  static constexpr int maxWarps = maxThreads / threadsPerWarp;

  LaunchScreen &launch;
  Pool &pool;
  const ClusterNumber cluster;
  const int64_t smemBytes;
  boost::container::small_vector<Memory *, 8> memories;
  std::set<Plan::Doubt> doubts;
  StandIns inShared, inTensorMemory;
  /// What it has told the launch of the values of allocations.
  std::set<std::pair<const Buffer *, bool>> valueUses;

  Tag now = tags::timeUnit;
  /// Lower tags precede the whole block, or if they are of a warp, that warp.
  Tag blockFloor = tags::timeUnit;
  std::array<Tag, maxWarps> warpFloors = {};
  /// The lanes that have accesses above the block's floor. If one exits, no
  /// barrier ever covers those.
  std::array<LaneMask, maxWarps> active = {};
  bool hasLostAccess = false;

  Pool::Lease sharedTags;
  /// A hash table of lines, and their storage.
  Pool::Lease slots;
  int slotBits = 0;
  int64_t lines = 0;
  std::vector<Pool::Lease> chunks;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_BLOCKSCREEN_H
