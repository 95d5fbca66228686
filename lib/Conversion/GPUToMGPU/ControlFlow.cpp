//===- ControlFlow.cpp - Regions and calls --------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

/// Small elements enter and leave a region packed, as a register holds them.
/// Taking an accumulator apart would count as an access to it.
static SmallVector<Type> getCarriedTypes(Flattener &f, TypeRange types) {
  SmallVector<Type> carried;
  for (Type type : types) {
    ArrayRef<Type> scalars = f.getTypes(type);
    auto isSmall = [](Type scalar) {
      return scalar.isIntOrFloat() && countBits(scalar) > 1 &&
             countBits(scalar) < 32;
    };
    if (llvm::all_of(scalars, isSmall) && countBits(scalars) % 32 == 0)
      carried.append(countBits(scalars) / 32, f.getI32Type());
    else
      llvm::append_range(carried, scalars);
  }
  return carried;
}

static Scalars carry(Flattener &f, ValueRange values) {
  return f.repack(f.getAll(values), getCarriedTypes(f, values.getTypes()));
}

static Outcome flattenStructured(Flattener &f, Operation *op) {
  if (isa<scf::ForOp>(op) && f.get(op->getOperand(0)).size() != 1)
    return Outcome::refuse("on integers of more than 64 bits");
  Scalars operands = carry(f, op->getOperands());
  if (isa<scf::IndexSwitchOp>(op))
    operands[0] = f.toIndex(operands[0]);
  Operation *flat =
      rebuild(f, op, operands, getCarriedTypes(f, op->getResultTypes()));
  OpBuilder::InsertionGuard guard(f);
  for (auto [from, to] : llvm::zip(op->getRegions(), flat->getRegions())) {
    if (from.empty())
      continue;
    SmallVector<Type> types = getCarriedTypes(f, from.getArgumentTypes());
    Block *block = f.createBlock(
        &to, {}, types, SmallVector<Location>(types.size(), op->getLoc()));
    f.bind(from.getArguments(), block->getArguments());
    f.flattenBody(from.front());
    Operation *terminator = from.front().getTerminator();
    rebuild(f, terminator, carry(f, terminator->getOperands()), {});
  }
  return Scalars(flat->getResults());
}

static Outcome callUndefined(Flattener &f, StringRef name, ValueRange arguments,
                             TypeRange types) {
  if (Value result = callMathFunction(f, name, arguments, types))
    return result;
  if (!llvm::all_of(arguments.getTypes(), isWordType) ||
      !llvm::all_of(types, isWordType))
    return Outcome::refuse("for these types of '" + name + "'");
  Scalars results = f.callExtern(name, arguments, types);
  if (name == "malloc" && results.size() == 1)
    markMemory(f, results[0], "pageable");
  return results;
}

/// A kernel's calls are inlined, since shared memory belongs to its launch.
static Outcome flattenCall(Flattener &f, CallOpInterface call) {
  constexpr size_t maxDepth = 100;
  auto symbol = dyn_cast<SymbolRefAttr>(call.getCallableForCallee());
  auto callee =
      symbol
          ? f.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(call, symbol)
          : nullptr;
  if (!callee)
    return Outcome::refuse("through a pointer");
  Scalars arguments = f.getAll(call.getArgOperands());
  if (callee.isExternal())
    return callUndefined(f, callee.getName(), arguments,
                         f.getAllTypes(call->getResultTypes()));
  if (call.getArgOperands().size() != callee.getNumArguments())
    return Outcome::refuse("with a variable number of arguments");
  for (unsigned index = 0; index < callee.getNumArguments(); ++index)
    if (callee.getArgAttr(index, "llvm.byval"))
      return Outcome::refuse("with an argument that is 'llvm.byval'");
  if (!f.kernel) {
    auto flat = cast<func::FuncOp>(*f.getCallee(callee));
    return Scalars(func::CallOp::create(f, flat, arguments).getResults());
  }
  SmallVector<Operation *> &callers = f.kernel->callers;
  if (llvm::is_contained(callers, callee.getOperation()) ||
      callers.size() == maxDepth)
    return Outcome::refuse("in a kernel that recurses, or nests more than " +
                           Twine(maxDepth) + " calls");
  callers.push_back(callee);
  Outcome results = inStackFrame(
      f, [&] { return f.inlineRegion(callee.getFunctionBody(), arguments); });
  callers.pop_back();
  return results;
}

template <typename OpT>
static Outcome flattenByteOp(Flattener &f, OpT op, StringRef function,
                             Value source) {
  auto toGeneric = [&](Value value) {
    auto pointer = dyn_cast<LLVM::LLVMPointerType>(value.getType());
    return pointer ? castAddress(f, f.getOne(value), pointer.getAddressSpace(),
                                 GenericSpace)
                   : f.getOne(value);
  };
  f.callExtern(
      function,
      {toGeneric(op.getDst()), toGeneric(source), f.getOne(op.getLen())},
      f.getI64Type());
  return {};
}

/// Returns "file:line: function", as CUDA names the place of an assertion.
static std::string describePlace(Location loc) {
  while (auto call = dyn_cast<CallSiteLoc>(loc))
    loc = call.getCallee();
  auto position = loc->findInstanceOf<FileLineColLoc>();
  auto function = dyn_cast<NameLoc>(loc);
  return ((position ? position.getFilename().getValue() : "(unknown)") + ":" +
          Twine(position ? position.getLine() : 0) + ": " +
          (function ? function.getName().getValue() : "(unknown)"))
      .str();
}

static Outcome flattenAssert(Flattener &f, cf::AssertOp op) {
  Value holds = f.getOne(op.getArg());
  if (!f.kernel) {
    rebuild(f, op, holds, {});
    return {};
  }
  return f.when(arith::XOrIOp::create(f, holds, f.integer(1, 1)), [&] {
    return f.callExtern(
        "__assertfail", {}, {},
        f.getStringAttr(describePlace(op.getLoc()) + "\n" + op.getMsg()));
  });
}

static Outcome keepOwnOp(Flattener &f, Operation *op) {
  if (!isa<PtxOp, ExternCallOp, DynamicSmemOp, LocalAllocOp, SmemAllocOp,
           PrintOp, AssertOp, UnsupportedOp, ExpectEqOp, ExpectNearOp>(op))
    return keepOnHost(f, op);
  Operation *kept = rebuild(f, op, f.getAll(op->getOperands()),
                            f.getAllTypes(op->getResultTypes()));
  return Scalars(kept->getResults());
}

void mgpu::addControlRules(Rules &rules) {
  rules.add(MGPUDialect::getDialectNamespace(), keepOwnOp);
  rules.add<scf::ForOp, scf::IfOp, scf::WhileOp, scf::IndexSwitchOp>(
      flattenStructured);
  rules.add<scf::ExecuteRegionOp>([](Flattener &f, Operation *op) {
    return f.inlineRegion(op->getRegion(0), {});
  });
  rules.add<func::CallOp, LLVM::CallOp>(flattenCall);
  rules.add<cf::AssertOp>(flattenAssert);
  rules.add<LLVM::Trap>([](Flattener &f, auto) { return f.ptx("trap", {}); });
  rules.add<LLVM::MemcpyOp, LLVM::MemmoveOp>([](Flattener &f, auto op) {
    return flattenByteOp(f, op, "memmove", op.getSrc());
  });
  rules.add<LLVM::MemsetOp>([](Flattener &f, LLVM::MemsetOp op) {
    return flattenByteOp(f, op, "memset", op.getVal());
  });
}
