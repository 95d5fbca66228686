//===- Target.cpp - What a program asks of its GPU ------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Conversion/Passes.h"

using namespace mlir;
using namespace mgpu;

OwningOpRef<ModuleOp> mgpu::cloneWithInstructions(ModuleOp module) {
  loadLoweringDialects(*module.getContext());
  OwningOpRef<ModuleOp> lowered = module.clone();
  lowerNVVMToPTX(*lowered);
  return lowered;
}

int64_t mgpu::countSharedMemory(Operation *launch) {
  // Placing writes the addresses down.
  OwningOpRef<Operation *> copy = launch->clone();
  return placeSharedMemory(copy.get()->getRegion(0).front());
}
