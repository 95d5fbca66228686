//===- WarpCompiler.cpp - From a lane's LLVM IR to a warp's code ----------===//

#include "WarpCompiler.h"

#include "WarpArithmetic.h"
#include "mgpu/Conversion/Passes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace mgpu;
using rt::WarpCall;
using rt::WarpOp;
using Label = WarpAssembler::Label;

/// The context, the site and the `MgpuiInstruction` come before its inputs.
static constexpr unsigned firstInput = 3;

static bool isInstruction(const Function &callee) {
  return callee.getName().starts_with(instructionPrefix);
}

/// Calls `use` on the bits of each register that a value of `type` takes.
static void forEachScalar(Type *type, function_ref<void(int)> use) {
  if (auto *array = dyn_cast<ArrayType>(type)) {
    for (uint64_t i = 0; i < array->getNumElements(); ++i)
      forEachScalar(array->getElementType(), use);
  } else if (type->isStructTy()) {
    for (Type *field : type->subtypes())
      forEachScalar(field, use);
  } else if (type->isPointerTy()) {
    use(64);
  } else if (!type->isVoidTy()) {
    auto bits = static_cast<int>(type->getScalarSizeInBits());
    for (int done = 0; done < bits; done += 64)
      use(std::min(bits, 64));
  }
}

static size_t countScalars(Type *type) {
  size_t count = 0;
  forEachScalar(type, [&](int) { ++count; });
  return count;
}

/// Returns the position of a field's first register among its aggregate's.
static size_t findField(Type *type, ArrayRef<unsigned> path) {
  size_t position = 0;
  for (unsigned index : path) {
    for (unsigned before = 0; before < index; ++before)
      position += countScalars(ExtractValueInst::getIndexedType(type, before));
    type = ExtractValueInst::getIndexedType(type, index);
  }
  return position;
}

namespace {
/// The functions of one kernel, in the order in which they were first called.
using Functions = MapVector<Function *, Label>;

class FunctionCompiler {
public:
  FunctionCompiler(Function &function, WarpAssembler &code,
                   Functions &functions)
      : function(function), layout(function.getDataLayout()), code(code),
        arithmetic(code), functions(functions) {}

  Error compile();

private:
  WarpValues makeValues(Type *type);
  WarpValues getConstant(Constant *constant);
  WarpValues get(Value *value);
  WarpValue getScalar(Value *value) { return get(value).front(); }
  WarpValues getArguments(CallInst &call, unsigned first = 0);
  Label getLabel(BasicBlock *block);

  void jump(BasicBlock *from, BasicBlock *to);
  void branch(WarpValue condition, BasicBlock *from, BasicBlock *to,
              Label otherwise);
  bool compileTerminator(Instruction &terminator);
  WarpValue compileOffset(GetElementPtrInst &offset);
  bool compileLoopCall(CallInst &call, StringRef name);
  bool isLastUse(Value *value, CallInst &call);
  void accumulateInPlace(CallInst &call);
  bool compileCall(CallInst &call);
  bool compileMemory(Instruction &instruction);
  bool compile(Instruction &instruction);

  Function &function;
  const DataLayout &layout;
  WarpAssembler &code;
  WarpArithmetic arithmetic;
  Functions &functions;
  DenseMap<Value *, WarpValues> values;
  DenseMap<BasicBlock *, Label> labels;
  /// By the site of a loop: the digest of those around it.
  DenseMap<uint32_t, WarpValue> outerIterations;
  std::optional<LoopInfo> loops;
  int64_t stackBytes = 0;
};
} // namespace

WarpValues FunctionCompiler::makeValues(Type *type) {
  WarpValues made;
  forEachScalar(type, [&](int bits) { made.push_back(code.makeValue(bits)); });
  return made;
}

WarpValues FunctionCompiler::getConstant(Constant *constant) {
  WarpValues parts;
  if (isa<ConstantAggregate, ConstantDataSequential>(constant)) {
    for (unsigned i = 0; Constant *field = constant->getAggregateElement(i);
         ++i)
      parts.append(getConstant(field));
    return parts;
  }
  if (isa<GlobalValue, ConstantExpr>(constant))
    return {code.getAddress(constant)};
  std::optional<APInt> number;
  if (auto *real = dyn_cast<ConstantFP>(constant))
    number = real->getValue().bitcastToAPInt();
  else if (auto *integer = dyn_cast<ConstantInt>(constant))
    number = integer->getValue().zext(128);
  forEachScalar(constant->getType(), [&](int bits) {
    parts.push_back(code.getConstant(
        number ? number->extractBitsAsZExtValue(bits, 64 * parts.size()) : 0,
        bits));
  });
  return parts;
}

/// A phi gets its registers from whichever comes first: it or an edge to it.
WarpValues FunctionCompiler::get(Value *value) {
  if (auto *constant = dyn_cast<Constant>(value))
    return getConstant(constant);
  auto [known, isNew] = values.try_emplace(value);
  if (isNew)
    known->second = makeValues(value->getType());
  return known->second;
}

WarpValues FunctionCompiler::getArguments(CallInst &call, unsigned first) {
  WarpValues arguments;
  for (Value *argument : drop_begin(call.args(), first))
    arguments.append(get(argument));
  return arguments;
}

Label FunctionCompiler::getLabel(BasicBlock *block) {
  auto [known, isNew] = labels.try_emplace(block);
  if (isNew)
    known->second = code.makeLabel();
  return known->second;
}

void FunctionCompiler::jump(BasicBlock *from, BasicBlock *to) {
  WarpValues targets, sources;
  SmallDenseSet<uint32_t> overwritten;
  for (PHINode &phi : to->phis()) {
    targets.append(get(&phi));
    sources.append(get(phi.getIncomingValueForBlock(from)));
  }
  // The phis of a block take their values at once.
  for (auto [target, source] : zip(targets, sources)) {
    if (source.bank == rt::Register::Frame &&
        overwritten.contains(source.index))
      source = arithmetic.apply(WarpOp::Move, source);
    overwritten.insert(target.index);
  }
  for (auto [target, source] : zip(targets, sources))
    if (source.bank != target.bank || source.index != target.index)
      arithmetic.assign(target, WarpOp::Move, source);
  code.add(WarpOp::Jump).target(getLabel(to));
}

void FunctionCompiler::branch(WarpValue condition, BasicBlock *from,
                              BasicBlock *to, Label otherwise) {
  Label edge = to->phis().empty() ? getLabel(to) : code.makeLabel();
  code.add(WarpOp::Branch).use(condition).target(edge).target(otherwise);
  if (to->phis().empty())
    return;
  code.place(edge);
  jump(from, to);
}

bool FunctionCompiler::compileTerminator(Instruction &terminator) {
  BasicBlock *from = terminator.getParent();
  auto branchOrGoOn = [&](WarpValue condition, BasicBlock *to) {
    Label next = code.makeLabel();
    branch(condition, from, to, next);
    code.place(next);
  };
  if (auto *exit = dyn_cast<ReturnInst>(&terminator)) {
    Value *result = exit->getReturnValue();
    WarpValues results = result ? get(result) : WarpValues();
    code.add(WarpOp::Return).list(results);
  } else if (auto *choice = dyn_cast<SwitchInst>(&terminator)) {
    WarpValue key = getScalar(choice->getCondition());
    for (auto &each : choice->cases()) {
      WarpValue matches = code.makeValue(1);
      WarpValue number = getScalar(each.getCaseValue());
      code.add(key.isWide() ? WarpOp::EqualWide : WarpOp::Equal)
          .useAll({matches, key, number, key});
      branchOrGoOn(matches, each.getCaseSuccessor());
    }
    jump(from, choice->getDefaultDest());
  } else if (auto *edges = dyn_cast<BranchInst>(&terminator)) {
    BasicBlock *last = edges->getSuccessor(edges->getNumSuccessors() - 1);
    if (edges->isConditional() && last->phis().empty()) {
      branch(getScalar(edges->getCondition()), from, edges->getSuccessor(0),
             getLabel(last));
      return true;
    }
    if (edges->isConditional())
      branchOrGoOn(getScalar(edges->getCondition()), edges->getSuccessor(0));
    jump(from, last);
  } else {
    return false;
  }
  return true;
}

WarpValue FunctionCompiler::compileOffset(GetElementPtrInst &offset) {
  SmallMapVector<Value *, APInt, 4> scales;
  APInt fixed(64, 0);
  offset.collectOffset(layout, 64, scales, fixed);
  WarpValue address = arithmetic.apply(
      WarpOp::Add, {getScalar(offset.getPointerOperand()),
                    code.getConstant(fixed.getZExtValue(), 64)});
  for (auto &[index, scale] : scales) {
    WarpValue wide = arithmetic.resize(getScalar(index), 64, /*isSigned=*/true);
    WarpValue bytes = arithmetic.apply(
        WarpOp::Multiply, {wide, code.getConstant(scale.getZExtValue(), 64)});
    address = arithmetic.apply(WarpOp::Add, {address, bytes});
  }
  return address;
}

static uint32_t getSite(const CallInst &call) {
  return cast<ConstantInt>(call.getArgOperand(1))->getZExtValue();
}

bool FunctionCompiler::compileLoopCall(CallInst &call, StringRef name) {
  const WarpValue iteration{rt::Register::Iterations};
  auto count = [&] {
    arithmetic.assign(iteration, WarpOp::Add,
                      {iteration, code.getConstant(1, 64)});
  };
  std::optional<WarpOp> op = StringSwitch<std::optional<WarpOp>>(name)
                                 .Case("mgpui_step", WarpOp::Step)
                                 .Case("mgpui_loop_enter", WarpOp::EnterLoop)
                                 .Case("mgpui_loop_exit", WarpOp::ExitLoop)
                                 .Case("mgpui_spin", WarpOp::Spin)
                                 .Default(std::nullopt);
  if (!op)
    return false;
  uint32_t site = getSite(call);
  if (op == WarpOp::EnterLoop) {
    outerIterations[site] = arithmetic.apply(WarpOp::Move, iteration);
    count();
    arithmetic.assign(iteration, WarpOp::Multiply,
                      {iteration, code.getConstant(0x9E3779B97F4A7C15, 64)});
  } else if (op == WarpOp::ExitLoop) {
    arithmetic.assign(iteration, WarpOp::Move, outerIterations.lookup(site));
  } else if (op == WarpOp::Step && outerIterations.contains(site)) {
    count();
  }
  WarpValues fields = getArguments(call, 2);
  fields.append(get(&call));
  code.add(*op).number(site).useAll(fields);
  return true;
}

static std::optional<WarpCall> findWarpCall(const CallInst &call) {
  if (isa<MemCpyInst>(call))
    return WarpCall::CopyTile;
  if (call.getIntrinsicID() == Intrinsic::powi)
    return call.getType()->isFloatTy() ? WarpCall::PowerOfFloat
                                       : WarpCall::PowerOfDouble;
  return StringSwitch<std::optional<WarpCall>>(
             call.getCalledFunction()->getName())
#define MGPU_WARP_CALL(name, function, ...) .Case(#function, WarpCall::name)
#include "mgpu/Runtime/WarpOps.def"
      .Default(std::nullopt);
}

/// Returns whether `value` is carried round the loop of `call`, which alone
/// uses it there.
bool FunctionCompiler::isLastUse(Value *value, CallInst &call) {
  if (!loops)
    loops.emplace(DominatorTree(function));
  Loop *loop = loops->getLoopFor(call.getParent());
  auto hasOneUseInLoop = [&](Value *own) {
    return count_if(own->users(), [&](User *user) {
             return loop->contains(cast<Instruction>(user));
           }) == 1;
  };
  if (!loop || !isa<Instruction>(value) || !hasOneUseInLoop(value))
    return false;
  if (auto *cast = dyn_cast<BitCastInst>(value))
    return isLastUse(cast->getOperand(0), call);
  // Code after the loop sees the value of the round that does not run.
  auto *phi = dyn_cast<PHINode>(value);
  return phi && phi->getParent() == loop->getHeader() &&
         phi->getParent() == loop->getExitingBlock() &&
         phi->getParent() != call.getParent();
}

/// That spares the loop a copy of each register, and the cache half its load.
void FunctionCompiler::accumulateInPlace(CallInst &call) {
  WarpValues outputs = makeValues(call.getType());
  for (auto [output, input] : zip(outputs, drop_begin(call.args(), firstInput)))
    if (output.bits == 32 && isLastUse(input, call) &&
        getScalar(input).bits == 32)
      output = getScalar(input);
  values[&call] = outputs;
}

bool FunctionCompiler::compileCall(CallInst &call) {
  Function *callee = call.getCalledFunction();
  if (isInstruction(*callee)) {
    if (callee->getName().ends_with(accumulatingSuffix))
      accumulateInPlace(call);
    WarpValue signature = getScalar(call.getArgOperand(firstInput - 1));
    WarpValues inputs = getArguments(call, firstInput), outputs = get(&call);
    code.add(WarpOp::Instruction).number(getSite(call)).use(signature);
    code.number(inputs.size()).number(outputs.size());
    code.useAll(inputs).useAll(outputs);
  } else if (!callee->isDeclaration()) {
    auto [known, isNew] = functions.try_emplace(callee);
    if (isNew)
      known->second = code.makeLabel();
    WarpValues arguments = getArguments(call), results = get(&call);
    code.add(WarpOp::Call).target(known->second).list(arguments).list(results);
  } else if (std::optional<WarpCall> known = findWarpCall(call)) {
    WarpValues arguments = getArguments(call);
    WarpValue result =
        call.getType()->isVoidTy() ? code.makeValue(1) : getScalar(&call);
    code.add(WarpOp::Invoke).number(static_cast<uint32_t>(*known));
    code.use(result).list(arguments);
  } else {
    return compileLoopCall(call, callee->getName());
  }
  return true;
}

bool FunctionCompiler::compileMemory(Instruction &instruction) {
  if (auto *offset = dyn_cast<GetElementPtrInst>(&instruction)) {
    WarpValue address = compileOffset(*offset);
    values[offset] = {address};
    return true;
  }
  if (auto *variable = dyn_cast<AllocaInst>(&instruction)) {
    std::optional<TypeSize> size = variable->getAllocationSize(layout);
    if (!size)
      return false;
    WarpValue address = getScalar(variable);
    code.add(WarpOp::StackAddress).use(address).number(stackBytes);
    stackBytes += static_cast<int64_t>(alignTo(size->getFixedValue(), 8));
    return true;
  }
  Value *pointer = getLoadStorePointerOperand(&instruction);
  if (!pointer)
    return false;
  bool loads = isa<LoadInst>(instruction);
  WarpValues fields = get(loads ? &instruction : instruction.getOperand(0));
  fields.push_back(getScalar(pointer));
  code.add(loads ? WarpOp::Load : WarpOp::Store).useAll(fields);
  code.number(layout.getTypeStoreSize(getLoadStoreType(&instruction)));
  return fields.size() == 2;
}

bool FunctionCompiler::compile(Instruction &instruction) {
  if (isa<PHINode>(instruction))
    return true;
  if (instruction.isTerminator())
    return compileTerminator(instruction);
  auto *call = dyn_cast<CallInst>(&instruction);
  if (call ? compileCall(*call) : compileMemory(instruction))
    return true;
  SmallVector<WarpValues, 3> inputs;
  for (Value *operand : call ? call->args() : instruction.operands())
    inputs.push_back(get(operand));
  WarpValues results;
  if (auto *field = dyn_cast<ExtractValueInst>(&instruction)) {
    append_range(results, ArrayRef(inputs[0]).slice(
                              findField(field->getOperand(0)->getType(),
                                        field->getIndices()),
                              countScalars(field->getType())));
  } else if (auto *whole = dyn_cast<InsertValueInst>(&instruction)) {
    results = inputs[0];
    copy(inputs[1],
         results.begin() + findField(whole->getType(), whole->getIndices()));
  } else {
    results = arithmetic.compute(instruction, inputs);
  }
  values[&instruction] = results;
  return !results.empty();
}

Error FunctionCompiler::compile() {
  WarpValues parameters;
  for (Argument &parameter : function.args())
    parameters.append(get(&parameter));
  code.startFunction(functions[&function], parameters);
  for (BasicBlock &block : function) {
    code.place(getLabel(&block));
    for (Instruction &instruction : block) {
      if (compile(instruction))
        continue;
      auto *call = dyn_cast<CallInst>(&instruction);
      return createStringError("a lane cannot run LLVM's '" +
                               (call ? call->getCalledFunction()->getName()
                                     : instruction.getOpcodeName()) +
                               "'");
    }
  }
  if (!code.endFunction(stackBytes))
    return createStringError("a kernel has too many values at once");
  return Error::success();
}

Error mgpu::compileForWarps(Function &kernel,
                            function_ref<void(Function &)> simplify) {
  Module &module = *kernel.getParent();
  WarpAssembler code(module.getContext());
  Functions functions;
  functions[&kernel] = code.makeLabel();
  for (size_t i = 0; i < functions.size(); ++i) {
    Function &next = *functions.getArrayRef()[i].first;
    simplify(next);
    if (Error error = FunctionCompiler(next, code, functions).compile())
      return error;
  }
  auto keep = [&](Constant *contents) {
    auto *global =
        new GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                           GlobalValue::PrivateLinkage, contents);
    global->setAlignment(Align(64));
    return global;
  };
  kernel.deleteBody();
  kernel.setLinkage(GlobalValue::InternalLinkage);
  IRBuilder<> b(BasicBlock::Create(module.getContext(), "", &kernel));
  Type *pointer = b.getPtrTy();
  b.CreateCall(module.getOrInsertFunction("mgpui_run_warp", b.getVoidTy(),
                                          pointer, pointer, pointer, pointer),
               {kernel.getArg(0), keep(code.takeCode()),
                keep(code.takeConstants()), kernel.getArg(1)});
  b.CreateRetVoid();
  return Error::success();
}

static void lowerHostInstruction(CallInst &call) {
  IRBuilder<> b(&call.getFunction()->getEntryBlock().front());
  auto *outputs = cast<StructType>(call.getType());
  unsigned next = 0, inputs = call.arg_size() - firstInput;
  Type *word = b.getInt64Ty(), *pointer = b.getPtrTy();
  Value *words =
      b.CreateAlloca(word, b.getInt32(inputs + outputs->getNumElements()));
  b.SetInsertPoint(&call);
  auto takeWord = [&] { return b.CreateConstGEP1_32(word, words, next++); };
  for (Value *input : drop_begin(call.args(), firstInput))
    b.CreateStore(b.CreateZExt(input, word), takeWord());
  b.CreateCall(call.getModule()->getOrInsertFunction("mgpui_instruction",
                                                     b.getVoidTy(), pointer,
                                                     word, pointer, pointer),
               {call.getArgOperand(0), call.getArgOperand(1),
                call.getArgOperand(2), words});
  Value *results = PoisonValue::get(outputs);
  for (auto [i, type] : enumerate(outputs->elements()))
    results = b.CreateInsertValue(
        results, b.CreateTrunc(b.CreateLoad(word, takeWord()), type), i);
  call.replaceAllUsesWith(results);
  call.eraseFromParent();
}

void mgpu::lowerHostInstructions(Module &module) {
  for (Function &function : module)
    if (isInstruction(function))
      for (User *call : make_early_inc_range(function.users()))
        lowerHostInstruction(*cast<CallInst>(call));
}
