//===- WgmmaRegisters.cpp - What only the names of registers show ---------===//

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
/// It numbers only the registers of wgmmas, and passes over all others.
class Scan {
public:
  explicit Scan(const ptx::Body &body);

  const Instruction *findTouchBeforeWait() const;
  const Instruction *findTouchAfterFence() const;

private:
  ptx::Numbers list(ArrayRef<ptx::Operand> operands) const;
  /// Leaves out the registers on which wgmmas may chain.
  ptx::Numbers getTouched(const Instruction &instruction) const;

  ptx::FlowGraph graph;
  DenseMap<unsigned, unsigned> numbers;
  /// The registers that wgmmas use in different ways.
  DenseSet<unsigned> shared;
};
} // namespace

Scan::Scan(const ptx::Body &body) : graph(body, {}) {
  // By register: the accumulator that has it, or none for an A.
  DenseMap<unsigned, ptx::Numbers> roles;
  for (const Instruction &instruction : body.instructions)
    for (auto [index, fragment] : llvm::enumerate(getFragments(instruction))) {
      for (unsigned number : listRegisters(fragment))
        numbers.try_emplace(number, numbers.size());
      ptx::Numbers own = list(fragment), role;
      if (index == 0)
        role = own;
      for (unsigned number : own)
        if (roles.try_emplace(number, role).first->second != role)
          shared.insert(number);
    }
}

ptx::Numbers Scan::list(ArrayRef<ptx::Operand> operands) const {
  ptx::Numbers listed;
  for (unsigned number : listRegisters(operands))
    if (auto found = numbers.find(number); found != numbers.end())
      listed.push_back(found->second);
  return listed;
}

ptx::Numbers Scan::getTouched(const Instruction &instruction) const {
  ptx::Numbers touched = list(instruction.operands);
  if (instruction.opcode.has(ptx::Wgmma))
    llvm::erase_if(touched,
                   [&](unsigned number) { return !shared.contains(number); });
  return touched;
}

const Instruction *Scan::findTouchBeforeWait() const {
  // A register has a fact for each count of commits since its wgmma, the last
  // of which stands for any more.
  constexpr unsigned ages = 8;
  const Instruction *found = nullptr;
  auto apply = [&](const Instruction &instruction, BitVector &running) {
    for (unsigned number : getTouched(instruction))
      if (running.find_first_in(number * ages, (number + 1) * ages) >= 0)
        found = &instruction;
    SmallVector<ptx::Operand, 2> fragments = getFragments(instruction);
    for (unsigned number : list(fragments))
      running.set(number * ages);
    if (fragments.size() == 2 &&
        llvm::any_of(list(fragments[1]), [&](unsigned number) {
          return llvm::is_contained(list(fragments[0]), number);
        }))
      found = &instruction;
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
  graph.flowForward(BitVector(numbers.size() * ages), apply);
  return found;
}

const Instruction *Scan::findTouchAfterFence() const {
  const Instruction *found = nullptr;
  auto apply = [&](const Instruction &instruction, BitVector &touched) {
    for (unsigned number : list(getFragments(instruction)))
      if (touched[number])
        found = &instruction;
    if (alwaysRuns(instruction, ptx::Op::WgmmaFence))
      touched.reset();
    else if (!instruction.opcode.has(ptx::Wgmma))
      for (unsigned number : getTouched(instruction))
        touched.set(number);
  };
  graph.flowForward(BitVector(numbers.size()), apply);
  return found;
}

const Instruction *mgpu::findRenamedWgmmaRegister(const ptx::Body &body) {
  if (llvm::none_of(body.instructions, isWgmma))
    return nullptr;
  Scan scan(body);
  const Instruction *early = scan.findTouchBeforeWait();
  return early ? early : scan.findTouchAfterFence();
}
