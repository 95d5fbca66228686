//===- MGPUToRuntime.cpp - The conversion pass ----------------------------===//

#include "MGPUToRuntime/CallPatterns.h"
#include "RewriteOnce.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mgpu {
#define GEN_PASS_DEF_CONVERTMGPUTORUNTIME
#include "mgpu/Conversion/Passes.h.inc"
} // namespace mgpu

using namespace mlir;
using namespace mgpu;

/// The loops take their sizes from one operand, and would hide a mismatch.
static void assertSizesAgree(OpBuilder &builder, linalg::LinalgOp op) {
  Location loc = op.getLoc();
  SmallVector<Value> loopSizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      Value size = memref::DimOp::create(builder, loc, operand.get(), dim);
      if (Value known = std::exchange(loopSizes[loop.getPosition()], size))
        AssertOp::create(builder, loc,
                         arith::CmpIOp::create(builder, loc,
                                               arith::CmpIPredicate::eq, known,
                                               size),
                         "the sizes of the operands must agree");
    }
  }
}

/// Turns linalg ops on memrefs into loops of checked loads and stores. A fill
/// has a faster runtime call.
static LogicalResult expandLinalgOnMemRefs(ModuleOp module) {
  struct LoadCollector : RewriterBase::Listener {
    void notifyOperationInserted(Operation *op,
                                 OpBuilder::InsertPoint) override {
      if (isa<memref::LoadOp>(op))
        loads.insert(op);
    }
    SetVector<Operation *> loads;
  } collector;
  IRRewriter rewriter(module.getContext(), &collector);
  WalkResult result = module.walk([&](linalg::LinalgOp op) {
    if (!op.hasPureBufferSemantics() || isa<linalg::FillOp>(op))
      return WalkResult::advance();
    rewriter.setInsertionPoint(op);
    if (op.hasDynamicShape())
      assertSizesAgree(rewriter, op);
    if (failed(linalg::linalgOpToLoops(rewriter, op)))
      return WalkResult(op->emitError("cannot be turned into loops"));
    rewriter.eraseOp(op);
    return WalkResult::advance();
  });
  // The loops load even an output that the op only writes.
  for (Operation *load : collector.loads)
    if (load->use_empty())
      load->erase();
  return failure(result.wasInterrupted());
}

static void freeAllocasOnReturn(ModuleOp module) {
  module.walk([](memref::AllocaOp alloca) {
    OpBuilder builder(alloca->getBlock()->getTerminator());
    memref::DeallocOp::create(builder, alloca.getLoc(), alloca);
  });
}

static bool isHandleCast(UnrealizedConversionCastOp cast) {
  return isHandleType(cast.getOperand(0).getType()) ||
         isHandleType(cast.getType(0));
}

static LogicalResult convertOps(ModuleCalls &calls) {
  MLIRContext *context = calls.module.getContext();
  TypeConverter types;
  types.addConversion([&](Type type) -> Type {
    return isHandleType(type) ? IntegerType::get(context, 64) : type;
  });

  ConversionTarget target(*context);
  target.addIllegalDialect<MGPUDialect>();
  target.addIllegalOp<cf::AssertOp>();
  target.addLegalOp<memref::GlobalOp>();
  target.addLegalDialect<bufferization::BufferizationDialect>();
  target.addDynamicallyLegalDialect<memref::MemRefDialect>(
      [](Operation *op) { return op->hasAttr(tileAttrName); });
  target.addDynamicallyLegalOp<func::FuncOp>([&](func::FuncOp function) {
    return types.isSignatureLegal(function.getFunctionType());
  });
  target.addDynamicallyLegalOp<UnrealizedConversionCastOp>(
      [](UnrealizedConversionCastOp cast) { return !isHandleCast(cast); });
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return types.isLegal(op); });

  RewritePatternSet patterns(context);
  populateMemoryPatterns(types, calls, patterns);
  populateClusterPatterns(types, calls, patterns);
  populateSignalPatterns(types, calls, patterns);
  populateTcgen05Patterns(types, calls, patterns);
  populateAddressPatterns(types, calls, patterns);
  populateValuePatterns(types, calls, patterns);
  populateKernelPatterns(types, calls, patterns);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                 types);
  populateCallOpTypeConversionPattern(patterns, types);
  populateReturnOpTypeConversionPattern(patterns, types);
  scf::populateSCFStructuralTypeConversions(types, patterns);
  CallPatterns adder{types, calls, patterns};
  adder.add<UnrealizedConversionCastOp>(
      [](auto, auto in, CallBuilder &) -> Value { return in.getInputs()[0]; });
  adder.add<arith::SelectOp>([](auto, auto in, CallBuilder &emit) -> Value {
    return arith::SelectOp::create(emit.builder, emit.loc, in.getCondition(),
                                   in.getTrueValue(), in.getFalseValue());
  });

  // Folding would drop ops that a check is about, such as a view that is bad.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(calls.module, target, std::move(patterns), config);
}

/// Bufferization would still copy the tiles that loops carry for nothing.
static void dropUnusedResults(ModuleOp module) {
  MLIRContext *context = module.getContext();
  RewritePatternSet patterns(context);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  scf::WhileOp::getCanonicalizationPatterns(patterns, context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  (void)applyPatternsGreedily(module, std::move(patterns));
}

static LogicalResult convert(ModuleOp module,
                             const ConvertMGPUToRuntimeOptions &options) {
  bool supported = true;
  findUnsupportedOps(module, [&](Operation *op, const std::string &reason) {
    emitError(op->getLoc(), reason);
    supported = false;
  });
  if (!supported || failed(expandLinalgOnMemRefs(module)))
    return failure();

  // Affine maps can divide too, so they become ops that are guarded.
  RewritePatternSet lowerings(module.getContext());
  populateAffineToStdConversionPatterns(lowerings);
  rewriteOnce(module, std::move(lowerings),
              llvm::IsaPred<affine::AffineApplyOp, affine::AffineMinOp,
                            affine::AffineMaxOp>);

  freeAllocasOnReturn(module);

  hoistSpecialRegisters(module);
  markRegisterWebs(module);
  markPolls(module);
  markShortcuts(module);
  markUsedLoads(module);
  SmallVector<Value> skipped;
  if (options.syncOnly)
    skipped = skipUnneededValues(module);
  // A load that gives a NaN is named with its element.
  if (!options.stopsAtNaN)
    joinAccesses(module);
  joinTcgen05Chains(module);
  if (options.syncOnly)
    markSkippableInstructions(module);
  ModuleCalls calls(module);
  addContextArguments(module);
  announceSkipped(calls, skipped);
  outlineRegions(calls);
  if (options.stopsAtNaN)
    insertFiniteChecks(calls);
  insertGuards(calls);
  lowerInstructions(calls);
  if (failed(convertOps(calls)))
    return failure();
  for (auto global :
       llvm::make_early_inc_range(module.getOps<memref::GlobalOp>()))
    global.erase();
  module.walk([](Operation *op) { op->removeAttr(tileAttrName); });
  if (options.syncOnly)
    dropUnusedResults(module);
  module->setAttr(sitesAttrName,
                  ArrayAttr::get(module.getContext(), calls.sites));
  return success();
}

namespace {
struct ConvertMGPUToRuntimePass
    : mgpu::impl::ConvertMGPUToRuntimeBase<ConvertMGPUToRuntimePass> {
  using Base::Base;

protected:
  void runOnOperation() override {
    if (failed(convert(getOperation(), {syncOnly, stopsAtNaN})))
      signalPassFailure();
  }
};
} // namespace
