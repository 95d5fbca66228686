//===- Flow.h - Facts that follow the branches of PTX -----------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOW_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOW_H

#include "mgpu/Ptx/Parser.h"

#include "llvm/ADT/BitVector.h"

namespace mgpu::ptx {

/// Returns the facts that hold on some path to each instruction, and to the
/// end. `apply(instruction, facts)` changes them as an instruction does.
template <typename Apply>
std::vector<llvm::BitVector> flowForward(const Body &body,
                                         const llvm::BitVector &atStart,
                                         const Apply &apply) {
  std::vector<llvm::BitVector> facts(body.instructions.size() + 1,
                                     llvm::BitVector(atStart.size()));
  facts.front() = atStart;
  for (bool goesBack = true; std::exchange(goesBack, false);) {
    for (auto [position, instruction] : llvm::enumerate(body.instructions)) {
      llvm::BitVector after = facts[position];
      apply(instruction, after);
      if (std::optional<size_t> target = instruction.target) {
        goesBack |= *target <= position && after.test(facts[*target]);
        facts[*target] |= after;
      }
      if (instruction.guard || !instruction.target)
        facts[position + 1] |= after;
    }
  }
  return facts;
}

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOW_H
