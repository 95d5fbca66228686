//===- CompiledOps.cpp - The ops that a compiler would keep ---------------===//

#include "CompiledOps.h"

#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <deque>

using namespace mlir;
using namespace mgpu;

std::pair<Value, Frame *> Frame::resolve(Value value) {
  Frame *frame = this;
  for (auto argument = dyn_cast<BlockArgument>(value);
       argument && frame->call &&
       argument.getOwner() == &frame->function->getRegion(0).front();
       argument = dyn_cast<BlockArgument>(value)) {
    value = cast<CallOpInterface>(frame->call)
                .getArgOperands()[argument.getArgNumber()];
    frame = frame->caller;
  }
  return {value, frame};
}

bool Frame::isParameter(Value value) const {
  return !caller && isa<BlockArgument>(value) &&
         value.getParentBlock() == &function->getRegion(0).front();
}

static bool isNumber(Type type) {
  return ConstantIntRanges::getStorageBitwidth(type) - 1 < 64 &&
         type.isIntOrIndex();
}

std::optional<ConstantIntRanges> Frame::inferRange(Value value, int depth) {
  APInt number;
  if (matchPattern(value, m_ConstantInt(&number)))
    return ConstantIntRanges::constant(number);
  if (auto loop = scf::getForInductionVarOwner(value)) {
    APInt first = getRange(loop.getLowerBound(), depth).smin();
    APInt end = getRange(loop.getUpperBound(), depth).smax();
    if (loop.getUnsignedCmp() || first.sge(end))
      return std::nullopt;
    return ConstantIntRanges::fromSigned(first, end - 1);
  }
  if (auto branch = value.getDefiningOp<scf::IfOp>()) {
    auto getYielded = [&](scf::YieldOp yield) {
      return getRange(yield.getOperand(cast<OpResult>(value).getResultNumber()),
                      depth);
    };
    if (std::optional<APInt> holds =
            getRange(branch.getCondition(), depth).getConstantValue())
      return getYielded(holds->isZero() ? branch.elseYield()
                                        : branch.thenYield());
    return getYielded(branch.thenYield())
        .rangeUnion(getYielded(branch.elseYield()));
  }
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  if (!op || !llvm::all_of(op->getOperandTypes(), isNumber))
    return std::nullopt;
  SmallVector<IntegerValueRange> operands;
  for (Value operand : op->getOperands())
    operands.emplace_back(getRange(operand, depth));
  std::optional<ConstantIntRanges> result;
  op.inferResultRangesFromOptional(
      operands, [&](Value given, const IntegerValueRange &range) {
        if (given == value && !range.isUninitialized())
          result = range.getValue();
      });
  return result;
}

ConstantIntRanges Frame::getRange(Value value, int depth) {
  constexpr int maxDepth = 256;
  auto [source, frame] = resolve(value);
  if (auto known = frame->ranges.find(source); known != frame->ranges.end())
    return known->second;
  auto any = ConstantIntRanges::maxRange(
      ConstantIntRanges::getStorageBitwidth(value.getType()));
  if (depth == maxDepth)
    return any;
  ConstantIntRanges range = frame->inferRange(source, depth + 1).value_or(any);
  if (range.umin().getBitWidth() != any.umin().getBitWidth())
    range = any;
  frame->ranges.try_emplace(source, range);
  return range;
}

std::optional<int64_t> Frame::getConstant(Value value) {
  if (!value || !isNumber(value.getType()))
    return std::nullopt;
  std::optional<APInt> number = getRange(value).getConstantValue();
  if (!number)
    return std::nullopt;
  return number->getBitWidth() == 1 ? static_cast<int64_t>(number->isOne())
                                    : number->getSExtValue();
}

bool Frame::varies(Value value) {
  constexpr size_t mostVisited = 256;
  SetVector<std::pair<Value, Frame *>> sources;
  sources.insert(resolve(value));
  for (size_t i = 0; i < std::min(sources.size(), mostVisited); ++i) {
    auto [source, frame] = sources[i];
    Operation *op = source.getDefiningOp();
    if (frame->getConstant(source))
      continue;
    if (isa_and_present<PtxOp>(op) || frame->isParameter(source))
      return true;
    if (op && op->getNumRegions() == 0 && isPure(op))
      for (Value operand : op->getOperands())
        sources.insert(frame->resolve(operand));
  }
  return false;
}

namespace {
class CompiledOpWalk {
public:
  explicit CompiledOpWalk(VisitOp visit) : visit(visit) {}

  void run(Operation *entry);

private:
  void walk(Region &region, Frame &frame, Operation *launch);
  void walk(Operation *op, Frame &frame, Operation *launch);
  void addCall(Operation *user, SymbolRefAttr symbol, Frame &frame,
               Operation *launch);

  /// What is known of an argument: a constant, or where a ref comes from.
  using Argument = std::pair<std::optional<int64_t>, Value>;

  VisitOp visit;
  SymbolTableCollection symbols;
  std::deque<Frame> frames;
  /// For a function and a launch: the arguments of each frame so far.
  DenseMap<std::pair<Operation *, Operation *>,
           std::vector<std::vector<Argument>>>
      calls;
};
} // namespace

static SmallVector<Attribute> getConstantOperands(Operation *op, Frame &frame) {
  return llvm::map_to_vector(op->getOperands(), [&](Value value) -> Attribute {
    std::optional<int64_t> number = frame.getConstant(value);
    return number ? IntegerAttr::get(value.getType(), *number) : nullptr;
  });
}

static bool canBeEntered(Region &region, Frame &frame) {
  Operation *op = region.getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getUnsignedCmp() ||
           frame.getRange(loop.getLowerBound())
               .smin()
               .slt(frame.getRange(loop.getUpperBound()).smax());
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return &region == &loop.getBefore() ||
           frame.getConstant(loop.getConditionOp().getCondition()) != 0;
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return frame.getConstant(branch.getCondition()) !=
           (&region == &branch.getThenRegion() ? 0 : 1);
  auto choice = dyn_cast<scf::IndexSwitchOp>(op);
  std::optional<int64_t> index =
      choice ? frame.getConstant(choice.getArg()) : std::nullopt;
  if (!index)
    return true;
  for (auto [value, taken] :
       llvm::zip(choice.getCases(), choice.getCaseRegions()))
    if (value == *index)
      return &region == &taken;
  return &region == &choice.getDefaultRegion();
}

void CompiledOpWalk::addCall(Operation *user, SymbolRefAttr symbol,
                             Frame &frame, Operation *launch) {
  // Past so many, as in a recursion that counts, nothing is taken as known.
  constexpr size_t mostFrames = 64;
  auto callee =
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(user, symbol);
  if (!callee || callee.isExternal())
    return;
  std::vector<std::vector<Argument>> &known = calls[{callee, launch}];
  auto call = dyn_cast<CallOpInterface>(user);
  bool isInlined =
      call && known.size() < mostFrames &&
      llvm::equal(call.getArgOperands().getTypes(), callee.getArgumentTypes());
  std::vector<Argument> arguments;
  if (isInlined)
    for (Value value : call.getArgOperands())
      arguments.emplace_back(frame.getConstant(value),
                             isa<ShapedType>(value.getType()) &&
                                     !isa<TensorType>(value.getType())
                                 ? frame.resolve(value).first
                                 : nullptr);
  if (llvm::is_contained(known, arguments))
    return;
  known.push_back(std::move(arguments));
  frames.emplace_back(callee, isInlined ? user : nullptr, &frame).launch =
      launch;
}

void CompiledOpWalk::walk(Operation *op, Frame &frame, Operation *launch) {
  visit(op, frame, launch);
  if (isa<SymbolUserOpInterface, CallOpInterface>(op) ||
      op->getName().getStringRef() == "gpu.launch_func")
    for (NamedAttribute attribute : op->getAttrDictionary())
      if (auto symbol = dyn_cast<SymbolRefAttr>(attribute.getValue()))
        addCall(op, symbol, frame, launch);
  for (Region &region : op->getRegions())
    if (!region.empty() && canBeEntered(region, frame))
      walk(region, frame, isa<LaunchOp, LaunchLanesOp>(op) ? op : launch);
}

void CompiledOpWalk::walk(Region &region, Frame &frame, Operation *launch) {
  SetVector<Block *> blocks;
  blocks.insert(&region.front());
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (Operation &op : *blocks[i]) {
      walk(&op, frame, launch);
      auto branch = op.hasSuccessors() ? dyn_cast<BranchOpInterface>(op)
                                       : BranchOpInterface();
      if (Block *only = branch ? branch.getSuccessorForOperands(
                                     getConstantOperands(&op, frame))
                               : nullptr)
        blocks.insert(only);
      else
        blocks.insert_range(op.getSuccessors());
    }
  }
}

void CompiledOpWalk::run(Operation *entry) {
  frames.emplace_back(entry, nullptr, nullptr);
  // Walking a frame adds others.
  for (size_t next = 0; next < frames.size();) {
    Frame &frame = frames[next++];
    walk(frame.function->getRegion(0), frame, frame.launch);
  }
}

void mgpu::forEachCompiledOp(Operation *entry, VisitOp visit) {
  CompiledOpWalk(visit).run(entry);
}
