//===- NVVMToMGPU.cpp - From NVVM and inline PTX to instructions ----------===//

#include "NVVMToMGPU/NVVMToMGPU.h"

#include "NVVMToMGPU/OutlinedOps.h"
#include "NVVMToMGPU/Patterns.h"
#include "UndefinedValues.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;
using namespace mgpu;

/// Outside the `range` that an op states, its value is poison.
static Value applyRange(Operation *op, OpEmitter &emit, Value word) {
  auto range = op->getAttrOfType<LLVM::ConstantRangeAttr>("range");
  if (!range || !word.getType().isInteger(range.getLower().getBitWidth()) ||
      range.getLower() == range.getUpper())
    return word;
  auto constant = [&](const APInt &number) {
    return emit.getInteger(number.getZExtValue(), number.getBitWidth());
  };
  Value isOutside = arith::CmpIOp::create(
      emit, arith::CmpIPredicate::uge,
      arith::SubIOp::create(emit, word, constant(range.getLower())),
      constant(range.getUpper() - range.getLower()));
  return emit
      .buildIf(isOutside, word,
               [&] {
                 return Words{
                     createUndefined(emit, word.getType(),
                                     "a value outside its stated 'range'")};
               })
      .front();
}

static void applyPattern(Operation *op, StringRef name,
                         const PtxPatterns::Pattern &pattern) {
  std::optional<WordTypes> types = getWordTypes(op->getResultTypes());
  if (!types || !getWordTypes(op->getOperandTypes()))
    return WordBuilder(op).refuse(op, name, "no register holds its types");

  OpEmitter emit(op, *types);
  auto build = [&] {
    Words all = pattern(op, emit), words;
    for (auto [word, type] :
         llvm::zip_equal(ArrayRef(all).take_back(types->size()), *types))
      words.push_back(applyRange(op, emit, emit.convert(word, type)));
    return words;
  };
  Value predicate;
  if (auto guarded = dyn_cast<NVVM::BasicPtxBuilderInterface>(op))
    predicate = guarded.getPredicate().value_or(nullptr);
  if (!predicate)
    return emit.replace(op, build());
  Words otherwise;
  for (Type type : *types)
    otherwise.push_back(createUndefined(
        emit, type, "the result of an op whose predicate is false"));
  emit.replace(op, emit.buildIf(predicate, otherwise, build));
}

static bool isLoweredToPTX(Operation *op) {
  return isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp>(op) ||
         isa_and_nonnull<NVVM::NVVMDialect>(op->getDialect());
}

void mgpu::getLoweringDialects(DialectRegistry &registry) {
  registry.insert<MGPUDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  gpu::GPUDialect, scf::SCFDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

void mgpu::loadLoweringDialects(MLIRContext &context) {
  DialectRegistry registry;
  getLoweringDialects(registry);
  context.appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    context.getOrLoadDialect(name);
}

void mgpu::lowerNVVMToPTX(Operation *root,
                          function_ref<bool(Operation *)> needsBackend) {
  PtxPatterns patterns;
  addCopyInstructions(patterns);
  addMatrixInstructions(patterns);
  addSyncInstructions(patterns);
  addTcgen05Instructions(patterns);
  addValueInstructions(patterns);

  // Replacing an op may erase its users, which a walk would not survive.
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isLoweredToPTX(op) || (needsBackend && needsBackend(op)))
      ops.push_back(op);
  });
  Carries carries;
  OpOutliner outliner;
  for (Operation *op : ops) {
    auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
    StringRef name = call ? call.getIntrin() : op->getName().getStringRef();
    PtxPatterns::Pattern pattern = patterns.find(op);
    if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
      lowerInlineAsm(assembly, carries);
    else if (auto assembly = dyn_cast<NVVM::InlinePtxOp>(op))
      lowerInlinePtx(assembly, carries);
    else if (auto found = pattern
                              ? pattern
                              : findSpecialRegister(name.split("nvvm.").second))
      applyPattern(op, name, found);
    else
      outliner.replace(op, name);
  }
  root->walk(foldRetries);
}
