//===- Target.cpp - What a program asks of its GPU ------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

OwningOpRef<ModuleOp> mgpu::cloneWithInstructions(ModuleOp module) {
  module.getContext()
      ->loadDialect<MGPUDialect, LLVM::LLVMDialect, arith::ArithDialect,
                    scf::SCFDialect>();
  OwningOpRef<ModuleOp> lowered = module.clone();
  // Compiling the program says what is wrong with it.
  std::ignore = lowerNVVMToPTX(*lowered);
  return lowered;
}

unsigned mgpu::getNamedCapability(Operation *op) {
  unsigned newest = 0;
  if (Attribute targets = op->getAttr("targets"))
    targets.walk([&](NVVM::NVVMTargetAttr target) {
      StringRef chip = target.getChip();
      unsigned number = 0;
      if (chip.consume_front("sm_") && !chip.consumeInteger(10, number))
        newest = std::max(newest, number);
    });
  return newest;
}

int64_t mgpu::countSharedMemory(Operation *launch) {
  // Placing writes the addresses down.
  OwningOpRef<Operation *> copy = launch->clone();
  return placeSharedMemory(copy.get()->getRegion(0).front());
}
