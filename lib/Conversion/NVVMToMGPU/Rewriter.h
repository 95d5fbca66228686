//===- Rewriter.h - Replaces instructions of PTX by others ------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_REWRITER_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_REWRITER_H

#include "NVVMToMGPU/FlowGraph.h"

#include "llvm/ADT/Twine.h"

namespace mgpu::ptx {

inline Operand makeRegister(unsigned number) {
  return {Operand::Register, number};
}
inline Operand makeInteger(uint64_t value) { return {Operand::Integer, value}; }

class Rewriter {
public:
  explicit Rewriter(Body &body) : body(body) {}

  /// Replaces each instruction by those that `expand` adds. It must add a
  /// branch last.
  void run(llvm::function_ref<void(const Instruction &)> expand);

  Operand addRegister(unsigned bits);
  /// Returns zero for what is not a register.
  unsigned getBits(const Operand &operand) const;

  /// The new instruction has the place and the guard of the one that is being
  /// expanded. Before and after `run`, it goes at the start and at the end.
  Instruction &add(const llvm::Twine &opcode, std::vector<Operand> operands);
  Instruction &keep(const Instruction &instruction);
  /// Adds one that computes a new register, whatever the guard says.
  Operand compute(const llvm::Twine &opcode, unsigned bits,
                  std::vector<Operand> sources);

private:
  Body &body;
  std::vector<Instruction> rewritten;
  std::vector<Instruction> *output = &rewritten;
  const Instruction *current = nullptr;
};

/// Spells out the instructions that take or give a carry, which the register
/// `carry` holds in 32 bits.
void expandCarries(Body &body, unsigned carry);
bool readsCarry(const Instruction &instruction);
bool writesCarry(const Instruction &instruction);

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_REWRITER_H
