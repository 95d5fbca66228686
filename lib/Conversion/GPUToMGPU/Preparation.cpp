//===- Preparation.cpp - What upstream lowers -----------------------------===//

#include "GPUToMGPU/Preparation.h"

#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static SmallVector<Operation *>
collectOps(Operation *root, function_ref<bool(Operation *)> isChosen) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isChosen(op))
      ops.push_back(op);
  });
  return ops;
}

static bool hasOps(Operation *root, StringRef prefix) {
  return !collectOps(root, [&](Operation *op) {
            return op->getName().getStringRef().starts_with(prefix);
          }).empty();
}

LogicalResult mgpu::checkForUpstream(ModuleOp module) {
  WalkResult result = module.walk([](nvgpu::TmaCreateDescriptorOp op) {
    Type type = getElementTypeOrSelf(op.getTensor());
    bool isKnown = type.isF16() || type.isBF16() || type.isF32() ||
                   type.isF64() || type.isInteger(8) || type.isInteger(16) ||
                   type.isInteger(32) || type.isInteger(64);
    return isKnown
               ? WalkResult::advance()
               : WalkResult(
                     op.emitOpError("has no lowering in MLIR for elements of ")
                     << type);
  });
  return failure(result.wasInterrupted());
}

void mgpu::addUpstreamLowerings(ModuleOp module, OpPassManager &passes) {
  auto has = [&](StringRef prefix) {
    return !module || hasOps(module, prefix);
  };
  bool bufferizes = !module || needsBufferization(module);
  if (bufferizes)
    addBufferization(passes);
  if (bufferizes || has("bufferization.clone") || has("bufferization.dealloc"))
    passes.addPass(createConvertBufferizationToMemRefPass());
  if (has("memref.realloc"))
    passes.addPass(memref::createExpandReallocPass());
  if (bufferizes || has("memref.reshape"))
    passes.addPass(memref::createExpandOpsPass());
  if (has("complex."))
    passes.addPass(createConvertComplexToStandardPass());
  if (has("nvgpu."))
    passes.addPass(createConvertNVGPUToNVVMPass());
  if (has("index."))
    passes.addPass(createConvertIndexToLLVMPass());
}

static void expandLinalg(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (Operation *op : collectOps(module, llvm::IsaPred<linalg::LinalgOp>)) {
    auto structured = cast<linalg::LinalgOp>(op);
    if (!structured.hasPureBufferSemantics())
      continue;
    Operation *before = op->getPrevNode();
    rewriter.setInsertionPoint(op);
    if (failed(linalg::linalgOpToLoops(rewriter, structured)))
      continue;
    // The loops load even an output that the op only writes.
    auto first = before ? ++before->getIterator() : op->getBlock()->begin();
    for (Operation &added :
         llvm::make_early_inc_range(llvm::make_range(first, op->getIterator())))
      added.walk([](memref::LoadOp load) {
        if (load->use_empty())
          load.erase();
      });
    op->erase();
  }
}

/// One that cannot be lowered stays, to be reported where it runs.
static LogicalResult convertWhatCanBe(ModuleOp module,
                                      RewritePatternSet patterns,
                                      ArrayRef<StringRef> prefixes) {
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) -> std::optional<bool> {
        StringRef name = op->getName().getStringRef();
        // Upstream's pattern crashes on most kinds of it.
        if (isa<gpu::SubgroupMmaElementwiseOp>(op))
          return true;
        if (llvm::any_of(prefixes,
                         [&](StringRef one) { return name.starts_with(one); }))
          return std::nullopt;
        return true;
      });
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(module, target, std::move(patterns), config);
}

static LogicalResult lowerAffine(ModuleOp module) {
  if (!hasOps(module, "affine."))
    return success();
  RewritePatternSet patterns(module.getContext());
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  return convertWhatCanBe(module, std::move(patterns), {"affine."});
}

static LogicalResult lowerSubgroupMma(ModuleOp module) {
  if (!hasOps(module, "gpu.subgroup_mma"))
    return success();
  LLVMTypeConverter types(module.getContext());
  configureGpuToNVVMTypeConverter(types);
  RewritePatternSet patterns(module.getContext());
  populateGpuWMMAToNVVMConversionPatterns(types, patterns);
  return convertWhatCanBe(module, std::move(patterns), {"gpu.subgroup_mma"});
}

/// Before its loops are mapped, host code may have the memory and the barriers
/// of a block. The one is like any other, and the end of a loop does the work
/// of the other.
static void dropBlockNotions(func::FuncOp function) {
  if (hasOps(function, "gpu.launch") || !hasOps(function, "scf.forall") ||
      function->getParentOfType<gpu::GPUModuleOp>())
    return;
  function.walk([](Operation *op) {
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      if (Attribute space =
              cast<MemRefType>(op->getResult(0).getType()).getMemorySpace())
        op->setAttr(formerSpaceAttrName, space);
  });
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    return MemRefType::Builder(type).setMemorySpace({});
  });
  for (Operation &op : function.getOps())
    if (llvm::all_of(function.getArgumentTypes(),
                     [&](Type type) { return replacer.replace(type) == type; }))
      replacer.recursivelyReplaceElementsIn(&op, /*replaceAttrs=*/false,
                                            /*replaceLocs=*/false,
                                            /*replaceTypes=*/true);
}

static void unifyParallelLoops(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    dropBlockNotions(function);
  IRRewriter rewriter(module.getContext());
  for (Operation *op : collectOps(module, llvm::IsaPred<scf::ForallOp>)) {
    rewriter.setInsertionPoint(op);
    if (op->getNumResults() == 0)
      std::ignore =
          scf::forallToParallelLoop(rewriter, cast<scf::ForallOp>(op));
  }
}

static void expandVectorArithmetic(ModuleOp module) {
  SmallVector<Operation *> ops = collectOps(module, [](Operation *op) {
    return isa<vector::ContractionOp, vector::OuterProductOp,
               vector::MultiDimReductionOp, vector::ScanOp, vector::MaskOp>(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(module.getContext());
  // Only the outer product takes a mask.
  vector::populateVectorContractLoweringPatterns(
      patterns, hasOps(module, "vector.mask")
                    ? vector::VectorContractLowering::OuterProduct
                    : vector::VectorContractLowering::Dot);
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  vector::populateVectorMultiReductionLoweringPatterns(
      patterns, vector::VectorMultiReductionLowering::InnerReduction);
  vector::populateVectorScanLoweringPatterns(patterns);
  std::ignore =
      applyOpPatternsGreedily(ops, std::move(patterns),
                              GreedyRewriteConfig().setStrictness(
                                  GreedyRewriteStrictness::ExistingAndNewOps));
}

static Value createFiller(OpBuilder &b, Location loc, Type type) {
  auto poison = ub::PoisonOp::create(b, loc, type);
  poison->setAttr(neverReadAttrName, b.getUnitAttr());
  return poison;
}

/// Ends a region of `parent` at a place that no run should reach.
static FailureOr<Operation *> createExit(OpBuilder &b, Location loc,
                                         Operation *parent, StringRef failure) {
  StringRef terminator =
      llvm::TypeSwitch<Operation *, StringRef>(parent)
          .Case([](LLVM::LLVMFuncOp) { return "llvm.return"; })
          .Case([](func::FuncOp) { return "func.return"; })
          .Case([](gpu::GPUFuncOp) { return "gpu.return"; })
          .Case([](gpu::LaunchOp) { return "gpu.terminator"; })
          .Case([](scf::ExecuteRegionOp) { return "scf.yield"; })
          .Default([](Operation *) { return ""; });
  if (terminator.empty())
    return mlir::emitError(loc)
           << "'" << parent->getName()
           << "' is not modelled with a path that has no exit";
  cf::AssertOp::create(b, loc, arith::ConstantIntOp::create(b, loc, 0, 1),
                       failure);
  TypeRange types;
  if (auto function = dyn_cast<FunctionOpInterface>(parent))
    types = function.getResultTypes();
  else if (isa<scf::ExecuteRegionOp>(parent))
    types = parent->getResultTypes();
  OperationState exit(loc, terminator);
  for (Type type : types)
    exit.operands.push_back(createFiller(b, loc, type));
  return b.create(exit);
}

/// Upstream lifts only the branches of `cf`.
static void convertBranch(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto jump = dyn_cast<LLVM::BrOp>(op)) {
    rewriter.replaceOpWithNewOp<cf::BranchOp>(op, jump.getDest(),
                                              jump.getDestOperands());
  } else if (auto fork = dyn_cast<LLVM::CondBrOp>(op)) {
    rewriter.replaceOpWithNewOp<cf::CondBranchOp>(
        op, fork.getCondition(), fork.getTrueDest(), fork.getTrueDestOperands(),
        fork.getFalseDest(), fork.getFalseDestOperands());
  } else if (auto table = dyn_cast<LLVM::SwitchOp>(op)) {
    SmallVector<ValueRange> operands(table.getCaseOperands());
    rewriter.replaceOpWithNewOp<cf::SwitchOp>(
        op, table.getValue(), table.getDefaultDestination(),
        table.getDefaultOperands(), table.getCaseValuesAttr(),
        table.getCaseDestinations(), operands);
  } else if (succeeded(createExit(rewriter, op->getLoc(), op->getParentOp(),
                                  "'llvm.unreachable' is reached"))) {
    rewriter.eraseOp(op);
  }
}

namespace {
struct Lifting : ControlFlowToSCFTransformation {
  Value getUndefValue(Location loc, OpBuilder &builder, Type type) override {
    return createFiller(builder, loc, type);
  }

  /// Upstream can end only a `func.func` after a loop that has no exit.
  FailureOr<Operation *> createUnreachableTerminator(Location loc,
                                                     OpBuilder &builder,
                                                     Region &region) override {
    return createExit(builder, loc, region.getParentOp(),
                      "a loop without an exit has ended");
  }
};
} // namespace

static LogicalResult liftBranches(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (Operation *op :
       collectOps(module, llvm::IsaPred<LLVM::BrOp, LLVM::CondBrOp,
                                        LLVM::SwitchOp, LLVM::UnreachableOp>))
    convertBranch(rewriter, op);
  SmallVector<Region *> regions;
  module.walk([&](Region *region) {
    if (llvm::hasNItemsOrMore(*region, 2))
      regions.push_back(region);
  });
  for (Region *region : regions) {
    std::ignore = eraseUnreachableBlocks(rewriter, *region);
    Lifting lifting;
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(*region, lifting, dominance)))
      return failure();
  }
  return success();
}

/// Mosaic passes its tensor maps to a kernel as an array, which the kernel
/// casts to its address. A launch runs before the host can change the array.
static bool isPassedByAddress(LLVM::LoadOp op) {
  return isa<LLVM::LLVMArrayType>(op.getType()) && !op->use_empty() &&
         llvm::all_of(op->getUsers(), [](Operation *user) {
           return isa<UnrealizedConversionCastOp>(user) &&
                  user->getNumResults() == 1 && user->getNumOperands() == 1 &&
                  isa<LLVM::LLVMPointerType>(user->getResult(0).getType());
         });
}

static void passArraysByAddress(Operation *root) {
  SmallVector<LLVM::LoadOp> loads;
  root->walk([&](LLVM::LoadOp op) {
    if (isPassedByAddress(op))
      loads.push_back(op);
  });
  for (LLVM::LoadOp op : loads) {
    // The launch would have copied it to the device.
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), op.getAddr());
    ExternCallOp::create(
        b, TypeRange(), b.getStringAttr("mgpui_mark"),
        b.getStringAttr("parameter"),
        ValueRange{address, arith::ConstantIntOp::create(b, 1, 64)});
    op.replaceAllUsesWith(op.getAddr());
    op.erase();
  }
}

/// The flattener takes integers of over 64 bits only to pack narrower ones.
static bool computesOnWideIntegers(Operation *op) {
  if (op->getNumOperands() == 0 || op->getNumResults() != 1)
    return false;
  auto isWide = [](Type type) {
    return type.isInteger() && type.getIntOrFloatBitWidth() > 64;
  };
  if (!isWide(op->getOperand(0).getType()) &&
      !isWide(op->getResult(0).getType()))
    return false;
  if (isa<LLVM::ShlOp, LLVM::LShrOp>(op))
    return !matchPattern(op->getOperand(1), m_Constant());
  return isa<LLVM::AddOp, LLVM::SubOp, LLVM::MulOp, LLVM::UDivOp, LLVM::SDivOp,
             LLVM::URemOp, LLVM::SRemOp, LLVM::AShrOp, LLVM::ICmpOp,
             LLVM::SIToFPOp, LLVM::UIToFPOp, LLVM::FPToSIOp, LLVM::FPToUIOp>(
             op) ||
         op->getName().getStringRef().starts_with("llvm.intr.");
}

LogicalResult mgpu::prepare(ModuleOp module,
                            function_ref<bool(Operation *)> hasRule) {
  expandLinalg(module);
  if (failed(lowerAffine(module)) || failed(lowerSubgroupMma(module)))
    return failure();
  unifyParallelLoops(module);
  expandVectorArithmetic(module);
  passArraysByAddress(module);
  if (failed(liftBranches(module)))
    return failure();
  lowerNVVMToPTX(module, [&](Operation *op) {
    return computesOnWideIntegers(op) ||
           (op->getName().getStringRef().starts_with("llvm.intr.") &&
            !hasRule(op));
  });
  return success();
}
