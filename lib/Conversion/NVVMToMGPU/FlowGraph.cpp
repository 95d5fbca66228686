//===- FlowGraph.cpp - The basic blocks of PTX ----------------------------===//

#include "NVVMToMGPU/FlowGraph.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace mgpu::ptx {

static void collectRegisters(const Operand &operand, Numbers &numbers) {
  if (operand.kind == Operand::Register)
    numbers.push_back(operand.value);
  for (const Operand &part : operand.parts)
    collectRegisters(part, numbers);
}

Numbers listRegisters(llvm::ArrayRef<Operand> operands) {
  Numbers numbers;
  for (const Operand &operand : operands)
    collectRegisters(operand, numbers);
  return numbers;
}

Numbers listWritten(const Instruction &instruction) {
  return listRegisters(instruction.getDestinations());
}

Numbers listRead(const Instruction &instruction) {
  Numbers numbers;
  if (instruction.guard)
    collectRegisters(*instruction.guard, numbers);
  for (const Operand &operand : instruction.getSources())
    collectRegisters(operand, numbers);
  return numbers;
}

static bool stopsLane(const Instruction &instruction) {
  return instruction.opcode.is(Op::Exit, Op::Trap) && !instruction.guard;
}

void FlowGraph::findBlocks(const Body &body) {
  llvm::ArrayRef<Instruction> all = body.instructions;
  std::vector<size_t> starts = {0, all.size()};
  for (auto [position, instruction] : llvm::enumerate(all)) {
    llvm::append_range(starts, instruction.targets);
    if (!instruction.targets.empty() || stopsLane(instruction))
      starts.push_back(position + 1);
  }
  llvm::sort(starts);
  starts.erase(llvm::unique(starts), starts.end());
  for (auto [start, end] : llvm::zip(starts, llvm::drop_begin(starts))) {
    BasicBlock &block = blocks.emplace_back(all.slice(start, end - start));
    const Instruction &last = block.instructions.back();
    for (size_t target : last.targets)
      block.successors.push_back(llvm::lower_bound(starts, target) -
                                 starts.begin());
    if (last.guard || (last.targets.empty() && !stopsLane(last)))
      block.successors.push_back(blocks.size());
  }
  blocks.emplace_back();
}

/// That makes one block of a wait that leaves by one branch and repeats by
/// another.
void FlowGraph::skipJumps() {
  auto onlyJumps = [](const BasicBlock &block) {
    return block.instructions.size() == 1 && block.successors.size() == 1 &&
           block.instructions[0].opcode.is(Op::Bra, Op::Ret) &&
           block.instructions[0].flaw.empty();
  };
  // Jumps may go round in a circle.
  constexpr int mostJumps = 8;
  for (BasicBlock &block : blocks)
    for (unsigned &next : block.successors)
      for (int i = 0; i < mostJumps && onlyJumps(blocks[next]); ++i)
        next = blocks[next].successors.front();
}

FlowGraph::FlowGraph(const Body &body, llvm::ArrayRef<unsigned> outputs)
    : slots(body.registers.size()) {
  findBlocks(body);
  skipJumps();
  inputs.resize(blocks.size());
  auto addInput = [&](size_t block, unsigned number) {
    if (!slots[number]) {
      slots[number] = slotted.size();
      slotted.push_back(number);
    }
    inputs[block].push_back(*slots[number]);
  };
  std::vector<size_t> setIn(slots.size(), blocks.size());
  for (auto [index, block] : llvm::enumerate(blocks)) {
    for (const Instruction &instruction : block.instructions) {
      for (unsigned number : listRead(instruction))
        if (setIn[number] != index)
          addInput(index, number);
      if (!instruction.guard)
        for (unsigned number : listWritten(instruction))
          setIn[number] = index;
    }
  }
  for (unsigned number : outputs)
    addInput(blocks.size() - 1, number);
}

Numbers FlowGraph::listInputs(unsigned block) const {
  llvm::SetVector<unsigned> numbers;
  for (unsigned slot : inputs[block])
    numbers.insert(slotted[slot]);
  return Numbers(numbers.getArrayRef());
}

std::vector<llvm::BitVector>
FlowGraph::flowForward(const llvm::BitVector &atStart, Apply apply) const {
  std::vector<llvm::BitVector> facts(blocks.size(),
                                     llvm::BitVector(atStart.size()));
  facts.front() = atStart;
  auto all = llvm::seq<unsigned>(blocks.size());
  for (std::set<unsigned> stale(all.begin(), all.end()); !stale.empty();) {
    unsigned index = stale.extract(stale.begin()).value();
    llvm::BitVector after = facts[index];
    for (const Instruction &instruction : blocks[index].instructions)
      apply(instruction, after);
    for (unsigned next : blocks[index].successors) {
      if (after.test(facts[next]))
        stale.insert(next);
      facts[next] |= after;
    }
  }
  return facts;
}

std::vector<llvm::BitVector> FlowGraph::findLiveSlots() const {
  std::vector<Numbers> predecessors(blocks.size()), replaced(blocks.size());
  for (auto [index, block] : llvm::enumerate(blocks)) {
    for (unsigned next : block.successors)
      predecessors[next].push_back(index);
    for (const Instruction &instruction : block.instructions)
      for (unsigned number : listWritten(instruction))
        if (std::optional<unsigned> slot = slots[number];
            slot && !instruction.guard)
          replaced[index].push_back(*slot);
  }
  std::vector<llvm::BitVector> live(blocks.size(),
                                    llvm::BitVector(slotted.size()));
  auto all = llvm::seq<unsigned>(blocks.size());
  for (std::set<unsigned, std::greater<>> stale(all.begin(), all.end());
       !stale.empty();) {
    unsigned index = stale.extract(stale.begin()).value();
    llvm::BitVector needed(slotted.size());
    for (unsigned next : blocks[index].successors)
      needed |= live[next];
    for (unsigned slot : replaced[index])
      needed.reset(slot);
    for (unsigned slot : inputs[index])
      needed.set(slot);
    if (needed != live[index])
      stale.insert(predecessors[index].begin(), predecessors[index].end());
    live[index] = std::move(needed);
  }
  return live;
}

} // namespace mgpu::ptx
