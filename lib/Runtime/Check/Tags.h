//===- Tags.h - Who has last touched a granule ------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_TAGS_H
#define MGPU_LIB_RUNTIME_CHECK_TAGS_H

#include "Support/Lanes.h"

#include <algorithm>

namespace mgpu::rt {

/// From the top: a time, whether it is of atomics, and who. Zero is nobody.
using Tag = uint32_t;

namespace tags {
inline constexpr Tag timeUnit = 1 << 12, atomic = 1 << 11;
/// Who is a thread. With `several`, it is some of the warp of that thread, or
/// with the lowest bit too, some of the block.
inline constexpr Tag who = atomic - 1, several = 1 << 10;
inline constexpr Tag inBlock = several | 1, warp = several - threadsPerWarp;
} // namespace tags

/// Those of a row of granules: the last writer of each, and its readers since.
struct Tags {
  Tags operator+(int64_t granules) const {
    return {writers + granules, readers + granules};
  }

  Tag *writers, *readers;
};

/// Enters the lanes of one instruction in tags.
struct TagVisit {
  /// Takes one granule.
  void enter(Tags at, int lane) {
    Tag writer = *at.writers, reader = *at.readers;
    if (writer - 1 < blockFloor - 1 && reader < blockFloor) [[likely]]
      *(writes ? at.writers : at.readers) = first + lane;
    else
      enterWithCare(at, lane);
  }

  /// Takes `count` granules. Number i is of lane `(skipped + i) >> shift`.
  void enterRow(Tags at, int count, int skipped, int shift);

  /// The tag of lane 0.
  Tag first;
  /// Lower tags precede the whole block, or if they are of this warp, that.
  Tag blockFloor, warpFloor;
  bool writes;
  /// Whether it need not tell which lanes are `fresh`.
  bool ignoresFresh;

  /// The lanes that may race in the block, and those that read granules which
  /// it has not written.
  LaneMask doubted = 0, fresh = 0;

  // These have no branches, so that their loops can be vectorised.

  static bool isOfWarp(Tag old, Tag own) {
    return static_cast<int>(((old ^ own) & tags::warp) == 0) &
           static_cast<int>((old & tags::inBlock) != tags::inBlock);
  }
  bool precedes(Tag old, Tag own) const {
    return static_cast<int>(old < blockFloor) |
           static_cast<int>(((old ^ own) & tags::who) == 0) |
           (static_cast<int>(old < warpFloor) &
            static_cast<int>(isOfWarp(old, own)));
  }
  /// Reads may share a granule, and so may atomics, but not with each other.
  bool isOfOtherKind(Tag reader, Tag own) const {
    return static_cast<int>(reader >= blockFloor) &
           static_cast<int>(((reader ^ own) & tags::atomic) != 0);
  }
  Tag addReader(Tag reader, Tag own) const {
    Tag together = (own & ~Tag{threadsPerWarp - 1}) | tags::several |
                   static_cast<Tag>(!isOfWarp(reader, own));
    return precedes(reader, own) ? own : together;
  }

  void enterWithCare(Tags at, int lane) {
    Tag own = first + lane, &writer = *at.writers, &reader = *at.readers;
    bool isRival = writes || isOfOtherKind(reader, own);
    if (!precedes(writer, own) || (isRival && !precedes(reader, own)))
      doubted |= getLaneBit(lane);
    if (writes) {
      writer = own;
      return;
    }
    if (writer == 0)
      fresh |= getLaneBit(lane);
    // Whoever shares the granule with this lane must still follow that one.
    if (isRival)
      writer = std::max(writer, reader);
    reader = addReader(reader, own);
  }
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_TAGS_H
