//===- Nest.h - Finds the loops among basic blocks --------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_NEST_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_NEST_H

#include "NVVMToMGPU/FlowGraph.h"

namespace mgpu::ptx {

/// A body, or one round of a loop, as parts that form no cycle.
struct Nest {
  /// A block or a loop.
  struct Part {
    Numbers blocks;
    /// Those that branches from outside go to. Only a loop can have several.
    Numbers entries = {};
    /// Null for a block.
    std::unique_ptr<Nest> round = {};
    /// The parts that it dominates directly, each before those that it leads
    /// to.
    Numbers followers = {};
    bool hasOnePredecessor = false;
  };

  /// Leaves out the blocks that nothing reaches. Returns nothing if loops nest
  /// more than `deepestLoops` deep.
  static std::optional<Nest> find(const FlowGraph &graph);
  static constexpr int deepestLoops = 256;

  std::vector<Part> parts;
  /// The parts that none dominates, in the same order.
  Numbers first;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_NEST_H
