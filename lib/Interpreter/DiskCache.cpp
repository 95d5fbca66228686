//===- DiskCache.cpp - A bounded folder of entries ------------------------===//
//
// A file is named by its key, and holds a checksum of key and contents, and
// then the contents. LLVM's own cache does not suit a library: it installs
// signal handlers, and its pruner ends the process if the folder disappears.
//
//===----------------------------------------------------------------------===//

#include "DiskCache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <chrono>
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;
using namespace mgpu;

static constexpr size_t keyDigits = 2 * sizeof(CacheKey);

static std::string getChecksum(const CacheKey &key, StringRef contents) {
  BLAKE3 hash;
  hash.update(key);
  hash.update(contents);
  return toStringRef(hash.final()).str();
}

/// The kernel's own stamps are too coarse to order uses.
static void markUsed(int file) {
  std::array<timespec, 2> times = {};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1] = times[0];
  futimens(file, times.data());
}

DiskCache::DiskCache(const std::string &parent, uint64_t maxBytes)
    : maxBytes(maxBytes) {
  std::string path = parent + "/kernels";
  if (parent.empty() || sys::fs::create_directories(
                            path, /*IgnoreExisting=*/true, sys::fs::owner_all))
    return;
  folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status = {};
  // Whoever can write an entry can run code in this process.
  if (folder >= 0 &&
      (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
       (status.st_mode & (S_IWGRP | S_IWOTH))))
    close(std::exchange(folder, -1));
}

DiskCache::~DiskCache() {
  if (folder >= 0)
    close(folder);
}

std::optional<std::string> DiskCache::find(const CacheKey &key) const {
  int file = folder < 0
                 ? -1
                 : openat(folder, toHex(key).c_str(),
                          O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  std::optional<std::string> found;
  struct stat status = {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
      static_cast<uint64_t>(status.st_size) <= maxBytes) {
    // A mapping would fault if someone truncated the file.
    auto buffer = MemoryBuffer::getOpenFile(file, "", status.st_size,
                                            /*RequiresNullTerminator=*/true,
                                            /*IsVolatile=*/true);
    StringRef bytes = buffer ? (*buffer)->getBuffer() : "";
    if (bytes.consume_front(getChecksum(key, bytes.substr(sizeof(CacheKey))))) {
      found = bytes.str();
      markUsed(file);
    }
  }
  close(file);
  return found;
}

static bool writeAll(int file, StringRef bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(file, bytes.data(), bytes.size());
    if (written <= 0)
      return false;
    bytes = bytes.drop_front(written);
  }
  return true;
}

/// A write past this would end the process with SIGXFSZ.
static uint64_t getFileSizeLimit() {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : 0;
}

void DiskCache::add(const CacheKey &key, StringRef contents) const {
  std::string bytes = getChecksum(key, contents) + contents.str();
  if (folder < 0 || bytes.size() > std::min(maxBytes, getFileSizeLimit()))
    return;
  std::string name = toHex(key);
  auto now = std::chrono::system_clock::now().time_since_epoch().count();
  std::string partial = name + "." + utohexstr(gettid()) + "." + utohexstr(now);
  int file = openat(folder, partial.c_str(),
                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0)
    return;
  bool isWhole = writeAll(file, bytes);
  markUsed(file);
  if (close(file) != 0 || !isWhole ||
      renameat(folder, partial.c_str(), folder, name.c_str()) != 0)
    unlinkat(folder, partial.c_str(), 0);
  prune();
}

/// What a killed writer left counts as an entry, and so goes in its turn.
static bool isEntryName(StringRef name) {
  StringRef digits = name.split('.').first;
  return digits.size() == keyDigits && all_of(digits, isHexDigit);
}

void DiskCache::prune() const {
  int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *listing = own < 0 ? nullptr : fdopendir(own);
  if (!listing)
    return;
  struct File {
    std::pair<time_t, int64_t> used;
    std::string name;
    uint64_t bytes;
  };
  std::vector<File> files;
  uint64_t total = 0;
  while (const dirent *entry = readdir(listing)) {
    struct stat status = {};
    if (!isEntryName(entry->d_name) ||
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     entry->d_name,
                     static_cast<uint64_t>(status.st_size)});
    total += files.back().bytes;
  }
  closedir(listing);
  llvm::sort(files, [](auto &a, auto &b) { return a.used > b.used; });
  for (; total > maxBytes; files.pop_back()) {
    unlinkat(folder, files.back().name.c_str(), 0);
    total -= files.back().bytes;
  }
}
