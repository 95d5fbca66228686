//===- UnsetRegisters.cpp - Finds reads of registers that nothing has set -===//
//
// A register that some path reads before it is set gets a hidden predicate,
// which says whether it has been. So only a run that takes that path counts.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Registers.h"
#include "NVVMToMGPU/Rewriter.h"

using namespace mlir;
using namespace mgpu;
using ptx::Instruction;
using ptx::Numbers;
using ptx::Operand;

/// Returns what must hold for `instruction` to read the register `number`.
static SmallVector<Operand, 2> getConditions(const Instruction &instruction,
                                             unsigned number) {
  constexpr size_t accumulates = 3, accumulatesIfSparse = 5;
  SmallVector<Operand, 2> conditions;
  if (instruction.guard &&
      ptx::listRegisters(*instruction.guard) != Numbers{number})
    conditions.push_back(*instruction.guard);
  ArrayRef<Operand> operands = instruction.operands;
  size_t flag =
      instruction.opcode.has("sp") ? accumulatesIfSparse : accumulates;
  if (instruction.opcode.is(ptx::Op::WgmmaMma) && operands.size() > flag &&
      operands[flag].parts.empty() &&
      llvm::is_contained(ptx::listRegisters(operands.front()), number))
    conditions.push_back(operands[flag]);
  return conditions;
}

/// Returns the registers that each instruction may read while they are unset.
/// Those of the end are under null.
static DenseMap<const Instruction *, Numbers>
findUnsetReads(const ptx::Body &body, const Registers &registers,
               ArrayRef<unsigned> outputs) {
  ptx::FlowGraph graph(body, outputs);
  BitVector atStart(graph.slotted.size());
  for (auto [slot, number] : llvm::enumerate(graph.slotted))
    atStart[slot] = !registers.isSet(number);
  auto apply = [&](const Instruction &instruction, BitVector &unset) {
    for (unsigned number : listWritten(instruction))
      if (auto slot = graph.getSlot(number); slot && !instruction.guard)
        unset.reset(*slot);
  };
  DenseMap<const Instruction *, Numbers> reads;
  auto add = [&](const Instruction *reader, const Numbers &numbers,
                 const BitVector &unset) {
    for (unsigned number : numbers)
      if (auto slot = graph.getSlot(number); slot && unset[*slot])
        reads[reader].push_back(number);
  };
  std::vector<BitVector> facts = graph.flowForward(atStart, apply);
  add(nullptr, Numbers(outputs), facts.back());
  for (auto [block, unset] : llvm::zip(graph.blocks, facts)) {
    for (const Instruction &instruction : block.instructions) {
      add(&instruction, listRead(instruction), unset);
      apply(instruction, unset);
    }
  }
  return reads;
}

void mgpu::watchUnsetRegisters(ptx::Body &body, const Registers &registers,
                               ArrayRef<unsigned> outputs) {
  DenseMap<const Instruction *, Numbers> reads =
      findUnsetReads(body, registers, outputs);
  if (reads.empty())
    return;
  std::map<unsigned, Operand> isSet;
  for (const Numbers &numbers : llvm::make_second_range(reads))
    for (unsigned number : numbers)
      isSet[number];
  ptx::Rewriter rewriter(body);
  for (Operand &predicate : llvm::make_second_range(isSet))
    predicate = rewriter.addRegister(1);
  // Gives `number` any value, if it is unset and all `guards` hold.
  auto addTest = [&](unsigned number, ArrayRef<Operand> guards,
                     const Twine &what) {
    Operand lacks = isSet[number];
    lacks.isNegated = true;
    for (const Operand &guard : guards)
      lacks = rewriter.compute("and.pred", 1, {lacks, guard});
    Instruction &test = rewriter.add(getName(ptx::Op::RegistersUnset),
                                     {ptx::makeRegister(number)});
    test.guard = lacks;
    test.text = what.str();
  };
  rewriter.run([&](const Instruction &instruction) {
    for (unsigned number : reads.lookup(&instruction))
      addTest(number, getConditions(instruction, number),
              "a register that nothing has set in `" +
                  abridge(instruction.text) + "`");
    // This comes first, since the instruction may change its own guard.
    for (unsigned number : listWritten(instruction))
      if (isSet.contains(number))
        rewriter.add("mov.pred", {isSet[number], ptx::makeInteger(1)});
    rewriter.keep(instruction);
  });
  for (unsigned number : reads.lookup(nullptr))
    addTest(number, {}, "an output that this PTX has not set");
}
