//===- Backup.h - Bytes that may have to be put back ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H
#define MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H

#include "Support/Pool.h"

namespace mgpu::rt {

/// Most backups are never read, so a large one goes to a nameless temporary
/// file and takes no memory. If there is no room for that, it stays in memory.
class Backup {
public:
  static constexpr int64_t mostInMemory = 64 << 20;

  Backup(const std::byte *data, int64_t size, Budget &budget);
  Backup(const Backup &) = delete;
  Backup &operator=(const Backup &) = delete;
  ~Backup();

  void copyTo(std::byte *data) const;

private:
  int64_t size;
  int file = -1;
  Bytes copy;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_BACKUP_H
