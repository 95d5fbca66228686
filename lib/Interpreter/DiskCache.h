//===- DiskCache.h - A bounded folder of entries ----------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_DISKCACHE_H
#define MGPU_LIB_INTERPRETER_DISKCACHE_H

#include "llvm/ADT/StringRef.h"

#include <array>
#include <optional>

namespace mgpu {

using CacheKey = std::array<uint8_t, 32>;

/// Any number of processes may use one folder at once. Nothing here fails: what
/// cannot be read is a miss, and what cannot be written is dropped.
class DiskCache {
public:
  /// Keeps its entries in a folder under `parent` that only this user can open.
  DiskCache(const std::string &parent, uint64_t maxBytes);
  DiskCache(const DiskCache &) = delete;
  DiskCache &operator=(const DiskCache &) = delete;
  ~DiskCache();

  std::optional<std::string> find(const CacheKey &key) const;

  /// Makes room by dropping the entries that were used longest ago.
  void add(const CacheKey &key, llvm::StringRef contents) const;

private:
  void prune() const;

  /// A descriptor, so that the folder which was checked is the one in use.
  int folder = -1;
  uint64_t maxBytes;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_DISKCACHE_H
