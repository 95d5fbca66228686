//===- UsedLoads.cpp - Where loads from tensor memory have been used ------===//
//
// ptxas makes the first use of such a load wait for it (TC7). It may move
// arithmetic past a barrier and keep local memory in registers, so only an op
// with another effect counts as a use.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mgpu;

static bool isTmemLoad(Operation *op) {
  return isa<TmemLoadOp, TmemLoadReduceOp>(op) ||
         getOpcode(op).is(ptx::Op::Tcgen05Ld);
}

static bool isLoadWait(Operation *op) {
  return isa<TmemWaitLoadOp>(op) || getOpcode(op).is(ptx::Op::Tcgen05WaitLd);
}

using Ops = SetVector<Operation *>;

/// Adds the ops that use an address which one of `ops` has given.
static void followAddresses(Ops &ops) {
  for (size_t i = 0; i < ops.size(); ++i)
    if (!getOpcode(ops[i]).is(ptx::Op::Ld))
      ops.insert_range(ops[i]->getUsers());
}

static bool needsItsOperands(Operation *op, const Ops &onLocalMemory) {
  return op->getNumResults() == 0 && op->getNumRegions() == 0 &&
         !op->hasTrait<OpTrait::IsTerminator>() && !isa<CallOpInterface>(op) &&
         !onLocalMemory.contains(op) && !getOpcode(op).has(ptx::Internal) &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<RegsType>);
}

/// Returns the first op in each block that uses the value of `load`, up to the
/// next wait in the load's own block.
static SmallVector<Operation *> findUses(Operation *load,
                                         const Ops &onLocalMemory) {
  Block *home = load->getBlock();
  Operation *wait = load;
  while (wait && !isLoadWait(wait))
    wait = wait->getNextNode();

  llvm::MapVector<Block *, Operation *> firstUses;
  Ops dependents;
  dependents.insert(load);
  for (size_t i = 0; i < dependents.size(); ++i) {
    for (Operation *user : dependents[i]->getUsers()) {
      Operation *inHome = home->findAncestorOpInBlock(*user);
      if (!inHome || (wait && wait->isBeforeInBlock(inHome)))
        continue;
      if (needsItsOperands(user, onLocalMemory)) {
        Operation *&first = firstUses[user->getBlock()];
        first = first && first->isBeforeInBlock(user) ? first : user;
      } else if (!isa<CallOpInterface, LoopLikeOpInterface, tensor::ExtractOp,
                      tensor::ExtractSliceOp>(user)) {
        dependents.insert(user);
      }
    }
  }
  return llvm::to_vector(llvm::make_second_range(firstUses));
}

void mgpu::markUsedLoads(ModuleOp module) {
  SmallVector<Operation *> loads;
  Ops onLocalMemory;
  module.walk([&](Operation *op) {
    op->removeAttr(issuedLoadAttrName);
    op->removeAttr(usedLoadAttrName);
    if (isa<LocalAllocOp>(op))
      onLocalMemory.insert(op);
    if (isTmemLoad(op))
      loads.push_back(op);
  });
  followAddresses(onLocalMemory);
  auto uses = llvm::map_to_vector(
      loads, [&](Operation *load) { return findUses(load, onLocalMemory); });
  if (llvm::all_of(uses, [](const auto &ops) { return ops.empty(); }))
    return;
  OpBuilder builder(module);
  for (size_t number = 0; number < loads.size(); ++number) {
    auto mark = [&](StringRef name, Location loc) {
      TmemWaitLoadOp::create(builder, loc)
          ->setAttr(name, builder.getIndexAttr(static_cast<int64_t>(number)));
    };
    builder.setInsertionPointAfter(loads[number]);
    mark(issuedLoadAttrName, loads[number]->getLoc());
    for (Operation *use : uses[number]) {
      builder.setInsertionPoint(use);
      mark(usedLoadAttrName, use->getLoc());
    }
  }
}
