//===- Invariance.cpp - Loads that LLVM turns into ld.global.nc -----------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mgpu;

static bool isPlainLoad(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return !load.getVolatile_() &&
           load.getOrdering() == LLVM::AtomicOrdering::not_atomic;
  return isa<memref::LoadOp, vector::LoadOp, vector::TransferReadOp,
             vector::MaskedLoadOp, vector::GatherOp>(op);
}

/// Adds the loads through `parameter`. Returns whether it has no other use.
static bool findLoads(Value parameter, SmallVectorImpl<Operation *> &loads) {
  bool isOnlyRead = true;
  for (SmallVector<Value> open = {parameter}; !open.empty();) {
    for (Operation *user : open.pop_back_val().getUsers()) {
      if (isPlainLoad(user))
        loads.push_back(user);
      else if (isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp, ViewLikeOpInterface>(
                   user))
        open.push_back(user->getResult(0));
      else
        isOnlyRead &= isa<memref::DimOp>(user);
    }
  }
  return isOnlyRead;
}

bool mgpu::needsOwnCopy(FunctionOpInterface function, unsigned index) {
  SmallVector<Operation *> loads;
  bool isKernel = function->hasAttr("gpu.kernel");
  return !isKernel || (!function.getArgAttr(index, "nvvm.grid_constant") &&
                       !findLoads(function.getArgument(index), loads));
}

void mgpu::findInvariantLoads(Kernel &kernel) {
  auto function = dyn_cast<FunctionOpInterface>(kernel.source);
  for (unsigned i = 0; function && i < function.getNumArguments(); ++i) {
    SmallVector<Operation *> loads;
    // LLVM infers `readonly` where it can.
    if (function.getArgAttr(i, "llvm.noalias") &&
        (findLoads(function.getArgument(i), loads) ||
         function.getArgAttr(i, "llvm.readonly")))
      kernel.invariantLoads.insert_range(loads);
  }
}
