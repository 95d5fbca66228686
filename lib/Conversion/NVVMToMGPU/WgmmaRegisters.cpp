//===- WgmmaRegisters.cpp - What only the names of registers show ---------===//

#include "NVVMToMGPU/Flow.h"
#include "NVVMToMGPU/Registers.h"

using namespace mlir;
using namespace mgpu;
using ptx::Instruction;

static bool isWgmma(const Instruction &instruction) {
  return instruction.opcode.is(ptx::Op::WgmmaMma);
}

static bool alwaysRuns(const Instruction &instruction, ptx::Op op) {
  return !instruction.guard && instruction.opcode.is(op);
}

/// Returns a wgmma's accumulator and its A, if that is in registers.
static SmallVector<ptx::Operand, 2> getFragments(const Instruction &wgmma) {
  SmallVector<ptx::Operand, 2> fragments;
  if (isWgmma(wgmma))
    llvm::copy_if(wgmma.operands, std::back_inserter(fragments),
                  [](const ptx::Operand &operand) {
                    return operand.kind == ptx::Operand::Vector;
                  });
  return fragments;
}

namespace {
class Scan {
public:
  explicit Scan(const ptx::Body &body);

  bool touchesBeforeWait() const;
  bool touchesAfterFence() const;

private:
  /// Leaves out the registers on which wgmmas may chain.
  SmallVector<unsigned> getTouched(const Instruction &instruction) const;

  const ptx::Body &body;
  /// The registers that wgmmas use in different ways.
  BitVector shared;
};
} // namespace

Scan::Scan(const ptx::Body &body) : body(body), shared(body.registers.size()) {
  // By register: the accumulator that has it, or none for an A.
  DenseMap<unsigned, SmallVector<unsigned>> roles;
  for (const Instruction &instruction : body.instructions)
    for (auto [index, fragment] : llvm::enumerate(getFragments(instruction))) {
      SmallVector<unsigned> numbers = listRegisters(fragment), role;
      if (index == 0)
        role = numbers;
      for (unsigned number : numbers)
        if (roles.try_emplace(number, role).first->second != role)
          shared.set(number);
    }
}

SmallVector<unsigned> Scan::getTouched(const Instruction &instruction) const {
  SmallVector<unsigned> numbers = listRegisters(instruction.operands);
  if (instruction.opcode.has(ptx::Wgmma))
    llvm::erase_if(numbers, [&](unsigned number) { return !shared[number]; });
  return numbers;
}

bool Scan::touchesBeforeWait() const {
  // A register has a fact for each count of commits since its wgmma, the last
  // of which stands for any more.
  constexpr unsigned ages = 8;
  bool isFound = false;
  auto apply = [&](const Instruction &instruction, BitVector &running) {
    for (unsigned number : getTouched(instruction))
      isFound |= running.find_first_in(number * ages, (number + 1) * ages) >= 0;
    SmallVector<ptx::Operand, 2> fragments = getFragments(instruction);
    for (unsigned number : listRegisters(fragments))
      running.set(number * ages);
    if (fragments.size() == 2)
      isFound |=
          llvm::any_of(listRegisters(fragments[1]), [&](unsigned number) {
            return llvm::is_contained(listRegisters(fragments[0]), number);
          });
    bool commits = alwaysRuns(instruction, ptx::Op::WgmmaCommit);
    bool waits = alwaysRuns(instruction, ptx::Op::WgmmaWait) &&
                 !instruction.operands.empty();
    if (!commits && !waits)
      return;
    BitVector before = std::exchange(running, BitVector(running.size()));
    for (unsigned fact : before.set_bits())
      if (commits)
        running.set(fact + (fact % ages < ages - 1 ? 1 : 0));
      else if (fact % ages <= instruction.operands.front().value)
        running.set(fact);
  };
  flowForward(body, BitVector(body.registers.size() * ages), apply);
  return isFound;
}

bool Scan::touchesAfterFence() const {
  bool isFound = false;
  auto apply = [&](const Instruction &instruction, BitVector &touched) {
    for (unsigned number : listRegisters(getFragments(instruction)))
      isFound |= touched[number];
    if (alwaysRuns(instruction, ptx::Op::WgmmaFence))
      touched.reset();
    else if (!instruction.opcode.has(ptx::Wgmma))
      for (unsigned number : getTouched(instruction))
        touched.set(number);
  };
  flowForward(body, BitVector(body.registers.size()), apply);
  return isFound;
}

bool mgpu::renamesWgmmaRegisters(const ptx::Body &body) {
  if (llvm::none_of(body.instructions, isWgmma))
    return false;
  Scan scan(body);
  return scan.touchesBeforeWait() || scan.touchesAfterFence();
}
