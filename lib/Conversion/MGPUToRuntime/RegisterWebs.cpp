//===- RegisterWebs.cpp - Follows the registers of wgmmas -----------------===//
//
// A lane's registers are values, so the runtime cannot see them being used
// (WG2, WG3). This gives it a tag for the values that came about together: the
// results of one wgmma, or what is computed between two fences. A tag is a
// value itself, and goes through loops and branches beside its registers. So
// two rounds of a loop are told apart, as a software pipeline needs.
//
// A wgmma takes the tags of its accumulator and of its A as further inputs, and
// has a tag as a further result. Its text counts its steps and those inputs.
// `registers.write` gives the tag of other values, and `registers.read` comes
// before the first use of a wgmma's results in each block.
//
// Values that pass through a call or through memory lose their tag. A call or a
// return has `registers.move` before it.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "MGPUToRuntime/WgmmaChains.h"
#include "UndefinedValues.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <map>
#include <set>

using namespace mgpu;
using namespace mlir;

namespace {
/// Where a value gets its tag from.
struct TagSource {
  enum Kind : uint8_t { None, Wgmma, Write, Argument, Result };
  Kind kind = None;
  /// The number of an op, or for the last two kinds that of a slot.
  size_t index = 0;

  bool isSlot() const { return kind >= Argument; }
  auto operator<=>(const TagSource &) const = default;
};

/// A list of values that an scf op carries: the last operands of each sender
/// become the last arguments of a block, the op's results, or both.
struct Passage {
  SmallVector<Operation *> senders;
  Block *block;
  bool hasResults;
  size_t size;

  OpOperand &getOperand(size_t sender, size_t position) const {
    return senders[sender]->getOpOperands().take_back(size)[position];
  }
  Value getArgument(size_t position) const {
    return block->getArguments().take_back(size)[position];
  }
};

/// One value of a passage.
struct PassageSlot {
  size_t op, passage, position;
  SmallVector<TagSource, 2> incoming = {};
  /// The first of the slots that always have the same tag as this one.
  size_t leader = 0;
  bool mayHoldResult = false;
  /// For a leader: where the passage has its tag, once that is needed.
  std::optional<size_t> tagPosition = {};
};

/// The tags that a chain takes.
struct ChainSources {
  size_t op;
  int steps;
  SmallVector<TagSource> accumulator, a;
};

/// Tags the registers of one kernel or function. Adding a result replaces an
/// op, so all is planned first, and ops are known by their numbers.
class RegisterTagger {
public:
  explicit RegisterTagger(Region &scope) : scope(scope) {}
  void run();

private:
  void survey(Block &block);
  void addSlots(size_t op);
  void connectSlots();
  void groupSlots();
  TagSource getMoved(Operation *move) const;
  TagSource getLeader(TagSource source) const;
  bool mayBeResult(TagSource source) const;
  SmallVector<TagSource> getDistinct(ValueRange values) const;
  SmallVector<std::pair<Operation *, TagSource>> findReads() const;

  Value getTag(TagSource source);
  size_t carryTag(PassageSlot &slot);

  Region &scope;
  /// In the order of the text.
  SmallVector<Operation *> ops;
  SmallVector<std::pair<size_t, int>> chains;
  DenseMap<Value, TagSource> sources;
  std::vector<PassageSlot> slots;
  /// For each op that computes: the first such op of its block since a fence.
  DenseMap<size_t, size_t> stretches;
  /// The tag of each stretch.
  DenseMap<size_t, Value> writes;
  Value noTag;
};
} // namespace

static SmallVector<Passage, 2> getPassages(Operation *op) {
  if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp>(op))
    return {};
  SmallVector<Operation *> ends;
  for (Region &region : op->getRegions())
    if (!region.empty())
      ends.push_back(region.front().getTerminator());
  size_t results = op->getNumResults();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {{{op, ends[0]}, loop.getBody(), true, results}};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {{{op, ends[1]}, loop.getBeforeBody(), false, op->getNumOperands()},
            {{ends[0]}, loop.getAfterBody(), true, results}};
  return {{ends, nullptr, true, results}};
}

/// Returns a copy of `op` that has a tag as its last result, in its place.
static Operation *addTagResult(Operation *op) {
  OpBuilder builder(op);
  SmallVector<Type> types(op->getResultTypes());
  types.push_back(builder.getI64Type());
  Operation *wider = builder.insert(
      Operation::create(op->getLoc(), op->getName(), types, op->getOperands(),
                        op->getDiscardableAttrDictionary(),
                        op->getPropertiesStorage(), {}, op->getNumRegions()));
  for (auto [to, from] : llvm::zip(wider->getRegions(), op->getRegions()))
    to.takeBody(from);
  op->replaceAllUsesWith(wider->getResults().drop_back());
  op->erase();
  return wider;
}

/// Returns whether `op` only renames, packs or unpacks registers. Vectors of
/// narrow elements leave such ops behind, which hardware never runs.
static bool isRegisterMove(Operation *op) {
  if (isa<arith::ShLIOp, arith::ShRUIOp>(op)) {
    APInt bits;
    return matchPattern(op->getOperand(1), m_ConstantInt(&bits)) &&
           bits.urem(8) == 0;
  }
  if (isa<arith::OrIOp>(op))
    return llvm::any_of(op->getOperands(), [](Value part) {
      return part.getDefiningOp<arith::ShLIOp>();
    });
  return isa<arith::BitcastOp, arith::ExtUIOp, arith::TruncIOp>(op);
}

static bool mayFenceRegisters(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isa<CallOpInterface>(op) || getOpcode(op).is(ptx::Op::WgmmaFence)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool isScope(Operation *op) {
  return isa<LaunchLanesOp, FunctionOpInterface>(op);
}

/// Returns whether `op` neither computes its results nor reads its operands.
static bool onlyPassesOn(Operation *op) {
  return op->getNumRegions() > 0 || isa<CallOpInterface>(op) ||
         op->hasTrait<OpTrait::IsTerminator>() ||
         op->hasTrait<OpTrait::ConstantLike>() || isUndefined(op);
}

static bool leavesFunction(Operation *op) {
  return isa<CallOpInterface>(op) ||
         (op->hasTrait<OpTrait::ReturnLike>() &&
          isa<FunctionOpInterface>(op->getParentOp()));
}

/// Only an accumulator of f16 has several elements in a register.
static bool shiftsWholeElement(Operation *op) {
  if (!isa<arith::ShLIOp, arith::ShRUIOp>(op))
    return false;
  ptx::Opcode source = getOpcode(op->getOperand(0).getDefiningOp());
  return source.is(ptx::Op::WgmmaMma) && source.has("s32");
}

void RegisterTagger::addSlots(size_t op) {
  for (auto [number, passage] : llvm::enumerate(getPassages(ops[op])))
    for (size_t position = 0; position < passage.size; ++position) {
      if (passage.block)
        sources[passage.getArgument(position)] = {TagSource::Argument,
                                                  slots.size()};
      if (passage.hasResults)
        sources[ops[op]->getResult(position)] = {TagSource::Result,
                                                 slots.size()};
      slots.push_back({op, number, position});
    }
}

/// A packed register is as old as its youngest part.
TagSource RegisterTagger::getMoved(Operation *move) const {
  auto getAge = [&](TagSource source) {
    return std::pair(source.kind != TagSource::None,
                     source.isSlot() ? slots[source.index].op : source.index);
  };
  return std::ranges::max(sources.lookup(move->getOperands().front()),
                          sources.lookup(move->getOperands().back()), {},
                          getAge);
}

void RegisterTagger::survey(Block &block) {
  DenseMap<Operation *, int> steps;
  for (WgmmaChain chain : joinWgmmaChains(block))
    steps[chain.op] = chain.steps;
  std::optional<size_t> stretch;
  for (Operation &op : block) {
    size_t number = ops.size();
    ops.push_back(&op);
    TagSource source;
    if (int count = steps.lookup(&op)) {
      chains.emplace_back(number, count);
      source = {TagSource::Wgmma, number};
    } else if (isRegisterMove(&op) && !shiftsWholeElement(&op)) {
      source = getMoved(&op);
    } else if (!onlyPassesOn(&op)) {
      stretch = stretches[number] = stretch.value_or(number);
      source = {TagSource::Write, number};
    }
    for (Value result : op.getResults())
      sources[result] = source;
    addSlots(number);
    if (!isScope(&op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          survey(inner);
    if (mayFenceRegisters(&op))
      stretch.reset();
  }
}

void RegisterTagger::connectSlots() {
  for (PassageSlot &slot : slots) {
    Passage passage = getPassages(ops[slot.op])[slot.passage];
    for (size_t sender = 0; sender < passage.senders.size(); ++sender)
      slot.incoming.push_back(
          sources.lookup(passage.getOperand(sender, slot.position).get()));
  }
}

/// Returns the same for sources that have the same tag.
TagSource RegisterTagger::getLeader(TagSource source) const {
  if (source.isSlot())
    source.index = slots[source.index].leader;
  else if (source.kind == TagSource::Write)
    source.index = stretches.at(source.index);
  return source;
}

bool RegisterTagger::mayBeResult(TagSource source) const {
  return source.isSlot() ? slots[source.index].mayHoldResult
                         : source.kind == TagSource::Wgmma;
}

/// Takes the slots of a passage to be alike, until what comes in differs.
void RegisterTagger::groupSlots() {
  for (auto [index, slot] : llvm::enumerate(slots))
    slot.leader = index - slot.position;
  for (bool isChanging = true; isChanging;) {
    isChanging = false;
    std::map<std::pair<size_t, SmallVector<TagSource, 2>>, size_t> groups;
    SmallVector<size_t> leaders;
    for (auto [index, slot] : llvm::enumerate(slots)) {
      SmallVector<TagSource, 2> incoming;
      for (TagSource source : slot.incoming) {
        incoming.push_back(getLeader(source));
        if (!slot.mayHoldResult && mayBeResult(source))
          isChanging = slot.mayHoldResult = true;
      }
      leaders.push_back(
          groups.try_emplace({slot.leader, incoming}, index).first->second);
    }
    for (auto [slot, leader] : llvm::zip(slots, leaders))
      isChanging |= std::exchange(slot.leader, leader) != leader;
  }
}

SmallVector<TagSource> RegisterTagger::getDistinct(ValueRange values) const {
  std::set<TagSource> seen = {TagSource()};
  SmallVector<TagSource> distinct;
  for (Value value : values)
    if (TagSource source = sources.lookup(value);
        seen.insert(getLeader(source)).second)
      distinct.push_back(source);
  return distinct;
}

SmallVector<std::pair<Operation *, TagSource>>
RegisterTagger::findReads() const {
  SmallVector<std::pair<Operation *, TagSource>> reads;
  std::set<std::pair<Block *, TagSource>> seen;
  for (auto [number, op] : llvm::enumerate(ops))
    if (leavesFunction(op)) {
      for (TagSource source : getDistinct(op->getOperands()))
        if (mayBeResult(source))
          reads.emplace_back(op, source);
    } else if (stretches.contains(number) && !isOpTriviallyDead(op)) {
      for (Value operand : op->getOperands())
        if (TagSource source = sources.lookup(operand);
            mayBeResult(source) &&
            seen.emplace(op->getBlock(), getLeader(source)).second)
          reads.emplace_back(op, source);
    }
  return reads;
}

/// Adds the tag of `slot` to its passage, and returns its position there.
size_t RegisterTagger::carryTag(PassageSlot &slot) {
  if (slot.tagPosition)
    return *slot.tagPosition;
  Operation *&op = ops[slot.op];
  Passage passage = getPassages(op)[slot.passage];
  slot.tagPosition = passage.size;
  for (Operation *sender : passage.senders)
    sender->insertOperands(sender->getNumOperands(), noTag);
  if (passage.block)
    passage.block->addArgument(noTag.getType(), op->getLoc());
  if (passage.hasResults)
    op = addTagResult(op);
  for (auto [sender, source] : llvm::enumerate(slot.incoming)) {
    // This may replace the op again.
    Value tag = getTag(source);
    getPassages(op)[slot.passage].getOperand(sender, passage.size).set(tag);
  }
  return passage.size;
}

Value RegisterTagger::getTag(TagSource source) {
  size_t leader = getLeader(source).index;
  if (source.kind == TagSource::None)
    return noTag;
  if (source.kind == TagSource::Wgmma)
    return ops[leader]->getResults().back();
  if (source.kind == TagSource::Write) {
    Value &tag = writes[leader];
    OpBuilder builder(ops[leader]);
    if (!tag)
      tag = PtxOp::create(builder, ops[source.index]->getLoc(), noTag.getType(),
                          getName(ptx::Op::RegistersWrite), ValueRange())
                .getResult(0);
    return tag;
  }
  PassageSlot &slot = slots[leader];
  size_t position = carryTag(slot);
  if (source.kind == TagSource::Result)
    return ops[slot.op]->getResult(position);
  return getPassages(ops[slot.op])[slot.passage].getArgument(position);
}

void RegisterTagger::run() {
  for (Block &block : scope)
    survey(block);
  connectSlots();
  groupSlots();
  SmallVector<std::pair<Operation *, TagSource>> reads = findReads();
  SmallVector<ChainSources> plans;
  for (auto [op, steps] : chains) {
    WgmmaChain chain{cast<PtxOp>(ops[op]), steps};
    plans.push_back(
        {op, steps,
         getDistinct(chain.op.getInputs().take_front(chain.op.getNumResults())),
         getDistinct(chain.getRegistersOfA())});
  }

  OpBuilder builder(scope);
  noTag = arith::ConstantIntOp::create(builder, scope.getLoc(), 0, 64);
  for (const ChainSources &plan : plans)
    ops[plan.op] = addTagResult(ops[plan.op]);
  for (const ChainSources &plan : plans) {
    Operation *wgmma = ops[plan.op];
    for (TagSource source :
         llvm::concat<const TagSource>(plan.accumulator, plan.a))
      wgmma->insertOperands(wgmma->getNumOperands(), getTag(source));
    wgmma->setDiscardableAttr(
        chainAttrName, builder.getDenseI64ArrayAttr(
                           {static_cast<int64_t>(plan.steps),
                            std::ssize(plan.accumulator), std::ssize(plan.a)}));
  }
  for (auto [op, source] : reads) {
    Value tag = getTag(source);
    builder.setInsertionPoint(op);
    PtxOp::create(builder, op->getLoc(), TypeRange(),
                  getName(leavesFunction(op) ? ptx::Op::RegistersMove
                                             : ptx::Op::RegistersRead),
                  tag);
  }
}

void mgpu::markRegisterWebs(ModuleOp module) {
  SetVector<Operation *> scopes;
  module.walk([&](PtxOp op) {
    if (!getOpcode(op).is(ptx::Op::WgmmaMma))
      return;
    Operation *scope = op;
    while (scope && !isScope(scope))
      scope = scope->getParentOp();
    if (scope)
      scopes.insert(scope);
  });
  for (Operation *scope : scopes)
    RegisterTagger(scope->getRegion(0)).run();
}
