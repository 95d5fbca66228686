//===- UsedLoads.cpp - Where loads from tensor memory have been used ------===//
//
// ptxas makes the first use of such a load wait for it (TC7). It may move
// arithmetic past a barrier, so only an op with an effect counts as a use.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mgpu;

static bool isInstruction(Operation &op, StringRef name) {
  auto instruction = dyn_cast<PtxOp>(op);
  return instruction && instruction.getOpcode().starts_with(name);
}

namespace {
class LoadFollower {
public:
  /// A bit for each load since the last wait.
  using Loads = uint64_t;

  void follow(Block &block, Loads unused);

private:
  Loads getSources(Operation &op) const;

  /// The loads that each value depends on.
  llvm::MapVector<Value, Loads> sources;
};
} // namespace

LoadFollower::Loads LoadFollower::getSources(Operation &op) const {
  Loads all = 0;
  op.walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      all |= sources.lookup(operand);
  });
  return all;
}

void LoadFollower::follow(Block &block, Loads unused) {
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        follow(inner, unused);
    if (isa<TmemWaitLoadOp>(op) || isInstruction(op, "tcgen05.wait::ld"))
      unused = 0;
    Loads own = unused == 0 ? 0 : getSources(op) & unused;
    if (isa<TmemLoadOp, TmemLoadReduceOp>(op) ||
        isInstruction(op, "tcgen05.ld")) {
      // The lowest bit that is free.
      own = ~unused & (unused + 1);
      // Values of the load that had it before say nothing about this one.
      for (auto &[value, loads] : sources)
        loads &= ~own;
      sources.remove_if([](const auto &entry) { return entry.second == 0; });
      unused |= own;
    }
    if (own == 0)
      continue;
    for (Value result : op.getResults())
      sources[result] = own;
    if (op.getNumResults() > 0 || op.getNumRegions() > 0 ||
        op.hasTrait<OpTrait::IsTerminator>())
      continue;
    unused &= ~own;
    if (unused != 0)
      continue;
    OpBuilder builder(&op);
    TmemWaitLoadOp::create(builder, op.getLoc())
        ->setAttr(impliedAttrName, builder.getUnitAttr());
  }
}

void mgpu::markUsedLoads(ModuleOp module) {
  module.walk([](TmemWaitLoadOp wait) { wait->removeAttr(impliedAttrName); });
  for (auto function : module.getOps<func::FuncOp>())
    for (Block &block : function.getBody())
      LoadFollower().follow(block, 0);
}
