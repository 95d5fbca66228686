//===- Entry.cpp - The function that a run starts in ----------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "Adapter.h"
#include "Callee.h"
#include "Environment.h"
#include "Errors.h"
#include "FrontEnds.h"
#include "Severity.h"
#include "Targets.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mgpu;

llvm::Error Parameter::check(const rt::Array &array) const {
  auto memref = dyn_cast<MemRefType>(type);
  ArrayRef<int64_t> shape = memref ? memref.getShape() : ArrayRef<int64_t>();
  if (array.type == elementType &&
      succeeded(verifyCompatibleShape(shape, array.shape)))
    return llvm::Error::success();
  return makeError("it holds {0}, but '{1}' is {2}",
                   describe(array.shape, array.type), name, debugString(type));
}

static bool takesCall(const Callee &callee) {
  return callee.isKernel || !isa<func::FuncOp>(callee.op);
}

llvm::Expected<bool> Entry::needsInputs(ModuleOp module, StringRef name,
                                        const Call &call) {
  llvm::Expected<Callee> callee =
      Callee::find(module, name, call.describesLaunch());
  if (!callee)
    return callee.takeError();
  return takesCall(*callee);
}

static bool hasBinaries(ModuleOp module) {
  return llvm::any_of(module.getOps(), [](Operation &op) {
    return op.getName().getStringRef() == "gpu.binary";
  });
}

/// Returns the function that a run starts in. Sets `copy` if `module` lacks it.
static llvm::Expected<func::FuncOp> findFunction(ModuleOp module,
                                                 StringRef name,
                                                 const Call &call,
                                                 OwningOpRef<ModuleOp> &copy) {
  llvm::Expected<Callee> callee =
      Callee::find(module, name, call.describesLaunch());
  if (!callee)
    return callee.takeError();
  auto plain = dyn_cast<func::FuncOp>(callee->op);
  if (!takesCall(*callee) && call.inputNames.size() != call.arguments.size())
    return makeError("only a kernel or an 'llvm.func' can take a struct");
  if (!takesCall(*callee) && !needsAdapter(plain) && !hasBinaries(module))
    return plain;

  SmallVector<StringAttr> path;
  for (Operation *op = callee->op; op != module; op = op->getParentOp())
    path.push_back(SymbolTable::getSymbolName(op));
  if (!isa<FunctionOpInterface>(callee->op))
    path.insert(path.begin(),
                StringAttr::get(module.getContext(), callee->name));
  copy = module.clone();
  if (llvm::Error error = catchErrors(module.getContext(), [&] {
        std::ignore =
            importBinaries(*copy, callee->isKernel ? callee->name : "");
      }))
    return error;
  Operation *function = *copy;
  for (StringAttr symbol : llvm::reverse(path))
    function = SymbolTable::lookupSymbolIn(function, symbol);
  if (takesCall(*callee))
    return adaptToCall(*copy, cast<FunctionOpInterface>(function),
                       callee->isKernel, call);
  plain = cast<func::FuncOp>(function);
  return needsAdapter(plain) ? adaptFunction(plain) : plain;
}

/// Bytecode and IR that was built in memory have passed no check of their text.
static llvm::Error checkNesting(ModuleOp module) {
  llvm::Expected<int64_t> limit = readNestingLimit();
  if (!limit)
    return limit.takeError();
  SmallVector<std::pair<Operation *, int64_t>> pending = {{module, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    if (depth > *limit)
      return llvm::createStringError(describeNestingLimit(*limit));
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        if (inner.getNumRegions() > 0)
          pending.emplace_back(&inner, depth + 1);
  }
  return llvm::Error::success();
}

llvm::Expected<Entry> Entry::find(ModuleOp module, StringRef name,
                                  const Call &call) {
  // A bad variable is the user's mistake, and must not pass for a finding.
  if (llvm::Error error = Environment::read().takeError())
    return error;
  if (llvm::Error error = checkNesting(module))
    return error;
  auto copy = std::make_shared<OwningOpRef<ModuleOp>>();
  llvm::Expected<func::FuncOp> function =
      findFunction(module, name, call, *copy);
  if (!function)
    return function.takeError();
  Entry entry{.function = *function,
              .numResults = function->getNumResults(),
              .copy = copy};
  for (BlockArgument argument : function->getArguments()) {
    unsigned index = argument.getArgNumber();
    Type type = argument.getType();
    auto memref = dyn_cast<MemRefType>(type);
    Type element = memref ? memref.getElementType() : type;
    std::optional<rt::ElementType> elementType =
        rt::parseElementType(debugString(element));
    if (!elementType)
      return makeError("argument {0} is {1}, but only scalars, and tensors and "
                       "memrefs of them, can be given",
                       index, debugString(type));
    auto given = function->getArgAttrOfType<StringAttr>(
        index, MGPUDialect::bufferNameAttr);
    entry.arguments.push_back(
        {given ? given.str() : "arg" + std::to_string(index), type,
         *elementType});
  }
  if (llvm::Error error = readSeverities(module, entry.severities))
    return error;
  if (llvm::Error error = readFrontEnd(module, entry))
    return error;
  entry.arch = chooseArch(*function);
  return entry;
}
