//===- Target.cpp - The GPU that a program of lanes needs -----------------===//

#include "MGPUToRuntime/Stages.h"
#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

static constexpr unsigned hopper = 90, blackwell = 100, blackwellUltra = 103;

/// Returns the newest chip that a `gpu.module` asks for, or zero.
static unsigned findGivenCapability(ModuleOp module) {
  unsigned newest = 0;
  for (Operation &op : *module.getBody())
    if (Attribute targets = op.getAttr("targets"))
      targets.walk([&](NVVM::NVVMTargetAttr target) {
        StringRef chip = target.getChip();
        unsigned number = 0;
        if (chip.consume_front("sm_") && !chip.consumeInteger(10, number))
          newest = std::max(newest, number);
      });
  return newest;
}

unsigned mgpu::inferLaneCapability(ModuleOp module) {
  if (unsigned given = findGivenCapability(module); given >= hopper)
    return given;
  OwningOpRef<ModuleOp> lowered;
  if (usesGPUDialects(module)) {
    module.getContext()
        ->loadDialect<MGPUDialect, LLVM::LLVMDialect, arith::ArithDialect,
                      scf::SCFDialect>();
    lowered = module.clone();
    // Compiling the program says what is wrong with it.
    std::ignore = lowerNVVMToPTX(*lowered);
  }
  unsigned needed = hopper;
  (lowered ? *lowered : module).walk([&](PtxOp op) {
    rt::Traits traits = getTraits(op);
    if (traits.needsBlackwell || traits.needsLoadReduce)
      needed =
          std::max(needed, traits.needsLoadReduce ? blackwellUltra : blackwell);
  });
  return needed;
}
