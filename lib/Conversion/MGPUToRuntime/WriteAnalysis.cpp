//===- WriteAnalysis.cpp - Which refs a kernel writes ---------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

bool mgpu::mayWriteThrough(LaunchOp launch, Value ref) {
  SetVector<OpOperand *> uses;
  for (OpOperand &use : ref.getUses())
    if (launch->isProperAncestor(use.getOwner()))
      uses.insert(&use);
  auto follow = [&](Value alias) {
    for (OpOperand &use : alias.getUses())
      uses.insert(&use);
  };
  for (size_t i = 0; i < uses.size(); ++i) {
    OpOperand &use = *uses[i];
    Operation *user = use.getOwner();
    if (auto call = dyn_cast<func::CallOp>(user)) {
      follow(SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                 call, call.getCalleeAttr())
                 .getArgument(use.getOperandNumber()));
      continue;
    }
    // A ref that is yielded or returned is not followed, and counts as written.
    if (!isa<MGPUDialect, memref::MemRefDialect, arith::ArithDialect>(
            user->getDialect()) ||
        hasEffect<MemoryEffects::Write>(user, use.get()))
      return true;
    for (Value result : user->getResults())
      if (isHandleType(result.getType()))
        follow(result);
  }
  return false;
}
