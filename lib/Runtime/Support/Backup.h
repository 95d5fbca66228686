//===- Backup.h - Bytes that are kept for a rerun ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H
#define MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H

#include "Support/Pool.h"

#include <map>

namespace mgpu::rt {

/// Most backups are never read, so all but the start of a large one goes to a
/// nameless temporary file and takes no memory. If there is no room for that,
/// it stays in memory.
class Backup {
public:
  static constexpr int64_t mostInMemory = 64 << 20;

  Backup() = default;
  Backup(const Backup &) = delete;
  Backup &operator=(const Backup &) = delete;
  ~Backup();

  /// Returns the offset at which to read the bytes back.
  int64_t add(std::span<const std::byte> bytes, Budget &budget);
  void read(int64_t offset, std::span<std::byte> bytes) const;

private:
  bool spill(std::span<const std::byte> bytes);

  /// By their offsets. Bytes in the file have negative ones.
  std::map<int64_t, Bytes> chunks;
  int64_t used = 0, capacity = 0;
  int file = -1;
  int64_t fileSize = 0;
  bool maySpill = true;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H
