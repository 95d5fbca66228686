//===- Polls.cpp - Finds loops that only wait for a flag ------------------===//
//
// The runtime sees only the value that a load returned. To know that every
// other value would have changed nothing, it needs the loop's condition.
//
//===----------------------------------------------------------------------===//

#include "LaunchAttributes.h"
#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mgpu;
using Predicate = arith::CmpIPredicate;

static Operation *getOnlyUser(Operation *op) {
  return op->hasOneUse() ? *op->user_begin() : nullptr;
}

/// `ends` holds between the load and the bound, in this order or the other.
static std::optional<MgpuiUntil> toUntil(Predicate ends, bool isLoadFirst) {
  if (ends == Predicate::eq)
    return MgpuiUntilEqual;
  if (ends == Predicate::ne)
    return MgpuiUntilDifferent;
  if (ends == (isLoadFirst ? Predicate::sge : Predicate::sle))
    return MgpuiUntilAtLeast;
  if (ends == (isLoadFirst ? Predicate::sgt : Predicate::slt))
    return MgpuiUntilAbove;
  if (ends == (isLoadFirst ? Predicate::uge : Predicate::ule))
    return MgpuiUntilAtLeastUnsigned;
  if (ends == (isLoadFirst ? Predicate::ugt : Predicate::ult))
    return MgpuiUntilAboveUnsigned;
  if (ends == (isLoadFirst ? Predicate::sle : Predicate::sge))
    return MgpuiUntilAtMost;
  if (ends == (isLoadFirst ? Predicate::slt : Predicate::sgt))
    return MgpuiUntilBelow;
  return std::nullopt;
}

/// Returns the one comparison that takes the value, which the loop's condition
/// may also hand on.
static arith::CmpIOp getComparison(Operation *load) {
  SmallVector<Operation *> users(load->getUsers());
  llvm::erase_if(users, llvm::IsaPred<scf::ConditionOp>);
  return users.size() == 1 ? dyn_cast<arith::CmpIOp>(users.front()) : nullptr;
}

static bool isUsedAfter(scf::WhileOp loop, Operation *load) {
  return llvm::any_of(
      llvm::zip(loop.getConditionOp().getArgs(), loop.getResults()),
      [&](auto pair) {
        return std::get<0>(pair) == load->getResult(0) &&
               !std::get<1>(pair).use_empty();
      });
}

static bool isIdleBut(scf::WhileOp loop, Operation *load) {
  auto isIdle = [&](Operation &op) { return &op == load || isPure(&op); };
  return llvm::all_of(loop.getBeforeBody()->without_terminator(), isIdle) &&
         llvm::all_of(loop.getAfterBody()->without_terminator(), isIdle);
}

static std::optional<MgpuiUntil> matchPoll(Operation *load) {
  auto loop = dyn_cast<scf::WhileOp>(load->getParentOp());
  auto compare = getComparison(load);
  if (!loop || !compare || loop->getNumOperands() != 0 ||
      !isIdleBut(loop, load))
    return std::nullopt;
  Predicate ends = arith::invertPredicate(compare.getPredicate());
  Operation *goesOn = compare;
  if (auto negation = dyn_cast_or_null<arith::XOrIOp>(getOnlyUser(compare));
      negation && matchPattern(negation.getRhs(), m_One())) {
    ends = compare.getPredicate();
    goesOn = negation;
  }
  if (!goesOn->hasOneUse() ||
      loop.getConditionOp().getCondition() != goesOn->getResult(0) ||
      (ends != Predicate::eq && isUsedAfter(loop, load)))
    return std::nullopt;
  return toUntil(ends, compare.getLhs() == load->getResult(0));
}

Value mgpu::getPollBound(Operation *load) {
  auto compare = getComparison(load);
  return compare.getLhs() == load->getResult(0) ? compare.getRhs()
                                                : compare.getLhs();
}

/// The runtime compares one element, in a register of its own width.
static bool canPoll(Operation *op) {
  ptx::Opcode opcode = getOpcode(op);
  std::optional<ptx::ScalarType> type = opcode.getType();
  return opcode.is(ptx::Op::Ld) && opcode.has(ptx::Polls) && type &&
         op->getNumResults() == 1 &&
         op->getResult(0).getType().getIntOrFloatBitWidth() == type->bits;
}

static bool areEqual(Value first, Value second) {
  APInt left, right;
  return first == second || (matchPattern(first, m_ConstantInt(&left)) &&
                             matchPattern(second, m_ConstantInt(&right)) &&
                             APInt::isSameValue(left, right));
}

/// Returns the operand of a commutative `OpT` that goes with `known`, or null.
template <typename OpT>
static Value getOtherOperand(Value result, Value known) {
  auto op = result.getDefiningOp<OpT>();
  if (!op || (op.getLhs() != known && op.getRhs() != known))
    return nullptr;
  return op.getLhs() == known ? op.getRhs() : op.getLhs();
}

static bool isDifference(Value result, Value minuend, Value subtrahend) {
  if (auto op = result.getDefiningOp<arith::SubIOp>())
    return op.getLhs() == minuend && areEqual(op.getRhs(), subtrahend);
  APInt added, taken;
  Value addend = getOtherOperand<arith::AddIOp>(result, minuend);
  return addend && matchPattern(addend, m_ConstantInt(&added)) &&
         matchPattern(subtrahend, m_ConstantInt(&taken)) && added == -taken;
}

/// Returns the loop around a compare-and-swap, if that is the wait of a
/// counting semaphore:
///
///   guess = amount
///   while (found = cas(counter, guess, guess - amount)) != guess
///     guess = max(found, amount)
static scf::WhileOp matchTake(PtxOp swap) {
  auto loop = dyn_cast<scf::WhileOp>(swap->getParentOp());
  ptx::Opcode opcode = getOpcode(swap);
  if (!loop || !opcode.is(ptx::Op::Atom) || !opcode.has("cas") ||
      !opcode.has("global") || !opcode.has("b32") ||
      opcode.has(ptx::Releases) || swap->getNumOperands() != 3 ||
      swap->getNumResults() != 1 || loop->getNumOperands() != 1 ||
      loop->getNumResults() != 1 || !loop->use_empty())
    return nullptr;
  Value amount = loop->getOperand(0), guess = loop.getBeforeArguments()[0];
  Value found = swap.getResult(0), address = swap.getOperand(0);
  scf::ConditionOp end = loop.getConditionOp();
  auto test = end.getCondition().getDefiningOp<arith::CmpIOp>();
  Value least = getOtherOperand<arith::MaxUIOp>(end.getArgs()[0], found);
  bool matches = guess.getType().isInteger(32) && isIdleBut(loop, swap) &&
                 loop.isDefinedOutsideOfLoop(address) &&
                 swap.getOperand(1) == guess &&
                 isDifference(swap.getOperand(2), guess, amount) && test &&
                 test.getPredicate() == Predicate::ne &&
                 getOtherOperand<arith::CmpIOp>(test, found) == guess &&
                 least && areEqual(least, amount) &&
                 loop.getYieldOp().getOperand(0) == loop.getAfterArguments()[0];
  return matches ? loop : nullptr;
}

/// How often such a loop fails depends on timing, and changes nothing. As one
/// op that blocks, it leaves no choice to explore.
static void replaceTakes(ModuleOp module) {
  SmallVector<std::pair<scf::WhileOp, PtxOp>> takes;
  module.walk([&](PtxOp swap) {
    if (scf::WhileOp loop = matchTake(swap))
      takes.emplace_back(loop, swap);
  });
  for (auto [loop, swap] : takes) {
    OpBuilder builder(loop);
    ExternCallOp::create(builder, swap.getLoc(), TypeRange(),
                         builder.getStringAttr(takeCountName),
                         swap.getOpcodeAttr(),
                         ValueRange{swap.getOperand(0), loop->getOperand(0)});
    loop.erase();
  }
}

/// Puts the load just before its comparison, where the bound is known. Only
/// pure ops lie between the two.
void mgpu::markPolls(ModuleOp module) {
  replaceTakes(module);
  SmallVector<Operation *> loads;
  module.walk([&](Operation *op) {
    if (isa<AtomicLoadOp>(op) || canPoll(op))
      loads.push_back(op);
  });
  for (Operation *load : loads) {
    load->removeAttr(untilAttrName);
    std::optional<MgpuiUntil> until = matchPoll(load);
    if (!until)
      continue;
    load->moveBefore(getComparison(load));
    load->setAttr(untilAttrName, Builder(load).getI64IntegerAttr(*until));
    if (auto instruction = dyn_cast<PtxOp>(load))
      instruction.getInputsMutable().append(getPollBound(load));
  }
}
