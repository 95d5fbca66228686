//===- LanePatterns.cpp - A lane's instructions and addresses -------------===//

#include "MGPUToRuntime/CallPatterns.h"
#include "mgpu/Runtime/Signature.h"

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

/// Instructions that take one call.
using Batch = SmallVector<Operation *, 1>;

/// Lanes take turns wherever they meet, which is most of what a warp's
/// instruction costs. So aligned ones that follow each other share a meeting.
static void findBatches(Block &block, std::vector<Batch> &batches) {
  bool isOpen = false;
  for (Operation &op : block) {
    auto usesBatch = [&] {
      return llvm::any_of(op.getOperands(), [&](Value input) {
        return llvm::is_contained(batches.back(), input.getDefiningOp());
      });
    };
    if (!isa<PtxOp, ExternCallOp>(op)) {
      bool mayRunFirst =
          op.getNumRegions() == 0 ? isPure(&op) : isAddressCheck(op);
      isOpen = isOpen && mayRunFirst && !usesBatch();
      continue;
    }
    constexpr size_t longest = 16;
    bool isAligned = getOpcode(&op).has(ptx::Aligned, isUsed(&op));
    if (!isOpen || !isAligned || batches.back().size() == longest ||
        usesBatch())
      batches.emplace_back();
    batches.back().push_back(&op);
    isOpen = isAligned;
  }
}

static size_t countWords(const Batch &batch) {
  size_t words = 0;
  for (Operation *op : batch)
    words += op->getNumOperands() + op->getNumResults();
  return words;
}

static constexpr size_t usageWords = sizeof(rt::Usage) / sizeof(int64_t);
static constexpr size_t instructionWords = 2 + usageWords;
static_assert(sizeof(MgpuiInstruction) ==
              (3 * sizeof(char *)) + (instructionWords * sizeof(int64_t)));

/// Returns the fields of an MgpuiInstruction: three strings, and then its words
/// as one array.
static Attribute getFields(Operation *op) {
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
/// A module's arrays of MgpuiInstruction. Batches that are alike share one.
class InstructionArrays {
public:
  explicit InstructionArrays(ModuleCalls &calls) : calls(calls) {}

  LLVM::GlobalOp get(const Batch &batch);

private:
  ModuleCalls &calls;
  DenseMap<Attribute, LLVM::GlobalOp> globals;
};
} // namespace

LLVM::GlobalOp InstructionArrays::get(const Batch &batch) {
  auto builder = OpBuilder::atBlockBegin(calls.module.getBody());
  ArrayAttr entries =
      builder.getArrayAttr(llvm::map_to_vector(batch, getFields));
  LLVM::GlobalOp &global = globals[entries];
  if (global)
    return global;
  Location loc = batch.front()->getLoc();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Type words = LLVM::LLVMArrayType::get(builder.getI64Type(), instructionWords);
  Type type = LLVM::LLVMArrayType::get(
      LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                       {pointer, pointer, pointer, words}),
      entries.size());
  global = LLVM::GlobalOp::create(
      builder, loc, type, /*isConstant=*/true, LLVM::Linkage::Private,
      "mgpui_instructions_" + std::to_string(globals.size()), Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Value array = LLVM::ZeroOp::create(builder, loc, type);
  for (auto [i, entry] : llvm::enumerate(entries.getAsRange<ArrayAttr>())) {
    for (auto [j, field] : llvm::enumerate(entry)) {
      auto text = dyn_cast<StringAttr>(field);
      Value value = text ? CallBuilder(calls, builder, loc).string(text)
                         : LLVM::ConstantOp::create(builder, loc, words, field);
      array = LLVM::InsertValueOp::create(
          builder, loc, array, value,
          ArrayRef{static_cast<int64_t>(i), static_cast<int64_t>(j)});
    }
  }
  LLVM::ReturnOp::create(builder, loc, array);
  return global;
}

static void lowerBatch(const Batch &batch, Value words, ModuleCalls &calls,
                       InstructionArrays &arrays) {
  IRRewriter rewriter(batch.back());
  CallBuilder emit(calls, rewriter, batch.front()->getLoc());
  int64_t next = 0;
  for (Operation *op : batch) {
    for (Value input : op->getOperands())
      emit.storeWord(input, words, next++);
    next += op->getNumResults();
  }
  Value instructions =
      LLVM::AddressOfOp::create(rewriter, emit.loc, arrays.get(batch));
  if (batch.size() == 1)
    emit.call(MGPUI(instruction), {instructions, words});
  else
    emit.call(MGPUI(aligned_instructions),
              {static_cast<int64_t>(batch.size()), instructions, words});
  for (Operation *op : llvm::drop_begin(batch))
    calls.sites.push_back(LocationAttr(op->getLoc()));
  next = 0;
  for (Operation *op : batch) {
    next += op->getNumOperands();
    for (Value output : op->getResults()) {
      if (!output.use_empty())
        output.replaceAllUsesWith(
            emit.fromWord(emit.loadWord(words, next), output.getType()));
      ++next;
    }
  }
  for (Operation *op : batch)
    op->erase();
}

/// All instructions of a function pass their operands in the same words, since
/// each lane has a stack of its own to keep in the cache.
static void lowerInstructionsOf(func::FuncOp function, ModuleCalls &calls,
                                InstructionArrays &arrays) {
  std::vector<Batch> batches;
  function.walk([&](Block *block) { findBatches(*block, batches); });
  if (batches.empty())
    return;
  IRRewriter rewriter(function.getContext());
  rewriter.setInsertionPointToStart(&function.front());
  Value words = CallBuilder(calls, rewriter, function.getLoc())
                    .reserve(*llvm::max_element(
                        llvm::map_to_vector(batches, countWords)));
  for (const Batch &batch : batches)
    lowerBatch(batch, words, calls, arrays);
}

void mgpu::lowerInstructions(ModuleCalls &calls) {
  InstructionArrays arrays(calls);
  for (func::FuncOp function :
       llvm::to_vector(calls.module.getOps<func::FuncOp>()))
    lowerInstructionsOf(function, calls, arrays);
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
