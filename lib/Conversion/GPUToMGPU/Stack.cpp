//===- Stack.cpp - Memory that lives as long as a call --------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mgpu;

/// Returns whether the results of `user` may be an address that it is given.
static bool passesOn(Operation *user) {
  auto instruction = dyn_cast<PtxOp>(user);
  return instruction ? !instruction.getOpcode().starts_with("ld.")
                     : isMemoryEffectFree(user);
}

/// Returns whether the address that `allocation` gives could still be used
/// after its block has ended.
static bool mayOutliveBlock(Operation *allocation) {
  // That stands for the copy of an argument.
  if (isa<FunctionOpInterface>(allocation))
    return true;
  SetVector<Operation *> holders;
  holders.insert(allocation);
  for (size_t i = 0; i < holders.size(); ++i) {
    for (OpOperand &use : holders[i]->getUses()) {
      Operation *user = use.getOwner();
      bool isStored =
          use.getOperandNumber() == 0
              ? isa<LLVM::StoreOp, memref::StoreOp>(user)
              : isa<PtxOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(user);
      if (isStored || user->hasTrait<OpTrait::IsTerminator>() ||
          user->getNumRegions() > 0 || isa<CallOpInterface>(user))
        return true;
      if (passesOn(user))
        holders.insert(user);
    }
  }
  return false;
}

static bool mayRunAgain(Flattener &f) {
  for (Operation *op = f.getInsertionBlock()->getParentOp();
       op != f.kernel->launch; op = op->getParentOp())
    if (isa<LoopLikeOpInterface>(op) ||
        llvm::is_contained(f.kernel->calleeHolders, op))
      return true;
  return false;
}

Value mgpu::allocateOnStack(Flattener &f, StringRef name, Value bytes,
                            Operation *op) {
  if (!f.kernel)
    return allocateOnHost(f, name, bytes, op);
  std::optional<int64_t> known = getConstantIntValue(bytes);
  // A call that recurses needs the memory of its caller too.
  bool escapes =
      (op && mayOutliveBlock(op)) || !f.kernel->calleeHolders.empty();
  f.kernel->stackGrowths += escapes || !known;
  if (known && *known >= 0 && !mayRunAgain(f))
    return LocalAllocOp::create(f, f.getI64Type(), name, *known);
  // A long loop would run out of memory that nothing can reach any more.
  Value mayReuse = f.integer(known && !escapes);
  Value address = f.callExtern("mgpui_alloca", {bytes, mayReuse},
                               f.getI64Type(), f.getStringAttr(name))
                      .front();
  noteForIterations(f, Touch::Allocate, address, bytes);
  return address;
}

Outcome mgpu::inStackFrame(Flattener &f, function_ref<Outcome()> body) {
  if (!f.kernel)
    return body();
  int64_t outer = f.kernel->stackGrowths;
  Value top = f.callExtern("mgpui_stack_save", {}, f.getI64Type()).front();
  Outcome outcome = body();
  if (std::exchange(f.kernel->stackGrowths, outer) == outer)
    top.getDefiningOp()->erase();
  else
    f.callExtern("mgpui_stack_restore", top);
  return outcome;
}

static Outcome flattenAlloca(Flattener &f, LLVM::AllocaOp op) {
  std::optional<Layout> element = Layout::get(op.getElemType());
  if (!element)
    return Outcome::refuse("on a type without a size");
  Value bytes = f.multiply(f.resize(f.getOne(op.getArraySize()), 64),
                           f.integer(element->bytes));
  Value address = allocateOnStack(f, getGivenName(op), bytes, op);
  if (f.kernel)
    declareAlignment(f, address, op.getAlignment().value_or(0),
                     op.getElemType());
  return address;
}

void mgpu::addStackRules(Rules &rules) {
  rules.add<LLVM::AllocaOp>(flattenAlloca);
  // Host code keeps its allocas until their function returns.
  rules.add<LLVM::StackSaveOp>([](Flattener &f, Operation *) {
    return f.kernel ? f.callExtern("mgpui_stack_save", {}, f.getI64Type())
                    : Scalars{f.integer(0)};
  });
  rules.add<LLVM::StackRestoreOp>([](Flattener &f, LLVM::StackRestoreOp op) {
    return f.kernel ? f.callExtern("mgpui_stack_restore", f.getOne(op.getPtr()))
                    : Scalars();
  });
  rules.add<memref::AllocaScopeOp>([](Flattener &f, Operation *op) {
    return inStackFrame(f,
                        [&] { return f.inlineRegion(op->getRegion(0), {}); });
  });
}
