//===- UnsetRegisters.cpp - Finds reads of registers that nothing has set -===//
//
// A register that some path reads before it is set gets a hidden predicate,
// which says whether it has been. So only a run that takes that path counts.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Flow.h"
#include "NVVMToMGPU/Registers.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mgpu;
using ptx::Instruction;
using ptx::Operand;

using Numbers = SmallVector<unsigned>;

static Numbers getGuard(const Instruction &instruction) {
  return instruction.guard ? listRegisters(*instruction.guard) : Numbers();
}

/// Returns what must hold for `instruction` to read the register `number`.
static SmallVector<Operand, 2> getConditions(const Instruction &instruction,
                                             unsigned number) {
  constexpr size_t accumulates = 3;
  SmallVector<Operand, 2> conditions;
  if (instruction.guard)
    conditions.push_back(*instruction.guard);
  ArrayRef<Operand> operands = instruction.operands;
  if (instruction.opcode.is(ptx::Op::WgmmaMma) &&
      operands.size() > accumulates && operands[accumulates].parts.empty() &&
      llvm::is_contained(listRegisters(operands.front()), number))
    conditions.push_back(operands[accumulates]);
  return conditions;
}

namespace {
class Watcher {
public:
  Watcher(ptx::Body &body, Registers &registers)
      : body(body), registers(registers) {}

  void run(unsigned outputs);

private:
  Operand addPredicate();
  /// Adds what gives `number` any value, if it is unset and all `guards` hold.
  void addTest(unsigned number, ArrayRef<Operand> guards, StringRef what);

  ptx::Body &body;
  Registers &registers;
  llvm::MapVector<unsigned, Operand> isSet;
  std::vector<Instruction> rewritten;
};
} // namespace

Operand Watcher::addPredicate() {
  body.registers.push_back({ptx::ScalarType::Predicate, 1});
  return {Operand::Register, registers.add(body.registers.back())};
}

void Watcher::addTest(unsigned number, ArrayRef<Operand> guards,
                      StringRef what) {
  Operand lacks = isSet.lookup(number);
  lacks.isNegated = true;
  for (const Operand &guard : guards) {
    Operand both = addPredicate();
    rewritten.push_back(
        {ptx::Opcode("and.pred"), {both, lacks, guard}, {}, {}, {}});
    lacks = both;
  }
  rewritten.push_back({ptx::Opcode(getName(ptx::Op::RegistersUnset)),
                       {{Operand::Register, number}},
                       lacks,
                       {},
                       what.str()});
}

void Watcher::run(unsigned outputs) {
  BitVector atStart(body.registers.size());
  for (unsigned number = 0; number < atStart.size(); ++number)
    atStart[number] = !registers.isSet(number);
  std::vector<BitVector> unset = flowForward(
      body, atStart, [](const Instruction &instruction, BitVector &lacking) {
        if (!instruction.guard)
          for (unsigned number : listRegisters(instruction.getDestinations()))
            lacking.reset(number);
      });
  auto keepUnset = [&](Numbers numbers, size_t position) {
    llvm::erase_if(numbers,
                   [&](unsigned number) { return !unset[position][number]; });
    return numbers;
  };
  auto watch = [&](const Numbers &numbers) {
    for (unsigned number : numbers)
      if (!isSet.contains(number))
        isSet[number] = addPredicate();
  };
  Numbers results =
      keepUnset(llvm::to_vector(llvm::seq(outputs)), body.instructions.size());
  watch(results);
  for (auto [position, instruction] : llvm::enumerate(body.instructions)) {
    watch(keepUnset(getGuard(instruction), position));
    watch(keepUnset(listRegisters(instruction.getSources()), position));
  }
  if (isSet.empty())
    return;

  std::vector<size_t> positions;
  for (auto [position, instruction] : llvm::enumerate(body.instructions)) {
    positions.push_back(rewritten.size());
    std::string what = "a register that nothing has set in `" +
                       abridge(instruction.text) + "`";
    for (unsigned number : keepUnset(getGuard(instruction), position))
      addTest(number, {}, what);
    for (unsigned number :
         keepUnset(listRegisters(instruction.getSources()), position))
      addTest(number, getConditions(instruction, number), what);
    // This comes first, since the instruction may change its own guard.
    for (unsigned number : listRegisters(instruction.getDestinations()))
      if (isSet.contains(number))
        rewritten.push_back({ptx::Opcode("mov.pred"),
                             {isSet.lookup(number), {Operand::Integer, 1}},
                             instruction.guard,
                             {},
                             {}});
    rewritten.push_back(std::move(instruction));
  }
  positions.push_back(rewritten.size());
  for (unsigned number : results)
    addTest(number, {}, "an output that this PTX has not set");
  for (Instruction &instruction : rewritten)
    if (instruction.target)
      instruction.target = positions[*instruction.target];
  body.instructions = std::move(rewritten);
}

void mgpu::watchUnsetRegisters(ptx::Body &body, Registers &registers,
                               unsigned outputs) {
  Watcher(body, registers).run(outputs);
}
