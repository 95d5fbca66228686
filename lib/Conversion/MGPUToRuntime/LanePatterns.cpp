//===- LanePatterns.cpp - A lane's instructions and addresses -------------===//

#include "MGPUToRuntime/CallPatterns.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Runtime/Signature.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

static rt::Signature getSignature(Operation *op) {
  rt::Signature signature;
  signature.isUsed = isUsed(op);
  for (Type type : op->getOperandTypes())
    signature.inputs.push_back(static_cast<int>(type.getIntOrFloatBitWidth()));
  for (Type type : op->getResultTypes())
    signature.outputs.push_back(static_cast<int>(type.getIntOrFloatBitWidth()));
  if (auto call = dyn_cast<ExternCallOp>(op)) {
    signature.name = call.getCallee();
    signature.text = call.getText().value_or("");
    // A null character would end it.
    llvm::replace(signature.text, '\0', ' ');
    signature.isCall = true;
    return signature;
  }
  auto instruction = cast<PtxOp>(op);
  signature.name = instruction.getOpcode();
  signature.isRetried = instruction.getRetried();
  signature.isSkippable = op->hasAttr(skippableAttrName);
  if (auto until = op->getAttrOfType<IntegerAttr>(untilAttrName))
    signature.until =
        until.getValue().trySExtValue().value_or(rt::Usage::noPoll);
  if (auto chain = op->getAttrOfType<DenseI64ArrayAttr>(chainAttrName);
      chain && chain.size() == 3) {
    signature.steps = chain[0];
    signature.accumulatorTags = chain[1];
    signature.aTags = chain[2];
  }
  return signature;
}

std::string mgpu::whyNotModelled(Operation *instruction) {
  return rt::whyNotModelled(getSignature(instruction));
}

bool mgpu::isAddressCheck(Operation &op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return !branch.elseBlock() && llvm::hasNItems(*branch.thenBlock(), 2) &&
           isAddressCheck(branch.thenBlock()->front());
  auto call = dyn_cast<ExternCallOp>(op);
  return call && (call.getCallee().starts_with("mgpui_report_") ||
                  call.getCallee() == "mgpui_rely_on_layout");
}

bool mgpu::canMovePast(Operation &op) {
  return isAddressCheck(op) ||
         (op.getNumRegions() == 0 && isMemoryEffectFree(&op));
}

/// A loop that waits for a flag is recognised by having no other effect.
static void hoistAddressChecks(scf::WhileOp loop) {
  if (llvm::none_of(*loop.getBeforeBody(), isAddressCheck))
    return;
  for (Operation &op :
       llvm::make_early_inc_range(loop.getBeforeBody()->without_terminator())) {
    SetVector<Value> inputs(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), inputs);
    if ((isPure(&op) || isAddressCheck(op)) &&
        llvm::all_of(inputs, [&](Value input) {
          return loop.isDefinedOutsideOfLoop(input);
        }))
      op.moveBefore(loop);
  }
}

void mgpu::hoistSpecialRegisters(ModuleOp module) {
  module.walk([](LaunchLanesOp launch) {
    SmallVector<PtxOp> reads;
    launch.walk([&](PtxOp op) {
      if (op.getInputs().empty() && op.getNumResults() == 1 &&
          getOpcode(op).has(ptx::Constant))
        reads.push_back(op);
    });
    DenseMap<std::pair<Attribute, Type>, Operation *> first;
    for (PtxOp read : reads) {
      auto [known, isNew] = first.try_emplace(
          {read.getOpcodeAttr(), read.getResult(0).getType()}, read);
      if (isNew) {
        read->moveBefore(launch.getBody(), launch.getBody()->begin());
        continue;
      }
      read.replaceAllUsesWith(known->second);
      read.erase();
    }
    launch.walk(hoistAddressChecks);
  });
}

static constexpr size_t usageWords = sizeof(rt::Usage) / sizeof(int64_t);
static constexpr size_t instructionWords = 2 + usageWords;
static_assert(sizeof(MgpuiInstruction) ==
              (3 * sizeof(char *)) + (instructionWords * sizeof(int64_t)));

/// Returns the fields of an MgpuiInstruction: three strings, and then its words
/// as one array.
static ArrayAttr getFields(Operation *op) {
  rt::Signature signature = getSignature(op);
  std::string bits(signature.inputs.begin(), signature.inputs.end());
  bits.append(signature.outputs.begin(), signature.outputs.end());
  SmallVector<int64_t> words = {op->getNumOperands(), op->getNumResults()};
  llvm::append_range(words, std::bit_cast<std::array<int64_t, usageWords>>(
                                static_cast<const rt::Usage &>(signature)));
  Builder builder(op);
  return builder.getArrayAttr({builder.getStringAttr(signature.name),
                               builder.getStringAttr(signature.text),
                               builder.getStringAttr(bits),
                               builder.getI64TensorAttr(words)});
}

namespace {
/// Instructions that are alike share a constant, and a declaration.
class InstructionLowering {
public:
  explicit InstructionLowering(ModuleCalls &calls) : calls(calls) {}

  void lower(Operation *op);

private:
  LLVM::GlobalOp getConstant(Operation *op);
  LLVM::LLVMFuncOp getCallee(LLVM::LLVMFunctionType type, bool accumulates);

  ModuleCalls &calls;
  DenseMap<Attribute, LLVM::GlobalOp> constants;
  DenseMap<std::pair<Type, int>, LLVM::LLVMFuncOp> callees;
};
} // namespace

LLVM::GlobalOp InstructionLowering::getConstant(Operation *op) {
  ArrayAttr fields = getFields(op);
  LLVM::GlobalOp &global = constants[fields];
  if (global)
    return global;
  auto builder = OpBuilder::atBlockBegin(calls.module.getBody());
  Location loc = op->getLoc();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Type words = LLVM::LLVMArrayType::get(builder.getI64Type(), instructionWords);
  Type type = LLVM::LLVMStructType::getLiteral(
      builder.getContext(), {pointer, pointer, pointer, words});
  global = LLVM::GlobalOp::create(
      builder, loc, type, /*isConstant=*/true, LLVM::Linkage::Private,
      "mgpui_signature_" + std::to_string(constants.size()), Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Value whole = LLVM::ZeroOp::create(builder, loc, type);
  for (auto [i, field] : llvm::enumerate(fields)) {
    auto text = dyn_cast<StringAttr>(field);
    Value value = text ? CallBuilder(calls, builder, loc).string(text)
                       : LLVM::ConstantOp::create(builder, loc, words, field);
    whole = LLVM::InsertValueOp::create(builder, loc, whole, value,
                                        static_cast<int64_t>(i));
  }
  LLVM::ReturnOp::create(builder, loc, whole);
  return global;
}

LLVM::LLVMFuncOp InstructionLowering::getCallee(LLVM::LLVMFunctionType type,
                                                bool accumulates) {
  LLVM::LLVMFuncOp &callee = callees[{type, accumulates}];
  if (!callee) {
    auto builder = OpBuilder::atBlockBegin(calls.module.getBody());
    callee =
        LLVM::LLVMFuncOp::create(builder, calls.module.getLoc(),
                                 (instructionPrefix + Twine(callees.size()) +
                                  (accumulates ? accumulatingSuffix : ""))
                                     .str(),
                                 type);
  }
  return callee;
}

void InstructionLowering::lower(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto toInteger = [&](Type type) -> Type {
    return b.getIntegerType(type.getIntOrFloatBitWidth());
  };
  auto cast = [&](Value value, Type type) -> Value {
    return value.getType() == type ? value
                                   : arith::BitcastOp::create(b, type, value);
  };
  SmallVector<Value> arguments =
      CallBuilder(calls, b, op->getLoc()).startArguments();
  arguments.push_back(LLVM::AddressOfOp::create(b, getConstant(op)));
  for (Value input : op->getOperands())
    arguments.push_back(cast(input, toInteger(input.getType())));
  auto type = LLVM::LLVMFunctionType::get(
      LLVM::LLVMStructType::getLiteral(
          b.getContext(), llvm::map_to_vector(op->getResultTypes(), toInteger)),
      llvm::to_vector(ValueRange(arguments).getTypes()));
  LLVM::LLVMFuncOp callee =
      getCallee(type, getOpcode(op).is(ptx::Op::WgmmaMma));
  Value outputs = LLVM::CallOp::create(b, callee, arguments).getResult();
  for (OpResult output : op->getResults())
    if (!output.use_empty())
      output.replaceAllUsesWith(
          cast(LLVM::ExtractValueOp::create(b, outputs,
                                            int64_t{output.getResultNumber()}),
               output.getType()));
  op->erase();
}

void mgpu::lowerInstructions(ModuleCalls &calls) {
  InstructionLowering lowering(calls);
  calls.module.walk([&](Operation *op) {
    if (isa<PtxOp, ExternCallOp>(op))
      lowering.lower(op);
  });
}

void mgpu::populateAddressPatterns(const TypeConverter &types,
                                   ModuleCalls &calls,
                                   RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  adder.add<AddressOfOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(address_of), {in.getRef(), op.getReadOnly()});
  });
  adder.add<DynamicSmemOp>([](auto, auto, CallBuilder &emit) {
    return emit.call(MGPUI(dynamic_smem));
  });
  adder.add<LocalAllocOp>([](auto op, auto, CallBuilder &emit) {
    return emit.call(MGPUI(local_alloc),
                     {emit.string(op.getName()), op.getBytes()});
  });
}
