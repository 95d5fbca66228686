//===- Uniformity.h - Promises that lanes agree -----------------*- C++ -*-===//
//
// `bra.uni` and `ldu` are undefined unless the lanes that run them together
// agree (LN1). Which lanes those are is the hardware's choice.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_MODEL_UNIFORMITY_H
#define MGPU_LIB_RUNTIME_MODEL_UNIFORMITY_H

#include "Support/AgentId.h"
#include "Support/OpenChoices.h"

#include <array>
#include <map>

namespace mgpu::rt {

/// The values that the lanes of one warp have promised to agree on.
class Uniformity {
public:
  void note(Site site, int lane, uint64_t iteration, uint64_t value);

  /// Leaves open each op whose value varies, unless all lanes that ran it gave
  /// the same values in the same iterations.
  void conclude(const AgentId &warp, OpenChoices &choices) const;

private:
  struct Promise {
    uint64_t first;
    bool varies = false;
    /// A hash of each lane's values, or zero if it gave none.
    std::array<uint64_t, threadsPerWarp> sequences = {};
  };

  std::map<Site, Promise> promises;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_UNIFORMITY_H
