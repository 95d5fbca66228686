//===- Shortcuts.cpp - Finds tests that only spare a wait -----------------===//
//
// A kernel may test a phase early, and wait for it later only if that failed.
// Passing then differs from failing only in that the agent knows more, sooner.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mgpu;

static bool isNegation(Operation *op, Value of) {
  auto flip = dyn_cast_or_null<arith::XOrIOp>(op);
  return flip && flip.getLhs() == of && matchPattern(flip.getRhs(), m_One());
}

/// Returns the ops of `region` that have an effect.
static SmallVector<Operation *> getEffects(Region &region) {
  SmallVector<Operation *> effects;
  for (Operation &op : region.getOps())
    if (!isPure(&op) && !op.hasTrait<OpTrait::IsTerminator>())
      effects.push_back(&op);
  return effects;
}

/// Returns whether the one effect of `region` is an `OpT` on the phase of
/// `test`.
template <typename OpT>
static bool onlyRepeats(Region &region, MBarrierTestOp test) {
  SmallVector<Operation *> effects = getEffects(region);
  auto op = effects.size() == 1 ? dyn_cast<OpT>(effects.front()) : nullptr;
  return op && llvm::equal(op->getOperands(), test->getOperands()) &&
         op->getPropertiesAsAttribute() == test->getPropertiesAsAttribute();
}

/// Matches `if !ok { wait }` and `if ok {} else { wait }`.
static bool guardsWait(Operation *user, MBarrierTestOp test) {
  bool isNegated = isNegation(user, test.getResult()) && user->hasOneUse();
  auto branch = dyn_cast<scf::IfOp>(isNegated ? *user->user_begin() : user);
  return branch && branch.getNumResults() == 0 &&
         getEffects(branch->getRegion(isNegated ? 1 : 0)).empty() &&
         onlyRepeats<MBarrierWaitOp>(branch->getRegion(isNegated ? 0 : 1),
                                     test);
}

/// Matches `while !ok { ok = test }`.
static bool startsSpin(Operation *user, MBarrierTestOp test) {
  auto loop = dyn_cast<scf::WhileOp>(user);
  return loop && loop->getNumOperands() == 1 &&
         getEffects(loop.getBefore()).empty() &&
         isNegation(loop.getConditionOp().getCondition().getDefiningOp(),
                    loop.getBeforeArguments().front()) &&
         onlyRepeats<MBarrierTestOp>(loop.getAfter(), test) &&
         loop.getYieldOp().getOperand(0).getDefiningOp() ==
             getEffects(loop.getAfter()).front();
}

void mgpu::markShortcuts(ModuleOp module) {
  module.walk([](MBarrierTestOp test) {
    test->removeAttr(shortcutAttrName);
    if (test->hasOneUse() && (guardsWait(*test->user_begin(), test) ||
                              startsSpin(*test->user_begin(), test)))
      test->setAttr(shortcutAttrName, UnitAttr::get(test.getContext()));
  });
}
