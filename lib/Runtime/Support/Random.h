//===- Random.h - Numbers that a seed decides -------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_RANDOM_H
#define MGPU_LIB_RUNTIME_SUPPORT_RANDOM_H

#include <cstdint>
#include <random>

namespace mgpu::rt {

/// The standard fixes its engines but not its distributions, and a schedule
/// must replay alike with every library.
class Random {
public:
  /// Each `stream` of a seed has numbers of its own.
  explicit Random(uint32_t seed, uint32_t stream = 0)
      : engine(makeEngine(seed, stream)) {}

  uint64_t next() { return engine(); }
  uint64_t below(uint64_t bound) { return next() % bound; }
  bool oneIn(uint64_t odds) { return below(odds) == 0; }

private:
  static std::minstd_rand makeEngine(uint32_t seed, uint32_t stream) {
    std::seed_seq sequence{seed, stream};
    return std::minstd_rand(sequence);
  }

  std::minstd_rand engine;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_RANDOM_H
