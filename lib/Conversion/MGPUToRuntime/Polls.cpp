//===- Polls.cpp - Finds loops that only wait for a flag ------------------===//
//
// The runtime sees only the value that a load returned. To know that every
// other value would have changed nothing, it needs the loop's condition.
//
//===----------------------------------------------------------------------===//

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

static bool doesNothingBut(scf::WhileOp loop, Operation *load) {
  auto isIdle = [&](Operation &op) { return &op == load || isPure(&op); };
  return loop->getNumOperands() == 0 &&
         llvm::all_of(loop.getBeforeBody()->without_terminator(), isIdle) &&
         llvm::all_of(loop.getAfterBody()->without_terminator(), isIdle);
}

static std::optional<MgpuiUntil> matchPoll(Operation *load) {
  auto loop = dyn_cast<scf::WhileOp>(load->getParentOp());
  auto compare = getComparison(load);
  if (!loop || !compare || !doesNothingBut(loop, load))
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

/// Puts the load just before its comparison, where the bound is known. Only
/// pure ops lie between the two.
void mgpu::markPolls(ModuleOp module) {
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
