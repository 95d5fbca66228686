//===- LanePatterns.cpp - A lane's instructions and addresses -------------===//

#include "MGPUToRuntime/CallPatterns.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mgpu;

static rt::Signature getSignature(Operation *op) {
  rt::Signature signature{.isUsed = isUsed(op)};
  for (Type type : op->getOperandTypes())
    signature.inputs.push_back(static_cast<int>(type.getIntOrFloatBitWidth()));
  for (Type type : op->getResultTypes())
    signature.outputs.push_back(static_cast<int>(type.getIntOrFloatBitWidth()));
  if (auto call = dyn_cast<ExternCallOp>(op)) {
    signature.name = call.getCallee();
    signature.text = call.getText().value_or("");
    signature.isCall = true;
    return signature;
  }
  auto instruction = cast<PtxOp>(op);
  signature.name = instruction.getOpcode();
  signature.isRetried = instruction.getRetried();
  if (auto text = op->getAttrOfType<StringAttr>(textAttrName))
    signature.text = text.getValue();
  return signature;
}

rt::Traits mgpu::getTraits(Operation *instruction) {
  return rt::getTraits(getSignature(instruction));
}

void mgpu::hoistSpecialRegisters(ModuleOp module) {
  module.walk([](LaunchLanesOp launch) {
    SmallVector<PtxOp> reads;
    launch.walk([&](PtxOp op) {
      if (op.getInputs().empty() && op.getNumResults() == 1 &&
          getTraits(op).isConstant)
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
  });
}

/// All instructions of a function pass their operands in the same words, since
/// each lane has a stack of its own to keep in the cache.
static void lowerInstructionsOf(func::FuncOp function, ModuleCalls &calls) {
  SmallVector<Operation *> instructions;
  size_t mostWords = 0;
  function.walk([&](Operation *op) {
    if (!isa<PtxOp, ExternCallOp>(op))
      return;
    instructions.push_back(op);
    mostWords = std::max<size_t>(mostWords,
                                 op->getNumOperands() + op->getNumResults());
  });
  if (instructions.empty())
    return;
  IRRewriter rewriter(function.getContext());
  rewriter.setInsertionPointToStart(&function.front());
  Value words =
      CallBuilder(calls, rewriter, function.getLoc()).reserve(mostWords);
  for (Operation *op : instructions) {
    rewriter.setInsertionPoint(op);
    CallBuilder emit(calls, rewriter, op->getLoc());
    int64_t next = 0;
    for (Value input : op->getOperands())
      emit.storeWord(input, words, next++);
    emit.call(MGPUI(instruction),
              {emit.string(getSignature(op).print()), words});
    for (Value output : op->getResults()) {
      if (!output.use_empty())
        output.replaceAllUsesWith(
            emit.fromWord(emit.loadWord(words, next), output.getType()));
      ++next;
    }
    op->erase();
  }
}

void mgpu::lowerInstructions(ModuleCalls &calls) {
  for (func::FuncOp function :
       llvm::to_vector(calls.module.getOps<func::FuncOp>()))
    lowerInstructionsOf(function, calls);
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
