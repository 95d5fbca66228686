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
  return std::nullopt;
}

static bool doesNothingBut(scf::WhileOp loop, AtomicLoadOp load) {
  auto isIdle = [&](Operation &op) { return &op == load || isPure(&op); };
  return loop->getNumOperands() == 0 &&
         llvm::all_of(loop.getBeforeBody()->without_terminator(), isIdle) &&
         llvm::all_of(loop.getAfterBody()->without_terminator(), isIdle);
}

static std::optional<MgpuiUntil> matchPoll(AtomicLoadOp load) {
  auto loop = dyn_cast<scf::WhileOp>(load->getParentOp());
  auto compare = dyn_cast_or_null<arith::CmpIOp>(getOnlyUser(load));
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
      loop.getConditionOp().getCondition() != goesOn->getResult(0))
    return std::nullopt;
  return toUntil(ends, compare.getLhs() == load.getResult());
}

Value mgpu::getPollBound(AtomicLoadOp load) {
  auto compare = cast<arith::CmpIOp>(getOnlyUser(load));
  return compare.getLhs() == load.getResult() ? compare.getRhs()
                                              : compare.getLhs();
}

/// Puts the load just before its comparison, where the bound is known. Only
/// pure ops lie between the two.
void mgpu::markPolls(ModuleOp module) {
  SmallVector<AtomicLoadOp> loads;
  module.walk([&](AtomicLoadOp load) { loads.push_back(load); });
  for (AtomicLoadOp load : loads) {
    load->removeAttr(untilAttrName);
    if (std::optional<MgpuiUntil> until = matchPoll(load)) {
      load->moveBefore(getOnlyUser(load));
      load->setAttr(untilAttrName, Builder(load).getI64IntegerAttr(*until));
    }
  }
}
