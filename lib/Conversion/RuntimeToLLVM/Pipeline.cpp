//===- Pipeline.cpp - From tensors to the LLVM dialect --------------------===//
//
// Tiles become loops over buffers. LLVM takes seconds to compile one op on a
// whole-tile vector, and milliseconds to vectorise the loop.
//
//===----------------------------------------------------------------------===//

#include "RuntimeFunction.h"
#include "RuntimeToLLVM/Rewrites.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Rewrite/PatternApplicator.h"

using namespace mlir;
using namespace mgpu;

/// A splat constant would be written out in full, element by element.
static LogicalResult expandSplats(ModuleOp module) {
  module.walk([](arith::ConstantOp constant) {
    auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
    if (!splat)
      return;
    ImplicitLocOpBuilder b(constant.getLoc(), constant);
    Value element =
        arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
    Value empty = tensor::EmptyOp::create(b, splat.getType().getShape(),
                                          splat.getElementType());
    constant.replaceAllUsesWith(
        linalg::FillOp::create(b, element, empty).getResult(0));
    constant.erase();
  });
  return success();
}

/// Upstream would call a helper library for a copy that is not contiguous.
static LogicalResult expandStridedCopies(ModuleOp module) {
  module.walk([](memref::CopyOp copy) {
    if (llvm::all_of(copy.getOperandTypes(), [](Type type) {
          return cast<MemRefType>(type).getLayout().isIdentity();
        }))
      return;
    OpBuilder builder(copy);
    linalg::CopyOp::create(builder, copy.getLoc(), copy.getSource(),
                           copy.getTarget());
    copy.erase();
  });
  return success();
}

/// Lowering a branch or a loop moves the rest of its block, so upstream's order
/// takes quadratic time and memory on unrolled code.
static LogicalResult lowerControlFromTheEnd(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
      ops.push_back(op);
    else if (!isa<ModuleOp, FunctionOpInterface>(op))
      return WalkResult::skip();
    return WalkResult::advance();
  });
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(module.getContext());
  return success(llvm::all_of(ops, [&](Operation *op) {
    return succeeded(applicator.matchAndRewrite(op, rewriter));
  }));
}

/// Takes tile buffers from the runtime, which bounds their memory and frees
/// them when it stops a kernel half way.
static LogicalResult poolTiles(ModuleOp module) {
  module.walk([&](LLVM::CallOp call) {
    bool allocates = call.getCallee() == "_mlir_memref_to_llvm_alloc";
    if (!allocates && call.getCallee() != "_mlir_memref_to_llvm_free")
      return;
    OpBuilder builder(call);
    Value context = call->getParentOfType<LLVM::LLVMFuncOp>().getArgument(0);
    RuntimeFunction function = allocates ? MGPUI(tile_alloc) : MGPUI(tile_free);
    if (Value tile = function.call(builder, call.getLoc(), module,
                                   {context, call.getOperand(0)}))
      call.getResult().replaceAllUsesWith(tile);
    call.erase();
  });
  // Spares the vectoriser its run-time checks for overlap.
  if (auto alloc = module.lookupSymbol<LLVM::LLVMFuncOp>("mgpui_tile_alloc"))
    alloc.setResultAttr(0, LLVM::LLVMDialect::getNoAliasAttrName(),
                        UnitAttr::get(module.getContext()));
  return success();
}

namespace {
/// Runs one of the functions above as a step of the pipeline.
class RewritePass : public PassWrapper<RewritePass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RewritePass)

  explicit RewritePass(LogicalResult (*rewrite)(ModuleOp)) : rewrite(rewrite) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<cf::ControlFlowDialect>();
  }

protected:
  void runOnOperation() override {
    if (failed(rewrite(getOperation())))
      signalPassFailure();
  }

private:
  LogicalResult (*rewrite)(ModuleOp);
};
} // namespace

static void addTensorsToBuffers(OpPassManager &passes) {
  passes.addPass(std::make_unique<RewritePass>(fillEmptyTensors));
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createLinalgGeneralizeNamedOpsPass());
  passes.addPass(createLinalgElementwiseOpFusionPass());
  passes.addPass(std::make_unique<RewritePass>(expandSplats));
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  options.allowReturnAllocsFromLoops = true;
  // The runtime's pool aligns every buffer.
  options.bufferAlignment = 0;
  passes.addPass(bufferization::createOneShotBufferizePass(options));
  bufferization::buildBufferDeallocationPipeline(
      passes, bufferization::BufferDeallocationPipelineOptions());
  passes.addPass(createConvertBufferizationToMemRefPass());
  passes.addPass(std::make_unique<RewritePass>(expandStridedCopies));
  passes.addPass(createConvertLinalgToLoopsPass());
}

void mgpu::buildRuntimeToLLVMPipeline(OpPassManager &passes) {
  addTensorsToBuffers(passes);
  passes.addPass(std::make_unique<RewritePass>(removePoison));
  passes.addPass(std::make_unique<RewritePass>(expandFloats));
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createConvertMathToFuncs());
  passes.addPass(std::make_unique<RewritePass>(lowerControlFromTheEnd));
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertMathToLLVMPass());
  FinalizeMemRefToLLVMConversionPassOptions memrefOptions;
  memrefOptions.useGenericFunctions = true;
  passes.addPass(createFinalizeMemRefToLLVMConversionPass(memrefOptions));
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createUBToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(std::make_unique<RewritePass>(poolTiles));
}
