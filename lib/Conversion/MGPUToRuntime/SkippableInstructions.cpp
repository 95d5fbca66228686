//===- SkippableInstructions.cpp - Sync-only runs of thread code ----------===//
//
// An address does not show which load takes the value of which store. So this
// follows only registers, and supposes that no needed load takes data. The
// runtime tests that, and runs the launch again in full if it is wrong.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/NeedAnalysis.h"
#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mgpu;

namespace {
/// What an instruction does with values.
enum class Role : uint8_t { Other, Computes, Loads, Stores, Moves };
} // namespace

static Role getRole(PtxOp op) {
  ptx::Opcode opcode = getOpcode(op);
  bool isWeak = !opcode.has("volatile") && !opcode.has("relaxed") &&
                !opcode.has("acquire") && !opcode.has("release");
  if (opcode.isArithmetic() || opcode.is(ptx::Op::Shfl, ptx::Op::Movmatrix) ||
      (opcode.is(ptx::Op::WgmmaMma, ptx::Op::Mma) && !opcode.has("sp") &&
       !opcode.has("sp::ordered_metadata") && !opcode.has("block_scale")))
    return Role::Computes;
  if (opcode.is(ptx::Op::Ld, ptx::Op::Ldmatrix, ptx::Op::Tcgen05Ld) && isWeak)
    return Role::Loads;
  if (opcode.is(ptx::Op::St, ptx::Op::Stmatrix, ptx::Op::Tcgen05St) && isWeak)
    return Role::Stores;
  // What the others find in memory can give findings.
  bool isPlainMma =
      opcode.is(ptx::Op::Tcgen05Mma) && !opcode.has("sp") &&
      !opcode.has("block_scale") &&
      llvm::none_of(opcode.getModifiers(), [](std::string_view modifier) {
        return modifier.starts_with("collector");
      });
  return isPlainMma || opcode.is(ptx::Op::TensorCopy, ptx::Op::BulkCopy,
                                 ptx::Op::CpAsync, ptx::Op::Tcgen05Cp)
             ? Role::Moves
             : Role::Other;
}

/// Returns the inputs that only go into its results, or into memory.
static ValueRange getData(PtxOp op) {
  ptx::Opcode opcode = getOpcode(op);
  ValueRange inputs = op.getInputs();
  if (opcode.is(ptx::Op::Shfl))
    return inputs.take_front(1);
  if (getRole(op) == Role::Computes)
    return inputs;
  if (getRole(op) != Role::Stores)
    return {};
  size_t addresses = opcode.has("16x32bx2") ? 2 : 1;
  return inputs.drop_front(std::min(addresses, inputs.size()))
      .drop_back(opcode.has("L2::cache_hint") && inputs.size() > 1);
}

static NeedAnalysis::Values addInstruction(NeedAnalysis &analysis, PtxOp op) {
  NeedAnalysis::Values data(getData(op));
  ValueRange results = op.getResults();
  if (getOpcode(op).is(ptx::Op::WgmmaMma)) {
    // Descriptors, flags and tags have other widths, or are constants.
    llvm::erase_if(data, [](Value input) {
      return input.getType().getIntOrFloatBitWidth() != 32 ||
             matchPattern(input, m_Constant());
    });
    results = results.drop_back(op->hasAttr(chainAttrName));
  }
  // Linking all to all would be quadratic.
  for (Value result : results) {
    analysis.link(result, results.front());
    analysis.link(results.front(), result);
  }
  for (Value input : results.empty() ? ValueRange() : ValueRange(data))
    analysis.link(results.front(), input);
  return data;
}

/// Nothing can be run again after a later op has needed its results.
static bool endsProgram(LaunchLanesOp launch) {
  auto function = dyn_cast<func::FuncOp>(launch->getParentOp());
  if (!function || !function.isPublic() ||
      !SymbolTable::symbolKnownUseEmpty(function, function->getParentOp()))
    return false;
  return llvm::all_of(
      llvm::make_range(++launch->getIterator(), launch->getBlock()->end()),
      [](Operation &later) {
        auto call = dyn_cast<ExternCallOp>(later);
        return isa<func::ReturnOp, memref::DeallocOp>(later) ||
               (later.getNumRegions() == 0 && isMemoryEffectFree(&later)) ||
               (call && call.getCallee() == "free");
      });
}

static bool isAnyNeeded(const NeedAnalysis &analysis, PtxOp op) {
  bool hasTag =
      getOpcode(op).is(ptx::Op::WgmmaMma) && op->hasAttr(chainAttrName);
  return llvm::any_of(op.getResults().drop_back(hasTag),
                      [&](Value result) { return analysis.isNeeded(result); });
}

static void markLaunch(LaunchLanesOp launch, NeedAnalysis &analysis) {
  // Data is floats, and what unneeded loads and MMAs give.
  SmallVector<Value> origins;
  launch.walk([&](Operation *op) {
    bool givesData = getOpcode(op).has(ptx::Loads) ||
                     getOpcode(op).is(ptx::Op::WgmmaMma, ptx::Op::Mma);
    for (Value result : op->getResults())
      if ((givesData || isa<FloatType>(result.getType())) &&
          !analysis.isNeeded(result))
        origins.push_back(result);
  });
  DenseSet<Value> data = analysis.findDependents(origins);
  auto storesData = [&](PtxOp op) {
    return llvm::any_of(getData(op),
                        [&](Value input) { return data.contains(input); });
  };
  launch.walk([&](PtxOp op) {
    if (getRole(op) == Role::Stores && !storesData(op))
      analysis.need(getData(op));
  });
  launch.walk([&](PtxOp op) {
    Role role = getRole(op);
    if (role == Role::Stores
            ? storesData(op)
            : role != Role::Other && !isAnyNeeded(analysis, op))
      op->setDiscardableAttr(skippableAttrName, UnitAttr::get(op.getContext()));
  });
}

void mgpu::markSkippableInstructions(ModuleOp module) {
  module.walk([&](LaunchLanesOp launch) {
    if (!endsProgram(launch))
      return;
    NeedAnalysis analysis(module, [&](NeedAnalysis &own, PtxOp op) {
      return launch->isAncestor(op) ? addInstruction(own, op)
                                    : NeedAnalysis::Values();
    });
    markLaunch(launch, analysis);
  });
}
