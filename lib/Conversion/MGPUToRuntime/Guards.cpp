//===- Guards.cpp - Protects the host from a kernel -----------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mgpu;

static void countSteps(ModuleCalls &calls, Operation *op) {
  auto builder = OpBuilder::atBlockBegin(&op->getRegion(0).front());
  CallBuilder(calls, builder, op->getLoc()).call(MGPUI(step));
}

/// Also tells the runtime of each iteration that starts as the last one did.
static void guardWhile(ModuleCalls &calls, scf::WhileOp loop) {
  ValueRange state = loop.getBeforeArguments();
  if (llvm::any_of(state.getTypes(), llvm::IsaPred<TensorType>)) {
    countSteps(calls, loop);
    return;
  }
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  CallBuilder emit(calls, builder, loc);
  // The last iteration's version, and then its state.
  Value last = emit.array(Arguments(state.size() + 1, -1));
  builder.setInsertionPointToStart(loop.getBeforeBody());
  Value repeats;
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    Value word = emit.toWord(state[i]);
    Value same = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                       word, emit.loadWord(last, i + 1));
    repeats =
        repeats ? arith::AndIOp::create(builder, loc, repeats, same) : same;
    emit.storeWord(word, last, i + 1);
  }
  emit.when(repeats, [&] { emit.call(MGPUI(spin), {emit.loadWord(last, 0)}); });
  emit.storeWord(emit.call(MGPUI(step)), last, 0);
}

static bool isSignedDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
             arith::FloorDivSIOp>(op);
}

static bool isUnsafeDivision(Operation *op) {
  APInt divisor;
  return (isSignedDivision(op) ||
          isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op)) &&
         !(matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
           !divisor.isZero() && !divisor.isAllOnes());
}

/// The CPU would trap on these, where a GPU gives some number.
static void guardDivision(ModuleCalls &calls, Operation *op) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  CallBuilder emit(calls, builder, loc);
  Value divisor = op->getOperand(1);
  Type type = divisor.getType();
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) -> Value {
    return arith::ConstantOp::create(builder, loc,
                                     builder.getIntegerAttr(type, value));
  };
  auto equals = [&](Value value, const APInt &other) -> Value {
    return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, value,
                                 constant(other));
  };
  auto avoid = [&](Value condition, StringRef message) {
    emit.when(condition, [&] {
      emit.call(MGPUI(fail), {MgpuiFailureDivision, emit.string(message)});
    });
    op->setOperand(1, arith::SelectOp::create(builder, loc, condition,
                                              constant(APInt(width, 1)),
                                              op->getOperand(1)));
  };
  avoid(equals(divisor, APInt::getZero(width)), "integer division by zero");
  if (isSignedDivision(op) && width > 1) {
    Value isLowest = equals(op->getOperand(0), APInt::getSignedMinValue(width));
    Value isMinusOne = equals(divisor, APInt::getAllOnes(width));
    avoid(arith::AndIOp::create(builder, loc, isLowest, isMinusOne),
          "integer division overflows");
  }
}

/// Puts each division of tensors into a loop, where it can be guarded.
static LogicalResult scalarizeDivisions(ModuleOp module) {
  SmallVector<Operation *> divisions;
  module.walk([&](Operation *op) {
    if (isUnsafeDivision(op) && isa<TensorType>(op->getResult(0).getType()))
      divisions.push_back(op);
  });
  if (divisions.empty())
    return success();
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  return applyOpPatternsGreedily(
      divisions, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingOps)
          .enableFolding(false)
          .enableConstantCSE(false));
}

/// Upstream checks the indices, with `cf.assert`. The mark makes a failure an
/// out-of-bounds finding.
static void guardTensorIndices(RuntimeVerifiableOpInterface op) {
  struct Marker : OpBuilder::Listener {
    void notifyOperationInserted(Operation *inserted,
                                 OpBuilder::InsertPoint) override {
      if (isa<cf::AssertOp>(inserted))
        inserted->setAttr(tileAttrName, UnitAttr::get(inserted->getContext()));
    }
  } marker;
  OpBuilder builder(op, &marker);
  op.generateRuntimeVerification(
      builder, op.getLoc(), [](Operation *checked, StringRef problem) {
        return (checked->getName().getStringRef() + ": " + problem).str();
      });
}

LogicalResult mgpu::insertGuards(ModuleCalls &calls) {
  if (failed(scalarizeDivisions(calls.module)))
    return failure();
  SmallVector<Operation *> ops;
  calls.module.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    if (isa<func::FuncOp, scf::ForOp>(op))
      countSteps(calls, op);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      guardWhile(calls, loop);
    else if (isUnsafeDivision(op))
      guardDivision(calls, op);
    else if (isa<tensor::ExtractOp, tensor::InsertOp, tensor::ExtractSliceOp,
                 tensor::InsertSliceOp, tensor::DimOp>(op))
      guardTensorIndices(cast<RuntimeVerifiableOpInterface>(op));
  }
  return success();
}
