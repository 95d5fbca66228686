//===- WgmmaChains.cpp - Joins the wgmmas of one accumulator --------------===//

#include "MGPUToRuntime/WgmmaChains.h"

#include "MGPUToRuntime/Stages.h"

using namespace mgpu;
using namespace mlir;

/// Returns the inputs that follow the accumulator.
static OperandRange getFactors(PtxOp wgmma) {
  return wgmma.getInputs().drop_front(wgmma.getNumResults());
}

SmallVector<Value> WgmmaChain::getRegistersOfA() {
  constexpr size_t registersOfA = 4;
  SmallVector<Value> registers;
  OperandRange factors = getFactors(op);
  size_t perStep = factors.size() / steps;
  if (factors.front().getType().getIntOrFloatBitWidth() != 64)
    for (size_t first = 0; first < factors.size(); first += perStep)
      llvm::append_range(
          registers, factors.slice(first, perStep).take_front(registersOfA));
  return registers;
}

static bool continuesChain(WgmmaChain chain, PtxOp next) {
  PtxOp last = chain.op;
  size_t perStep = getFactors(last).size() / chain.steps;
  return last.getOpcode() == next.getOpcode() &&
         last.getLoc() == next.getLoc() &&
         llvm::equal(last.getOutputs(),
                     next.getInputs().take_front(next.getNumResults())) &&
         llvm::all_of(last.getOutputs(), std::mem_fn(&Value::hasOneUse)) &&
         llvm::equal(getFactors(last).take_front(perStep).getTypes(),
                     getFactors(next).getTypes());
}

SmallVector<WgmmaChain> mgpu::joinWgmmaChains(Block &block) {
  SmallVector<WgmmaChain> chains;
  bool isOpen = false;
  for (Operation &op : block) {
    auto next = dyn_cast<PtxOp>(op);
    if (!getOpcode(&op).is(ptx::Op::WgmmaMma) ||
        next.getNumOperands() <= next.getNumResults()) {
      isOpen = isOpen && canMovePast(op);
      continue;
    }
    if (isOpen && continuesChain(chains.back(), next)) {
      WgmmaChain &chain = chains.back();
      next->setOperands(0, next.getNumResults(), chain.op.getInputs());
      chain.op.erase();
      chain = {next, chain.steps + 1};
    } else {
      chains.push_back({next, 1});
    }
    isOpen = true;
  }
  return chains;
}
