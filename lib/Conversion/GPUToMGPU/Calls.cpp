//===- Calls.cpp - Calls, and the addresses of functions ------------------===//
//
// A kernel's calls are inlined, since shared memory belongs to its launch. One
// that recurses or goes through a pointer cannot be. Its callee is written
// inside the launch all the same, and then moves out, with what it uses of the
// launch as further arguments.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

/// No allocation has such an address.
Value mgpu::getFunctionAddress(Flattener &f, Operation *function) {
  constexpr int64_t spacing = 16;
  auto *found = llvm::find(f.addressedFunctions, function);
  return f.integer(spacing * (1 + (found - f.addressedFunctions.begin())));
}

static Outcome callUndefined(Flattener &f, StringRef name, ValueRange arguments,
                             TypeRange types) {
  if (Value result = callMathFunction(f, name, arguments, types))
    return result;
  if (!llvm::all_of(arguments.getTypes(), isWordType) ||
      !llvm::all_of(types, isWordType))
    return Outcome::refuse("for these types of '" + name + "'");
  if (std::optional<Outcome> outcome = callRunner(f, name, arguments, types))
    return *outcome;
  bool movesBytes = llvm::is_contained({"memcpy", "memmove", "memset"}, name);
  if (movesBytes && arguments.size() == 3) {
    callOnBytes(f, name, arguments[0], arguments[1], arguments[2]);
    return arguments[0];
  }
  Scalars results = f.callExtern(name, arguments, types);
  if (name == "malloc" && results.size() == 1 && arguments.size() == 1) {
    markMemory(f, results[0], "pageable");
    noteForIterations(f, Touch::Allocate, results[0], arguments[0]);
  }
  return results;
}

/// Writes the body of `callee`, with a copy of each argument that is `byval`.
Outcome mgpu::inlineFunction(Flattener &f, FunctionOpInterface callee,
                             ValueRange given) {
  Scalars arguments(given), copies;
  size_t position = 0;
  for (auto [index, type] : llvm::enumerate(callee.getArgumentTypes())) {
    if (auto held = callee.getArgAttrOfType<TypeAttr>(index, "llvm.byval");
        held && needsOwnCopy(callee, index)) {
      Value bytes =
          f.integer(Layout::get(held.getValue()).value_or(Layout()).bytes);
      Value copy = allocateOnStack(f, "argument " + std::to_string(index),
                                   bytes, callee);
      callOnBytes(f, "memmove", copy, arguments[position], bytes);
      copies.push_back(arguments[position] = copy);
    }
    position += f.getTypes(type).size();
  }
  Outcome results = f.inlineRegion(callee.getFunctionBody(), arguments);
  for (Value copy : copies)
    if (!f.kernel)
      f.callExtern("free", copy);
  return results;
}

static Scalars callApart(Flattener &f, FunctionOpInterface callee,
                         ValueRange arguments) {
  if (!f.kernel)
    return func::CallOp::create(f, cast<func::FuncOp>(*f.getCallee(callee)),
                                arguments)
        .getResults();
  FunctionOpInterface &flat = f.kernel->callees[callee];
  if (!flat)
    flat = f.declare(callee);
  if (f.parallelDepth > 0)
    f.leaveOpen("the accesses of this call are not compared with those of "
                "other iterations");
  return func::CallOp::create(f, cast<func::FuncOp>(*flat), arguments)
      .getResults();
}

static Outcome callByName(Flattener &f, FunctionOpInterface callee,
                          ValueRange arguments, TypeRange types) {
  constexpr size_t deepestInlining = 100;
  if (callee.isExternal())
    return callUndefined(f, callee.getName(), arguments, types);
  if (!llvm::equal(arguments.getTypes(),
                   f.getAllTypes(callee.getArgumentTypes())))
    return Outcome::refuse("with a variable number of arguments");
  if (!f.kernel || f.kernel->callers.size() == deepestInlining ||
      f.kernel->callees.contains(callee) ||
      llvm::is_contained(f.kernel->callers, callee.getOperation()))
    return callApart(f, callee, arguments);
  f.kernel->callers.push_back(callee);
  Outcome results =
      inStackFrame(f, [&] { return inlineFunction(f, callee, arguments); });
  f.kernel->callers.pop_back();
  return results;
}

static Outcome callByAddress(Flattener &f, Operation *call, Value address,
                             ValueRange arguments, TypeRange types) {
  Operation *module = SymbolTable::getNearestSymbolTable(call);
  Scalars results = f.zeros(types);
  Value isKnown = f.integer(0, 1);
  for (Operation *op : f.addressedFunctions) {
    auto callee = cast<FunctionOpInterface>(op);
    if (op->getParentOp() != module ||
        !llvm::equal(arguments.getTypes(),
                     f.getAllTypes(callee.getArgumentTypes())) ||
        !llvm::equal(types, f.getAllTypes(callee.getResultTypes())))
      continue;
    Value isIt =
        f.compare(arith::CmpIPredicate::eq, address, getFunctionAddress(f, op));
    isKnown = f.createOrFold<arith::OrIOp>(isIt, isKnown);
    results = f.when(
        isIt,
        [&] {
          if (!callee.isExternal())
            return callApart(f, callee, arguments);
          Outcome outcome =
              callUndefined(f, callee.getName(), arguments, types);
          if (outcome.refusal)
            f.refuse("a call is not modelled " + *outcome.refusal);
          return f.repack(outcome.scalars, types);
        },
        results);
  }
  f.require(isKnown, "this call goes to an address that is not that of a "
                     "function with its signature");
  return results;
}

static Outcome flattenCall(Flattener &f, CallOpInterface call) {
  Scalars arguments = f.getAll(call.getArgOperands());
  SmallVector<Type> types = f.getAllTypes(call->getResultTypes());
  CallInterfaceCallable target = call.getCallableForCallee();
  if (auto pointer = dyn_cast<Value>(target))
    return callByAddress(f, call, f.getOne(pointer), arguments, types);
  auto callee = f.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      call, cast<SymbolRefAttr>(target));
  return callee ? callByName(f, callee, arguments, types)
                : Outcome::refuse("through an alias");
}

void mgpu::writeKernelCallees(Flattener &f) {
  Kernel &kernel = *f.kernel;
  OpBuilder::InsertionGuard guard(f);
  // Writing one may add others.
  for (size_t i = 0; i < kernel.callees.size(); ++i) {
    auto [source, flat] = kernel.callees.begin()[i];
    auto callee = cast<FunctionOpInterface>(source);
    f.setInsertionPointToEnd(kernel.launch.getBody());
    Operation *holder = scf::ExecuteRegionOp::create(f, TypeRange());
    kernel.calleeHolders.push_back(holder);
    ArrayRef<Type> types = flat.getArgumentTypes();
    Block *body = f.createBlock(&holder->getRegion(0), {}, types,
                                SmallVector(types.size(), callee.getLoc()));
    Outcome results = inStackFrame(
        f, [&] { return inlineFunction(f, callee, body->getArguments()); });
    if (results.refusal)
      f.refuse("a function is not modelled " + *results.refusal);
    func::ReturnOp::create(f, f.repack(results.scalars, flat.getResultTypes()));
  }
}

void mgpu::moveKernelCallees(Kernel &kernel) {
  SetVector<Value> used;
  for (Operation *holder : kernel.calleeHolders)
    getUsedValuesDefinedAbove(holder->getRegions(), used);
  SmallVector<Value> captured(llvm::make_filter_range(used, [](Value value) {
    return !value.getDefiningOp<arith::ConstantOp>();
  }));
  kernel.launch.walk(
      [&](func::CallOp call) { call.getOperandsMutable().append(captured); });
  for (auto [holder, callee] :
       llvm::zip(kernel.calleeHolders, kernel.callees)) {
    FunctionOpInterface flat = callee.second;
    Region &body = holder->getRegion(0);
    OpBuilder builder(body);
    for (Value value : used) {
      auto constant = value.getDefiningOp<arith::ConstantOp>();
      replaceAllUsesInRegionWith(
          value,
          constant ? builder.clone(*constant)->getResult(0)
                   : Value(body.addArgument(value.getType(), value.getLoc())),
          body);
    }
    flat.setType(builder.getFunctionType(body.getArgumentTypes(),
                                         flat.getResultTypes()));
    flat.getFunctionBody().takeBody(body);
    holder->erase();
  }
}

void mgpu::addCallRules(Rules &rules) {
  rules.add<func::CallOp, func::CallIndirectOp, LLVM::CallOp>(flattenCall);
  rules.add<func::ConstantOp>([](Flattener &f, func::ConstantOp op) {
    return getFunctionAddress(
        f, f.symbols.lookupNearestSymbolFrom(op, op.getValueAttr()));
  });
}
