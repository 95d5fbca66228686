//===- Rewriter.cpp - Replaces instructions of PTX by others --------------===//

#include "NVVMToMGPU/Rewriter.h"

namespace mgpu::ptx {

void Rewriter::run(llvm::function_ref<void(const Instruction &)> expand) {
  std::vector<size_t> positions;
  for (const Instruction &instruction : body.instructions) {
    positions.push_back(rewritten.size());
    current = &instruction;
    expand(instruction);
  }
  current = nullptr;
  positions.push_back(rewritten.size());
  for (Instruction &instruction : rewritten)
    for (size_t &target : instruction.targets)
      target = positions[target];
  body.instructions = std::move(rewritten);
  output = &body.instructions;
}

Operand Rewriter::addRegister(unsigned bits) {
  body.registers.push_back(
      {bits == 1 ? ScalarType::Predicate : ScalarType::Bits, bits});
  return makeRegister(body.registers.size() - 1);
}

unsigned Rewriter::getBits(const Operand &operand) const {
  return operand.kind == Operand::Register ? body.registers[operand.value].bits
                                           : 0;
}

Instruction &Rewriter::add(const llvm::Twine &opcode,
                           std::vector<Operand> operands) {
  Instruction &added =
      output->emplace_back(Opcode(opcode.str()), std::move(operands));
  if (current) {
    added.guard = current->guard;
    added.text = current->text;
    added.position = current->position;
    added.origin = current->origin;
  }
  return added;
}

Instruction &Rewriter::keep(const Instruction &instruction) {
  return output->emplace_back(instruction);
}

Operand Rewriter::compute(const llvm::Twine &opcode, unsigned bits,
                          std::vector<Operand> sources) {
  Operand result = addRegister(bits);
  sources.insert(sources.begin(), result);
  add(opcode, std::move(sources)).guard.reset();
  return result;
}

} // namespace mgpu::ptx
