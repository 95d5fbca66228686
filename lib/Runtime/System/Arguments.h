//===- Arguments.h - The caller's arrays, over several runs -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_ARGUMENTS_H
#define MGPU_LIB_RUNTIME_SYSTEM_ARGUMENTS_H

#include "Memory/Buffer.h"
#include "Support/Backup.h"

#include <map>

namespace mgpu::rt {

/// The first run works on the caller's arrays, and each later one on copies of
/// what they first held.
class Arguments {
public:
  explicit Arguments(bool mayRunAgain) : mayRunAgain(mayRunAgain) {}

  /// Gives `buffer` the data of `array`, as it was before the first run.
  void lend(const Array &array, Buffer &buffer, Budget &budget);
  /// Comes before each write to a global buffer, and may change its `data`.
  /// Returns what the buffer holds now, if it has just saved that.
  std::shared_ptr<const Backup> noteWrite(const Buffer &buffer, Budget &budget);

  void startRerun();
  /// Lets the next run work on the arrays again.
  void endReruns() {
    startRerun();
    isRerun = false;
  }
  /// Returns whether this run has left its copies as the first left the arrays.
  bool matchFirstRun() const;
  /// Returns the bytes that a rerun copies.
  int64_t countBytes() const;

private:
  struct Entry {
    int64_t bytes = 0;
    /// Whether the first run has written it.
    bool isChanged = false;
    std::shared_ptr<const Backup> original;
    /// What a rerun writes to. Until it does, `borrowers` use the array itself.
    Bytes copy;
    std::vector<Buffer *> borrowers;
  };

  static void makeCopy(const std::byte *data, Entry &entry, Budget &budget);

  const bool mayRunAgain;
  bool isRerun = false;
  std::map<const std::byte *, Entry> entries;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_ARGUMENTS_H
