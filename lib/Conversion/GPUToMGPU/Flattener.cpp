//===- Flattener.cpp - Rewrites a program on scalars ----------------------===//

#include "GPUToMGPU/Flattener.h"

#include "GPUToMGPU/Bounds.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mgpu;

const Rules::Rule *Rules::find(Operation *op) const {
  auto found = byName.find(op->getName().getStringRef());
  if (found == byName.end() && op->isRegistered())
    found = byName.find(op->getName().getDialectNamespace());
  return found == byName.end() ? nullptr : &found->second;
}

Operation *mgpu::rebuild(Flattener &f, Operation *op, ValueRange operands,
                         TypeRange types) {
  return f.insert(Operation::create(f.getLoc(), op->getName(), types, operands,
                                    NamedAttrList(), op->getPropertiesStorage(),
                                    BlockRange(), op->getNumRegions()));
}

Rules::Rules() {
  for (auto addAll :
       {addAccessRules, addAggregateRules, addAllocationRules,
        addArithmeticRules, addAtomicRules, addBoundsRules, addCallRules,
        addCollectiveRules, addControlRules, addCoroutineRules, addGlobalRules,
        addLaunchRules, addParallelLoopRules, addPrintRules, addStackRules,
        addStreamRules, addViewRules})
    addAll(*this);
}

Flattener::Flattener(ModuleOp source, ModuleOp target, const Rules &rules)
    : ScalarBuilder(source.getLoc(), source.getContext()), target(target),
      source(source), rules(rules) {
  source.walk([&](Operation *op) {
    hasHostMemory |= isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op);
    hasOtherAgents |= hasHostMemory ||
                      isa<LaunchOp, LaunchLanesOp, LLVM::CoroBeginOp>(op) ||
                      op->getName().getDialectNamespace() == "async";
    hasParallelCalls |=
        isa<CallOpInterface>(op) && op->getParentOfType<scf::ParallelOp>();
    Operation *named = nullptr;
    if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
      named = address.getFunction(symbols);
    else if (auto constant = dyn_cast<func::ConstantOp>(op))
      named = symbols.lookupNearestSymbolFrom(op, constant.getValueAttr());
    if (named)
      addressedFunctions.insert(named);
  });
}

Scalars Flattener::getAll(ValueRange values) {
  Scalars all;
  for (Value value : values)
    llvm::append_range(all, get(value));
  return all;
}

Scalars Flattener::getMixed(ArrayRef<int64_t> entries, ValueRange values) {
  Scalars all;
  auto next = values.begin();
  for (int64_t entry : entries)
    all.push_back(ShapedType::isDynamic(entry) ? getOne(*next++)
                                               : integer(entry));
  return all;
}

SmallVector<Type> Flattener::getAllTypes(TypeRange all) {
  SmallVector<Type> flat;
  for (Type type : all)
    llvm::append_range(flat, getTypes(type));
  return flat;
}

void Flattener::bind(ValueRange values, ValueRange to) {
  Scalars fitted = repack(to, getAllTypes(values.getTypes()));
  budget -= std::ssize(fitted) / 16;
  ArrayRef<Value> rest = ArrayRef(fitted).copy(storage);
  for (Value value : values) {
    size_t count = getTypes(value.getType()).size();
    scalars[value] = rest.take_front(count);
    rest = rest.drop_front(count);
  }
}

static bool isOnTiles(Operation *op) {
  return (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
          llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>)) &&
         !isa<RegionBranchOpInterface, CallOpInterface>(op);
}

Outcome Flattener::apply(Operation *op) {
  static const Rules::Rule keep = keepOnHost;
  const Rules::Rule *rule = isOnTiles(op) ? &keep : rules.find(op);
  if (!rule)
    return Outcome::refuse("for the types " +
                           debugString(getFunctionType(op->getOperandTypes(),
                                                       op->getResultTypes())));
  for (TypeRange all :
       {TypeRange(op->getOperandTypes()), TypeRange(op->getResultTypes())})
    for (Type type : all)
      if (!isModelled(type))
        return Outcome::refuse("on the type " + debugString(type));
  return putOnStream(*this, op, [&] { return (*rule)(*this, op); });
}

void Flattener::flatten(Operation *op) {
  Location outer = getLoc();
  setLoc(op->getLoc());
  --budget;
  checkEscapes(*this, op);
  Outcome outcome = apply(op);
  if (outcome.refusal) {
    refuse("'" + op->getName().getStringRef() + "' is not modelled " +
           *outcome.refusal);
    outcome.scalars = zeros(getAllTypes(op->getResultTypes()));
  }
  bind(op->getResults(), outcome.scalars);
  setLoc(outer);
}

void Flattener::flattenBody(Block &block) {
  for (Operation &op : block.without_terminator())
    flatten(&op);
  checkEscapes(*this, block.getTerminator());
  Operation *parent = block.getParentOp();
  bool isFunction = isa<FunctionOpInterface>(parent);
  if (kernel ||
      !(isFunction || parent->hasTrait<OpTrait::AutomaticAllocationScope>()))
    return;
  // The stack of host code is made of allocations.
  for (Operation &op : block)
    if ((isa<memref::AllocaOp>(op) ||
         (isFunction && isa<LLVM::AllocaOp>(op))) &&
        !get(op.getResult(0)).empty())
      callExtern("free", getOne(op.getResult(0)));
}

Outcome Flattener::inlineRegion(Region &region, ValueRange arguments) {
  if (!region.hasOneBlock())
    return Outcome::refuse("with several kinds of exit");
  if (budget < 0)
    return Outcome::refuse("in a program this large");
  bind(region.getArguments(), arguments);
  flattenBody(region.front());
  Operation *terminator = region.front().getTerminator();
  return getAll(terminator->getOperands());
}

Value Flattener::atKernelStart(function_ref<Value()> build) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(kernel->launch.getBody());
  return build();
}

Value Flattener::readRegister(const Twine &name) {
  Value &known = kernel->registers[name.str()];
  if (!known)
    known = atKernelStart([&] { return ptx(name, {}, getI32Type()).front(); });
  return known;
}

FunctionOpInterface Flattener::declare(FunctionOpInterface callee) {
  auto flat = func::FuncOp::create(
      callee.getLoc(), (callee.getName() + ".scalar").str(),
      getFunctionType(getAllTypes(callee.getArgumentTypes()),
                      getAllTypes(callee.getResultTypes())));
  flat.setPrivate();
  target.insert(flat);
  return flat;
}

FunctionOpInterface Flattener::getCallee(FunctionOpInterface callee) {
  FunctionOpInterface &flat = callees[callee];
  if (!flat)
    flat = declare(callee);
  return flat;
}

Scalars Flattener::writeBody(FunctionOpInterface function,
                             ValueRange arguments) {
  Outcome outcome = inlineFunction(*this, function, arguments);
  if (outcome.refusal)
    refuse("a function is not modelled " + *outcome.refusal);
  return repack(outcome.scalars, getAllTypes(function.getResultTypes()));
}

/// Its memrefs stay memrefs, since a run's arguments and results are.
void Flattener::writeEntry(FunctionOpInterface function) {
  auto convert = [&](Type type) -> SmallVector<Type> {
    if (MemRefType kept = getHostType(type))
      return {kept};
    return SmallVector<Type>(getTypes(type));
  };
  SmallVector<Type> inputs, outputs;
  SmallVector<DictionaryAttr> attributes;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    llvm::append_range(inputs, convert(type));
    NamedAttrList kept;
    if (Attribute name =
            function.getArgAttr(index, MGPUDialect::bufferNameAttr))
      kept.set(MGPUDialect::bufferNameAttr, name);
    attributes.resize(inputs.size(), kept.getDictionary(getContext()));
  }
  for (Type type : function.getResultTypes())
    llvm::append_range(outputs, convert(type));
  auto entry =
      func::FuncOp::create(function.getLoc(), function.getName(),
                           getFunctionType(inputs, outputs), {}, attributes);
  target.insert(entry);
  setLoc(function.getLoc());
  enterFunction(entry.addEntryBlock());
  for (Operation &op : source.getOps())
    if (isa<LLVM::GlobalCtorsOp, LLVM::GlobalDtorsOp>(op))
      flatten(&op);
  initializeGlobals(*this, source);

  Scalars arguments;
  ValueRange given = entry.getArguments();
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    size_t count = convert(type).size();
    bool isReadOnly = function.getArgAttr(index, "mgpu.read_only") != nullptr;
    if (getHostType(type))
      llvm::append_range(arguments,
                         importMemRef(*this, given[0], isReadOnly).flatten());
    else
      llvm::append_range(arguments, given.take_front(count));
    given = given.drop_front(count);
  }
  Scalars flat = writeBody(function, arguments), results;
  ArrayRef<Value> rest = flat;
  for (Type type : function.getResultTypes()) {
    ArrayRef<Value> own = rest.take_front(getTypes(type).size());
    rest = rest.drop_front(own.size());
    if (getHostType(type))
      results.push_back(
          exportMemRef(*this, Descriptor(*this, cast<MemRefType>(type), own)));
    else
      llvm::append_range(results, own);
  }
  func::ReturnOp::create(*this, results);
}

LogicalResult Flattener::run() {
  for (auto function : source.getOps<func::FuncOp>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                              function.getResultTypes()))
      if (!isModelled(type))
        return mlir::emitError(function.getLoc())
               << "the type " << type << " is not modelled";
    writeEntry(function);
  }
  parallelDepth = hasParallelCalls;
  // Writing one may add others.
  for (size_t i = 0; i < callees.size(); ++i) {
    auto [callee, flat] = callees.begin()[i];
    setLoc(callee->getLoc());
    enterFunction(flat.addEntryBlock());
    func::ReturnOp::create(*this, writeBody(cast<FunctionOpInterface>(callee),
                                            flat.getArguments()));
  }
  return success();
}
