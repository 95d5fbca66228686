//===- Branches.cpp - From PTX's branches to structured control flow ------===//
//
// Blocks are emitted in an order in which each branch goes forward, or ends a
// round of a loop. At each point, a predicate for each block that a lane may be
// on its way to says whether it is. A block that some lanes skip goes into an
// `scf.if`, with all that it dominates.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Nest.h"
#include "NVVMToMGPU/Registers.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

#include <deque>

using namespace mlir;
using namespace mgpu;
using ptx::BasicBlock;
using ptx::Nest;
using ptx::Numbers;

namespace {
/// By block: whether the lane goes there next. Exactly one holds.
using Ways = std::map<unsigned, Value>;

/// One side of an `scf.if`.
struct Arm {
  std::unique_ptr<Block> block = std::make_unique<Block>();
  Ways ways;
  Registers::Changes changes;
};

class BodyEmitter {
public:
  BodyEmitter(const ptx::FlowGraph &graph, Registers &registers)
      : graph(graph), live(graph.findLiveSlots()), registers(registers),
        builder(registers.builder) {}

  void emit();

private:
  Value getTruth(bool holds) { return builder.getInteger(holds, 1); }
  void addWay(Ways &ways, unsigned block, Value holds);
  Ways takeWays(Ways &ways, ArrayRef<unsigned> blocks);
  Value takesAny(const Ways &ways);
  bool isLive(unsigned number, const Ways &ways) const;

  Ways emitBranch(const BasicBlock &block, bool promises);
  Ways emitBlock(unsigned index);
  Ways emitLoop(const Nest::Part &loop, Ways entries);
  Ways emitPart(const Nest::Part &part, Ways entries);
  Ways emitParts(const Nest &nest, ArrayRef<unsigned> first, Ways ways);
  Arm emitArm(function_ref<Ways()> build);
  void emitIf(Value condition, Arm yes, Arm no, Ways &ways);
  void emitUnreachable(const Nest &nest);

  const ptx::FlowGraph &graph;
  std::vector<BitVector> live;
  Registers &registers;
  WordBuilder &builder;
  int depth = 0;
};
} // namespace

void BodyEmitter::addWay(Ways &ways, unsigned block, Value holds) {
  Value &known = ways[block];
  known = known ? builder.createOrFold<arith::OrIOp>(known, holds) : holds;
}

Ways BodyEmitter::takeWays(Ways &ways, ArrayRef<unsigned> blocks) {
  Ways taken;
  for (unsigned block : blocks)
    taken.insert(ways.extract(block));
  return taken;
}

Value BodyEmitter::takesAny(const Ways &ways) {
  Ways any;
  for (Value holds : llvm::make_second_range(ways))
    addWay(any, 0, holds);
  return any.empty() ? getTruth(false) : any[0];
}

bool BodyEmitter::isLive(unsigned number, const Ways &ways) const {
  std::optional<unsigned> slot = graph.getSlot(number);
  return slot &&
         llvm::any_of(llvm::make_first_range(ways),
                      [&](unsigned block) { return live[block][*slot]; });
}

/// With `promises`, the lanes that run the branch must agree.
Ways BodyEmitter::emitBranch(const BasicBlock &block, bool promises) {
  const ptx::Instruction &branch = block.instructions.back();
  registers.goTo(branch);
  if (!branch.flaw.empty())
    builder.refuse(branch.text, branch.flaw);
  Value guard = emitGuard(branch, registers);
  if (promises)
    builder.promiseUniform(guard);
  Ways ways;
  if (branch.guard)
    ways[block.successors.back()] = builder.negate(guard);
  if (!branch.opcode.is(ptx::Op::Brx)) {
    addWay(ways, block.successors.front(), guard);
    return ways;
  }
  Value index = builder.convert(emitSource(branch, 0, registers), 32);
  auto compare = [&](arith::CmpIPredicate predicate, size_t number) {
    return builder.createOrFold<arith::AndIOp>(
        builder.createOrFold<arith::CmpIOp>(predicate, index,
                                            builder.getInteger(number)),
        guard);
  };
  if (promises)
    builder.promiseUniform(builder.createOrFold<arith::SelectOp>(
        guard, index, builder.getInteger(0)));
  cf::AssertOp::create(
      builder,
      builder.negate(compare(arith::CmpIPredicate::uge, branch.targets.size())),
      "the index of a 'brx.idx' is outside its list");
  for (size_t i = 0; i < branch.targets.size(); ++i)
    addWay(ways, block.successors[i], compare(arith::CmpIPredicate::eq, i));
  return ways;
}

static bool isSpecial(const ptx::Operand &operand) {
  return operand.kind == ptx::Operand::Special ||
         llvm::any_of(operand.parts, isSpecial);
}

/// Returns whether the block waits, for something that its registers name.
static bool isWait(const BasicBlock &block) {
  bool polls = false;
  for (const ptx::Instruction &instruction : block.instructions) {
    if (instruction.opcode.has(ptx::TellsLanesApart) ||
        llvm::any_of(instruction.operands, isSpecial))
      return false;
    polls |= instruction.opcode.has(ptx::Polls);
  }
  return polls;
}

static bool isUniformWait(const ptx::FlowGraph &graph, unsigned index) {
  const BasicBlock &block = graph.blocks[index];
  return llvm::is_contained(block.successors, index) &&
         block.instructions.back().opcode.has("uni") && isWait(block);
}

Ways BodyEmitter::emitBlock(unsigned index) {
  const BasicBlock &block = graph.blocks[index];
  for (const ptx::Instruction &instruction : block.instructions)
    if (instruction.targets.empty())
      emitInstruction(instruction, registers);
  if (block.successors.empty())
    return {};
  const ptx::Instruction &last = block.instructions.back();
  if (last.targets.empty())
    return {{block.successors.front(), getTruth(true)}};
  return emitBranch(block,
                    last.opcode.has("uni") && !isUniformWait(graph, index));
}

/// The loop carries no more than it must, since one that carries nothing is
/// known to spin.
Ways BodyEmitter::emitLoop(const Nest::Part &loop, Ways entries) {
  const BasicBlock &head = graph.blocks[loop.entries.front()];
  registers.goTo(head.instructions.back());
  Location loc = builder.getLoc();
  // How often a wait fails depends on the schedule. Lanes that run it together
  // agree if they wait for the same.
  if (isUniformWait(graph, loop.entries.front()))
    for (unsigned number : graph.listInputs(loop.entries.front()))
      builder.promiseUniform(registers.read(number));

  SetVector<unsigned> carried;
  for (unsigned block : loop.blocks)
    for (const ptx::Instruction &instruction : graph.blocks[block].instructions)
      for (unsigned number : listWritten(instruction))
        if (isLive(number, entries))
          carried.insert(number);
  auto listCarried = [&](const Ways &ways) {
    Words values = registers.read(carried.getArrayRef());
    for (unsigned entry : loop.entries)
      if (loop.entries.size() > 1)
        values.push_back(ways.contains(entry) ? ways.at(entry)
                                              : getTruth(false));
    return values;
  };
  Words initial = listCarried(entries);
  Numbers results;
  scf::ConditionOp end;
  Arm round = emitArm([&] {
    Block *block = builder.getInsertionBlock();
    for (unsigned number : carried)
      registers.write(number,
                      block->addArgument(registers.getType(number), loc));
    if (entries.size() > 1)
      for (Value &holds : llvm::make_second_range(entries))
        holds = block->addArgument(holds.getType(), loc);
    size_t start = registers.countWrites();
    Ways exits = emitParts(*loop.round, loop.round->first, entries);
    Ways repeats = takeWays(exits, loop.entries);
    Words handed = listCarried(repeats);
    for (auto [number, value] : registers.listChanges(start))
      if (!carried.contains(number) && isLive(number, exits))
        results.push_back(number);
    handed.append(registers.read(results));
    if (exits.size() > 1)
      llvm::append_range(handed, llvm::make_second_range(exits));
    end = scf::ConditionOp::create(builder, takesAny(repeats), handed);
    return exits;
  });

  TypeRange types = end.getArgs().getTypes();
  auto op = scf::WhileOp::create(builder, loc, types, initial);
  op.getBefore().push_back(round.block.release());
  Block *back = builder.createBlock(&op.getAfter(), {}, types,
                                    SmallVector<Location>(types.size(), loc));
  scf::YieldOp::create(builder, loc,
                       back->getArguments().take_front(initial.size()));
  builder.setInsertionPointAfter(op);
  registers.write(carried.getArrayRef(),
                  op.getResults().take_front(carried.size()));
  ValueRange rest = op.getResults().drop_front(initial.size());
  registers.write(results, rest.take_front(results.size()));
  for (auto [i, way] : llvm::enumerate(round.ways))
    way.second =
        round.ways.size() > 1 ? rest[results.size() + i] : getTruth(true);
  return std::move(round.ways);
}

Ways BodyEmitter::emitPart(const Nest::Part &part, Ways entries) {
  return part.round ? emitLoop(part, std::move(entries))
                    : emitBlock(part.blocks.front());
}

/// Leaves the registers and the builder as they were.
Arm BodyEmitter::emitArm(function_ref<Ways()> build) {
  Arm arm;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(arm.block.get());
  size_t start = registers.countWrites();
  ++depth;
  arm.ways = build();
  --depth;
  arm.changes = registers.listChanges(start);
  registers.undoWrites(start);
  return arm;
}

/// `ways` has those of the lanes that pass both arms by, which count as taking
/// `no`. It gains those of the arms.
void BodyEmitter::emitIf(Value condition, Arm yes, Arm no, Ways &ways) {
  SetVector<unsigned> written, targets;
  for (Arm *arm : {&yes, &no}) {
    for (unsigned number : llvm::make_first_range(arm->changes))
      if (isLive(number, arm->ways))
        written.insert(number);
    targets.insert_range(llvm::make_first_range(arm->ways));
  }
  for (unsigned target : targets)
    if (!ways.contains(target))
      ways[target] = getTruth(false);
  if (ways.size() == 1) {
    ways.begin()->second = getTruth(true);
    targets.clear();
  }
  Operation *end = nullptr;
  for (Arm *arm : {&yes, &no}) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(arm->block.get());
    Words values;
    for (unsigned number : written)
      values.push_back(arm->changes.contains(number) ? arm->changes[number]
                                                     : registers.read(number));
    for (unsigned target : targets)
      values.push_back(arm->ways.contains(target) ? arm->ways[target]
                                                  : ways[target]);
    end = scf::YieldOp::create(builder, values);
  }
  auto op = scf::IfOp::create(builder, TypeRange(end->getOperands()), condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  op.getThenRegion().push_back(yes.block.release());
  if (op.getNumResults() > 0 || !llvm::hasSingleElement(*no.block))
    op.getElseRegion().push_back(no.block.release());
  registers.write(written.getArrayRef(),
                  op.getResults().take_front(written.size()));
  for (auto [target, holds] :
       llvm::zip(targets, op.getResults().drop_front(written.size())))
    ways[target] = holds;
}

/// Emits `first` and all that they dominate.
Ways BodyEmitter::emitParts(const Nest &nest, ArrayRef<unsigned> first,
                            Ways ways) {
  // Beyond this, each part has an `scf.if` of its own.
  constexpr int deepestArms = 24;
  for (std::deque<unsigned> open(first.begin(), first.end()); !open.empty();) {
    unsigned index = open.front();
    open.pop_front();
    const Nest::Part &part = nest.parts[index];
    Ways entries = takeWays(ways, part.entries);
    if (ways.empty() || depth >= deepestArms) {
      open.insert(open.begin(), part.followers.begin(), part.followers.end());
      if (ways.empty()) {
        ways = emitPart(part, std::move(entries));
      } else {
        Value condition = takesAny(entries);
        emitIf(condition, emitArm([&] { return emitPart(part, entries); }), {},
               ways);
      }
      continue;
    }
    Value condition = takesAny(entries);
    Arm yes = emitArm([&] { return emitParts(nest, index, entries); }), no;
    if (!yes.ways.empty() && !open.empty() &&
        nest.parts[open.front()].hasOnePredecessor &&
        llvm::equal(llvm::make_first_range(ways),
                    nest.parts[open.front()].entries)) {
      no = emitArm([&] {
        return emitParts(nest, open.front(), std::exchange(ways, {}));
      });
      open.pop_front();
    }
    emitIf(condition, std::move(yes), std::move(no), ways);
  }
  return ways;
}

/// An instruction that is not modelled is reported wherever it stands.
void BodyEmitter::emitUnreachable(const Nest &nest) {
  BitVector isReached(graph.blocks.size());
  for (const Nest::Part &part : nest.parts)
    for (unsigned block : part.blocks)
      isReached.set(block);
  for (auto [index, block] : llvm::enumerate(graph.blocks)) {
    if (isReached[index] || block.instructions.empty() ||
        !block.instructions.front().targets.empty())
      continue;
    Ways none;
    emitIf(getTruth(false), emitArm([&] {
             emitBlock(index);
             return Ways();
           }),
           {}, none);
  }
}

void BodyEmitter::emit() {
  std::optional<Nest> nest = Nest::find(graph);
  if (!nest)
    return builder.refuse(graph.blocks.front().instructions.front().text,
                          "it starts code whose loops are nested more than " +
                              Twine(Nest::deepestLoops) + " deep");
  emitUnreachable(*nest);
  emitParts(*nest, nest->first, {{0, getTruth(true)}});
}

void mgpu::emitBody(ptx::Body body, Registers &registers,
                    ArrayRef<unsigned> outputs) {
  WordBuilder &builder = registers.builder;
  if (const ptx::Instruction *toucher = findRenamedWgmmaRegister(body)) {
    registers.goTo(*toucher);
    UnsupportedOp::create(
        builder,
        builder.getStringAttr("[renamed-registers] this PTX touches a "
                              "wgmma's register with no wait or fence between"),
        builder.getUnitAttr());
  }
  registers.declare(body.registers);
  watchUnsetRegisters(body, registers, outputs);
  registers.declare(body.registers);
  ptx::FlowGraph graph(body, outputs);
  BodyEmitter(graph, registers).emit();
}
