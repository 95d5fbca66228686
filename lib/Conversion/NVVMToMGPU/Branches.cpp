//===- Branches.cpp - From PTX's branches to structured control flow ------===//
//
// Basic blocks are emitted in their order. One that a branch can skip runs only
// if a hidden register holds its number, and one loop goes round all that have
// backward branches between them. That fits any graph. A block that branches to
// itself gets a loop of its own, in which a wait or a poll can be recognised.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Registers.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mgpu;

/// Rewrites `@p bra done; bra other; done:` as `@!p bra other; done:`.
static void invertSkips(std::vector<ptx::Instruction> &instructions) {
  DenseSet<size_t> targets;
  for (const ptx::Instruction &instruction : instructions)
    if (instruction.target)
      targets.insert(*instruction.target);
  std::vector<ptx::Instruction> kept;
  std::vector<size_t> positions;
  for (size_t i = 0; i < instructions.size(); ++i) {
    positions.push_back(kept.size());
    ptx::Instruction &skip = instructions[i];
    if (skip.guard && skip.target == i + 2 && instructions[i + 1].target &&
        !instructions[i + 1].guard && !targets.contains(i + 1)) {
      skip.guard->isNegated = !skip.guard->isNegated;
      instructions[i + 1].guard = skip.guard;
      instructions[i + 1].opcode = skip.opcode;
    } else {
      kept.push_back(std::move(skip));
    }
  }
  positions.push_back(kept.size());
  for (ptx::Instruction &instruction : kept)
    if (instruction.target)
      instruction.target = positions[*instruction.target];
  instructions = std::move(kept);
}

namespace {
struct BasicBlock {
  /// Without the branch.
  ArrayRef<ptx::Instruction> instructions;
  const ptx::Instruction *branch = nullptr;
  /// The number of the block that the branch goes to.
  size_t target = 0;
  llvm::SetVector<unsigned> written = {};
};

class BodyEmitter {
public:
  BodyEmitter(const ptx::Body &body, Registers &registers, unsigned outputs);
  void emit();

private:
  void emitStraight(const BasicBlock &block);
  void promiseUniform(Value value);
  Value emitBranchGuard(const BasicBlock &block);
  void emitRepeats(const BasicBlock &block);
  void emitBlock(size_t number, bool mayBeSkipped);
  void emitLoop(ArrayRef<unsigned> written,
                function_ref<bool(unsigned)> isReadAfter,
                function_ref<Value()> buildRound);

  Registers &registers;
  WordBuilder &builder;
  std::vector<BasicBlock> blocks;
  /// For each register, how many blocks name it. The outside counts as one.
  std::vector<unsigned> users;
  /// The register with the number of the block that runs next.
  unsigned next;
};
} // namespace

BodyEmitter::BodyEmitter(const ptx::Body &body, Registers &registers,
                         unsigned outputs)
    : registers(registers), builder(registers.builder),
      users(body.registers.size()),
      next(registers.add({ptx::ScalarType::Unsigned, 32})) {
  ArrayRef<ptx::Instruction> all = body.instructions;
  SmallVector<size_t> starts = {0, all.size()};
  for (auto [position, instruction] : llvm::enumerate(all))
    if (instruction.target)
      starts.append({*instruction.target, position + 1});
  llvm::sort(starts);
  starts.erase(llvm::unique(starts), starts.end());

  std::fill_n(users.begin(), outputs, 1);
  for (auto [start, end] : llvm::zip(starts, llvm::drop_begin(starts))) {
    BasicBlock block{all.slice(start, end - start)};
    SmallVector<unsigned> named, written;
    for (const ptx::Instruction &instruction : block.instructions) {
      if (instruction.guard)
        collectRegisters(*instruction.guard, named);
      for (const ptx::Operand &operand : instruction.operands)
        collectRegisters(operand, named);
      for (const ptx::Operand &operand : instruction.getDestinations())
        collectRegisters(operand, written);
    }
    for (unsigned number : DenseSet<unsigned>(llvm::from_range, named))
      ++users[number];
    block.written.insert_range(written);
    if (std::optional<size_t> target = block.instructions.back().target) {
      block.branch = &block.instructions.consume_back();
      block.target = llvm::lower_bound(starts, *target) - starts.begin();
    }
    blocks.push_back(std::move(block));
  }
}

/// Runs `buildRound` until it returns false. The loop carries no more than it
/// must, since one that carries nothing is known to spin.
void BodyEmitter::emitLoop(ArrayRef<unsigned> written,
                           function_ref<bool(unsigned)> isReadAfter,
                           function_ref<Value()> buildRound) {
  Words before = registers.read(written);
  OpBuilder::InsertPoint outside = builder.saveInsertionPoint();
  auto *round = new Block;
  for (auto [number, value] : llvm::zip_equal(written, before))
    registers.write(number,
                    round->addArgument(value.getType(), builder.getLoc()));
  builder.setInsertionPointToEnd(round);
  Value goesOn = buildRound();

  // An old value may also live on as a plain copy in another register.
  DenseSet<Value> held(llvm::from_range, registers.read(written));
  held.insert(goesOn);
  SmallVector<unsigned> handed, carried;
  Words initial;
  BitVector isDead(written.size());
  for (auto [index, number] : llvm::enumerate(written)) {
    Value argument = round->getArgument(index);
    isDead[index] = argument.use_empty() && !held.contains(argument);
    if (!isDead[index]) {
      carried.push_back(handed.size());
      initial.push_back(before[index]);
    }
    if (!isDead[index] || isReadAfter(number))
      handed.push_back(number);
  }
  auto condition =
      scf::ConditionOp::create(builder, goesOn, registers.read(handed));
  round->eraseArguments(isDead);

  builder.restoreInsertionPoint(outside);
  TypeRange types = condition.getArgs().getTypes();
  auto loop = scf::WhileOp::create(builder, types, initial);
  loop.getBefore().push_back(round);
  Block *back = builder.createBlock(
      &loop.getAfter(), {}, types,
      SmallVector<Location>(types.size(), builder.getLoc()));
  scf::YieldOp::create(builder,
                       llvm::map_to_vector(carried, [&](unsigned index) {
                         return Value(back->getArgument(index));
                       }));
  builder.restoreInsertionPoint(outside);
  registers.write(written, before);
  registers.write(handed, loop.getResults());
}

void BodyEmitter::emitStraight(const BasicBlock &block) {
  for (const ptx::Instruction &instruction : block.instructions)
    emitInstruction(instruction, registers);
}

void BodyEmitter::promiseUniform(Value value) {
  if (!matchPattern(value, m_Constant()))
    ExternCallOp::create(builder, TypeRange(),
                         builder.getStringAttr("mgpui_promise_uniform"),
                         StringAttr(), value);
}

static bool isUniform(const ptx::Instruction &branch) {
  return branch.opcode.has("uni");
}

Value BodyEmitter::emitBranchGuard(const BasicBlock &block) {
  Value guard = emitGuard(*block.branch, registers);
  if (isUniform(*block.branch))
    promiseUniform(guard);
  return guard;
}

static bool mayWait(const ptx::Instruction &instruction) {
  return instruction.opcode.has(ptx::Polls);
}

static bool isSpecial(const ptx::Operand &operand) {
  return operand.kind == ptx::Operand::Special ||
         llvm::any_of(operand.parts, isSpecial);
}

/// Returns whether lanes with the same registers may get different results.
static bool tellsLanesApart(const ptx::Instruction &instruction) {
  return instruction.opcode.has(ptx::TellsLanesApart) ||
         llvm::any_of(instruction.operands, isSpecial);
}

/// Returns whether the block waits, for something that its registers name.
static bool isWait(const BasicBlock &block) {
  return llvm::any_of(block.instructions, mayWait) &&
         llvm::none_of(block.instructions, tellsLanesApart);
}

/// Returns the registers whose earlier values the block or its branch may use.
static llvm::SetVector<unsigned> findInputs(const BasicBlock &block) {
  llvm::SetVector<unsigned> inputs;
  SmallVector<unsigned> replaced;
  auto use = [&](ArrayRef<ptx::Operand> operands) {
    SmallVector<unsigned> numbers;
    for (const ptx::Operand &operand : operands)
      collectRegisters(operand, numbers);
    for (unsigned number : numbers)
      if (!llvm::is_contained(replaced, number))
        inputs.insert(number);
  };
  for (const ptx::Instruction &instruction : block.instructions) {
    use(instruction.getSources());
    if (instruction.guard)
      use(*instruction.guard);
    else
      for (const ptx::Operand &operand : instruction.getDestinations())
        collectRegisters(operand, replaced);
  }
  if (block.branch->guard)
    use(*block.branch->guard);
  return inputs;
}

/// Emits a block that branches to itself.
void BodyEmitter::emitRepeats(const BasicBlock &block) {
  // How often a wait fails depends on the schedule. Lanes that run it together
  // agree if they wait for the same.
  bool waits = isWait(block);
  if (waits && isUniform(*block.branch))
    for (unsigned number : findInputs(block))
      promiseUniform(registers.read(number));
  emitLoop(
      block.written.getArrayRef(),
      [&](unsigned written) { return users[written] > 1; },
      [&] {
        emitStraight(block);
        return waits ? emitGuard(*block.branch, registers)
                     : emitBranchGuard(block);
      });
}

void BodyEmitter::emitBlock(size_t number, bool mayBeSkipped) {
  const BasicBlock &block = blocks[number];
  if (mayBeSkipped) {
    SmallVector<unsigned> written(block.written.getArrayRef());
    written.push_back(next);
    Value isNext =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              registers.read(next), builder.getInteger(number));
    return registers.buildIf(isNext, written,
                             [&] { emitBlock(number, false); });
  }
  bool isLoop = block.branch && block.target == number;
  if (isLoop)
    emitRepeats(block);
  else
    emitStraight(block);
  if (blocks.size() == 1)
    return;
  Value successor = builder.getInteger(number + 1);
  if (block.branch && !isLoop)
    successor = builder.createOrFold<arith::SelectOp>(
        emitBranchGuard(block), builder.getInteger(block.target), successor);
  registers.write(next, successor);
}

void BodyEmitter::emit() {
  size_t first = blocks.size(), last = 0;
  for (auto [number, block] : llvm::enumerate(blocks)) {
    if (block.branch && block.target < number) {
      first = std::min(first, block.target);
      last = number;
    }
  }
  // The furthest block that a branch so far goes to.
  size_t reach = 0;
  auto emitBlocks = [&](size_t begin, size_t end, bool isInLoop) {
    for (size_t number = begin; number < end; ++number) {
      emitBlock(number, isInLoop || reach > number);
      reach = std::max(reach, blocks[number].target);
    }
  };
  emitBlocks(0, first, false);
  if (first == blocks.size())
    return;
  llvm::SetVector<unsigned> written;
  written.insert(next);
  for (size_t number = first; number <= last; ++number)
    written.insert_range(blocks[number].written);
  emitLoop(
      written.getArrayRef(), [](unsigned) { return true; },
      [&]() -> Value {
        emitBlocks(first, last + 1, true);
        return arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                     registers.read(next),
                                     builder.getInteger(last));
      });
  emitBlocks(last + 1, blocks.size(), false);
}

void mgpu::emitBody(ptx::Body body, Registers &registers, unsigned outputs) {
  if (WordBuilder &builder = registers.builder; renamesWgmmaRegisters(body))
    UnsupportedOp::create(
        builder,
        builder.getStringAttr("[renamed-registers] this PTX touches a "
                              "wgmma's register with no wait or fence between"),
        builder.getUnitAttr());
  invertSkips(body.instructions);
  watchUnsetRegisters(body, registers, outputs);
  BodyEmitter(body, registers, outputs).emit();
}
