//===- Arguments.h - The caller's arrays, over several runs -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MACHINE_ARGUMENTS_H
#define MGPU_LIB_RUNTIME_MACHINE_ARGUMENTS_H

#include "Memory/Buffer.h"
#include "Support/Pool.h"

#include <map>

namespace mgpu::rt {

/// The first run works on the caller's arrays, and each later one on copies of
/// what they first held.
class Arguments {
public:
  explicit Arguments(bool mayRunAgain) : mayRunAgain(mayRunAgain) {}

  /// Returns the memory that this run uses for `array`.
  Bytes take(const Array &array, Budget &budget);
  /// Must precede a write to a global buffer.
  void noteWrite(const Buffer &buffer);

  void startRerun();
  /// Lets the next run work on the arrays again.
  void endReruns() { isRerun = false; }
  /// Returns whether this run has left its copies as the first left the arrays.
  bool matchFirstRun() const;
  /// Returns the bytes that a rerun copies.
  int64_t countBytes() const;

private:
  struct Entry {
    int64_t bytes = 0;
    /// Empty unless the first run may have changed it.
    std::vector<std::byte> original;
    Bytes copy;
  };

  const bool mayRunAgain;
  bool isRerun = false;
  std::map<const std::byte *, Entry> entries;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MACHINE_ARGUMENTS_H
