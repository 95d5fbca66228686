//===- LoopNest.h - Which iteration a lane is in ----------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_LOOPNEST_H
#define MGPU_LIB_RUNTIME_MODEL_LOOPNEST_H

#include "mgpu/Runtime/Site.h"

#include <cstdint>
#include <utility>
#include <vector>

namespace mgpu::rt {

class LoopNest {
public:
  void enter(Site loop) {
    outer.emplace_back(std::exchange(innermost, loop), iteration);
    iteration = (iteration + 1) * 0x9E3779B97F4A7C15;
  }
  void leave() {
    std::tie(innermost, iteration) = outer.back();
    outer.pop_back();
  }
  void step(Site loop) { iteration += loop == innermost; }

  /// Returns a digest of the counts of all its loops.
  uint64_t getIteration() const { return iteration; }

private:
  Site innermost = noSite;
  uint64_t iteration = 0;
  std::vector<std::pair<Site, uint64_t>> outer;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_LOOPNEST_H
