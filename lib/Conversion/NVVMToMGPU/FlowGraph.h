//===- FlowGraph.h - The basic blocks of PTX --------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOWGRAPH_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOWGRAPH_H

#include "mgpu/Ptx/Parser.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace mgpu::ptx {

using Numbers = llvm::SmallVector<unsigned>;

/// These return the registers that are named, in their order.
Numbers listRegisters(llvm::ArrayRef<Operand> operands);
Numbers listWritten(const Instruction &instruction);
/// The guard comes first.
Numbers listRead(const Instruction &instruction);

struct BasicBlock {
  llvm::ArrayRef<Instruction> instructions;
  /// One for each target of its branch, and then one if it can fall through.
  /// They pass over blocks that only jump.
  Numbers successors = {};
};

/// It refers to its body, which must not change.
class FlowGraph {
public:
  /// The registers `outputs` are read at the end.
  FlowGraph(const Body &body, llvm::ArrayRef<unsigned> outputs);

  using Apply =
      llvm::function_ref<void(const Instruction &, llvm::BitVector &)>;
  /// Returns the facts that hold on some path to each block. `apply` changes
  /// them as an instruction does.
  std::vector<llvm::BitVector> flowForward(const llvm::BitVector &atStart,
                                           Apply apply) const;

  /// Returns the slots that each block, or one after it, may read.
  std::vector<llvm::BitVector> findLiveSlots() const;

  /// Returns the registers whose earlier values a block may use.
  Numbers listInputs(unsigned block) const;

  /// Most registers never leave their block. Only the others have a slot, so
  /// that facts about them stay small.
  std::optional<unsigned> getSlot(unsigned number) const {
    return number < slots.size() ? slots[number] : std::nullopt;
  }

  /// In the order of the text. The last is empty, and ends the body.
  std::vector<BasicBlock> blocks;
  /// The register of each slot.
  Numbers slotted;

private:
  void findBlocks(const Body &body);
  void skipJumps();

  std::vector<std::optional<unsigned>> slots;
  /// For each block: the slots that it reads before it has set them.
  std::vector<Numbers> inputs;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_FLOWGRAPH_H
