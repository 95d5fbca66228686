//===- Progress.h - Shows the progress of runs, and stops them --*- C++ -*-===//

#ifndef MGPU_LIB_FRONTEND_PROGRESS_H
#define MGPU_LIB_FRONTEND_PROGRESS_H

#include "mgpu/Runtime/Options.h"

#include <mutex>

namespace mgpu {

/// Lends a monitor to one run. If standard error is a terminal, the oldest run
/// of the process gets a line of progress there after two seconds.
class Watch {
public:
  Watch();
  Watch(const Watch &) = delete;
  Watch &operator=(const Watch &) = delete;
  ~Watch();

  rt::Monitor &getMonitor();

  /// Clears the line, and keeps it away while the result lives.
  [[nodiscard]] static std::unique_lock<std::mutex> pause();

  /// A signal handler may call these two.
  static void interruptAll();
  static void clearLine();

  struct Slot;

private:
  Slot &slot;
};

} // namespace mgpu

#endif // MGPU_LIB_FRONTEND_PROGRESS_H
