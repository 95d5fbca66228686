//===- StandIns.h - Where a block has skipped values ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_STANDINS_H
#define MGPU_LIB_RUNTIME_CHECK_STANDINS_H

#include <cstdint>
#include <vector>

namespace mgpu::rt {

/// The parts of one memory that a skipped instruction has written. Whatever is
/// there *stands in* for its values.
class StandIns {
public:
  /// These take the bytes [begin, end).
  void add(int64_t begin, int64_t end) {
    if (std::ssize(granules) * granule < end)
      granules.resize((end / granule) + 1);
    std::fill(granules.begin() + (begin / granule),
              granules.begin() + ((end + granule - 1) / granule), true);
  }
  bool hasAnyIn(int64_t begin, int64_t end) const {
    for (int64_t i = begin / granule;
         i < std::ssize(granules) && i * granule < end; ++i)
      if (granules[i])
        return true;
    return false;
  }

private:
  static constexpr int64_t granule = 16;
  std::vector<bool> granules;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_STANDINS_H
