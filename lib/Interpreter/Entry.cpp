//===- Entry.cpp - The function that a run starts in ----------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "Environment.h"
#include "Errors.h"
#include "FrontEnds.h"
#include "Severity.h"
#include "Targets.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"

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

static llvm::Expected<func::FuncOp> findFunction(ModuleOp module,
                                                 StringRef name) {
  auto function =
      module.lookupSymbol<func::FuncOp>(name.empty() ? "main" : name);
  if (function && !function.isExternal())
    return function;
  Operation *other = module.lookupSymbol(name.empty() ? "main" : name);
  if (other && !function)
    return makeError("the function to run must be a 'func.func', found '{0}'",
                     other->getName().getStringRef());
  if (!name.empty())
    return makeError("the input defines no function '{0}'", name);
  SmallVector<StringRef> names;
  for (auto candidate : module.getOps<func::FuncOp>()) {
    if (candidate.isPublic()) {
      function = candidate;
      names.push_back(candidate.getName());
    }
  }
  if (names.size() == 1)
    return function;
  if (names.empty())
    return makeError("the input has no public function to run");
  return makeError("the input has no 'main'; choose one of {0} with --entry",
                   llvm::join(names, ", "));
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

llvm::Expected<Entry> Entry::find(ModuleOp module, StringRef name) {
  // A bad variable is the user's mistake, and must not pass for a finding.
  if (llvm::Error error = Environment::read().takeError())
    return error;
  if (llvm::Error error = checkNesting(module))
    return error;
  llvm::Expected<func::FuncOp> function = findFunction(module, name);
  if (!function)
    return function.takeError();
  Entry entry{*function, {}, function->getNumResults()};
  for (BlockArgument argument : function->getArguments()) {
    unsigned index = argument.getArgNumber();
    Type type = argument.getType();
    auto memref = dyn_cast<MemRefType>(type);
    Type element = memref ? memref.getElementType() : type;
    std::optional<rt::ElementType> elementType =
        rt::parseElementType(debugString(element));
    if (!elementType || (memref && !memref.getLayout().isIdentity()))
      return makeError("argument {0} of '{1}' is {2}, but only scalars and "
                       "row-major memrefs of them can be given",
                       index, function->getName(), debugString(type));
    auto given = function->getArgAttrOfType<StringAttr>(
        index, MGPUDialect::bufferNameAttr);
    entry.arguments.push_back(
        {given ? given.str() : "arg" + std::to_string(index), type,
         *elementType});
  }
  for (Type type : function->getResultTypes())
    if (!isa<MemRefType, GmemType>(type))
      return makeError("'{0}' returns {1}, but only memrefs can be results",
                       function->getName(), debugString(type));
  if (llvm::Error error = readSeverities(module, entry.severities))
    return error;
  if (llvm::Error error = readFrontEnd(module, entry))
    return error;
  entry.arch = chooseArch(*function);
  return entry;
}
