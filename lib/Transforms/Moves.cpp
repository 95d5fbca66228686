//===- Moves.cpp - Moves a synchronisation op past its neighbour ----------===//

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Transforms/Mutators.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mgpu;

using OpFilter = function_ref<bool(Operation *)>;

static bool hasAnyEffect(Operation *op, OpFilter isIgnored,
                         SmallPtrSetImpl<Operation *> &callees) {
  if (auto call = dyn_cast<CallOpInterface>(op)) {
    op = call.resolveCallable();
    if (!op || op->getNumRegions() == 0 || op->getRegion(0).empty())
      return true;
    if (!callees.insert(op).second)
      return false;
  } else if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>()) {
    // Allocating registers also writes them.
    bool onlyAllocates = isa<SmemAllocOp, SmemUnionOp, MBarrierAllocOp>(op);
    return !isMemoryEffectFree(op) && !onlyAllocates && !isIgnored(op);
  }
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (hasAnyEffect(&inner, isIgnored, callees))
        return true;
  return false;
}

/// Tells whether `op`, or anything that it holds or calls, has an effect.
static bool hasAnyEffect(Operation *op, OpFilter isIgnored) {
  SmallPtrSet<Operation *, 4> callees;
  return hasAnyEffect(op, isIgnored, callees);
}

/// An op that is all that an `scf.if` does moves with its condition.
static Operation *withConditions(Operation *op) {
  Operation *whole = op;
  while (auto branch = dyn_cast<scf::IfOp>(whole->getParentOp())) {
    if (branch.getNumResults() > 0 ||
        hasAnyEffect(branch, [&](Operation *inner) { return inner == op; }))
      break;
    whole = branch;
  }
  return whole;
}

/// Returns `op` and the ops from `passed` on that it depends on, last first.
static SmallVector<Operation *> withOperands(Operation *op, Operation *passed) {
  SmallVector<Operation *> needed = {op};
  for (Operation *earlier = op; earlier != passed;) {
    earlier = earlier->getPrevNode();
    if (llvm::any_of(earlier->getUsers(), [&](Operation *user) {
          return llvm::is_contained(
              needed, op->getBlock()->findAncestorOpInBlock(*user));
        }))
      needed.push_back(earlier);
  }
  return needed;
}

static bool canHoist(Operation *op, Operation *passed) {
  return llvm::none_of(
      llvm::drop_begin(withOperands(op, passed)), [](Operation *needed) {
        return hasAnyEffect(needed, [](Operation *) { return false; });
      });
}

static bool canSink(Operation *op, Operation *passed) {
  return llvm::all_of(op->getUsers(), [&](Operation *user) {
    Operation *inBlock = op->getBlock()->findAncestorOpInBlock(*user);
    return !inBlock || passed->isBeforeInBlock(inBlock);
  });
}

Operation *mgpu::findOpToPass(Operation *op, Mutation::Kind kind) {
  bool isEarlier = kind == Mutation::Kind::MoveEarlier;
  Role role = getRole(op);
  if (role != Role::Separates &&
      role != (isEarlier ? Role::Vouches : Role::Guards))
    return nullptr;
  // Swapping two waits, or two arrivals, would weaken neither.
  auto commutes = [&](Operation *other) {
    Role otherRole = getRole(other);
    return otherRole == Role::JoinsLanes ||
           (otherRole == role && role != Role::Separates);
  };
  Operation *moved = withConditions(op), *passed = moved;
  do
    passed = isEarlier ? passed->getPrevNode() : passed->getNextNode();
  while (passed && !hasAnyEffect(passed, commutes));
  if (!passed || passed->mightHaveTrait<OpTrait::IsTerminator>())
    return nullptr;
  return (isEarlier ? canHoist : canSink)(moved, passed) ? passed : nullptr;
}

void mgpu::movePast(Operation *op, Operation *passed) {
  Operation *moved = passed->getBlock()->findAncestorOpInBlock(*op);
  if (moved->isBeforeInBlock(passed)) {
    moved->moveAfter(passed);
    return;
  }
  SmallVector<Operation *> hoisted = withOperands(moved, passed);
  for (Operation *needed : llvm::reverse(hoisted))
    needed->moveBefore(passed);
}
