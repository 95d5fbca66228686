//===- Interruption.h - Puts Ctrl-C off until it is safe --------*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_INTERRUPTION_H
#define MGPU_TOOLS_MGPU_OPT_INTERRUPTION_H

#include "mgpu/Runtime/Options.h"

#include <csignal>

namespace mgpu {

/// While one lives, the first SIGINT ends the process only when it is
/// destroyed. A second does so at once. Temporary files are removed either way.
class Interruption {
public:
  Interruption();
  Interruption(const Interruption &) = delete;
  Interruption &operator=(const Interruption &) = delete;
  ~Interruption();

  /// Makes SIGINT stop the run of `monitor`, which may be null. Until that run
  /// starts nothing would notice, so then the process ends at once.
  void follow(rt::Monitor *monitor);

  bool isPending() const;

  static bool isIgnored();

private:
  struct sigaction previous = {};
};

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_INTERRUPTION_H
