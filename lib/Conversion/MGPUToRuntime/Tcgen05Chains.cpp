//===- Tcgen05Chains.cpp - Joins the tcgen05 MMAs of one product ----------===//
//
// One instruction takes 32 bytes of each row. Whole rows of a swizzle are far
// cheaper to check and to read, so the runtime gets a chain as one op.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"

using namespace mgpu;
using namespace mlir;

static bool isDenseMma(Operation &op) {
  ptx::Opcode opcode = getOpcode(&op);
  return opcode.is(ptx::Op::Tcgen05Mma) && op.getNumResults() == 0 &&
         !opcode.has("sp") && !opcode.has("block_scale");
}

static void join(SmallVectorImpl<PtxOp> &chain) {
  if (chain.size() > 1) {
    SmallVector<Value> inputs;
    for (PtxOp step : chain)
      llvm::append_range(inputs, step.getInputs());
    PtxOp last = chain.back();
    last->setOperands(inputs);
    last->setDiscardableAttr(chainAttrName, Builder(last).getDenseI64ArrayAttr(
                                                {std::ssize(chain), 0, 0}));
    for (PtxOp step : llvm::drop_end(chain))
      step.erase();
  }
  chain.clear();
}

void mgpu::joinTcgen05Chains(ModuleOp module) {
  module.walk([](Block *block) {
    SmallVector<PtxOp> chain;
    for (Operation &op : *block) {
      if (!isDenseMma(op)) {
        if (!canMovePast(op))
          join(chain);
        continue;
      }
      auto next = cast<PtxOp>(op);
      next->removeDiscardableAttr(chainAttrName);
      if (!chain.empty() && (next.getOpcode() != chain.back().getOpcode() ||
                             next.getLoc() != chain.back().getLoc() ||
                             !llvm::equal(next.getOperandTypes(),
                                          chain.back().getOperandTypes())))
        join(chain);
      chain.push_back(next);
    }
    join(chain);
  });
}
