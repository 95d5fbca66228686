//===- Support.cpp - What the conversion models ---------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mgpu;

static bool isKnownOp(Operation *op) {
  // Only what is known to be safe is listed: the code runs on the host.
  static const llvm::StringMap<StringRef> opsByDialect = {
      {"affine", "apply max min"},
      {"cf", "assert"},
      {"func", "call func return"},
      {"linalg", "index yield"},
      {"memref",
       "alloc alloca cast collapse_shape copy dealloc dim expand_shape "
       "get_global global load store subview transpose"},
      {"scf", "condition execute_region for if index_switch while yield"},
      {"tensor", "cast collapse_shape concat dim empty expand_shape extract "
                 "extract_slice from_elements generate insert insert_slice "
                 "reshape splat yield"}};
  StringRef dialect = op->getName().getDialectNamespace();
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return pad.getLow().empty() && pad.getHigh().empty() &&
           llvm::all_of(llvm::concat<const int64_t>(pad.getStaticLow(),
                                                    pad.getStaticHigh()),
                        [](int64_t padding) { return padding >= 0; });
  return op->isRegistered() &&
         (llvm::is_contained({"mgpu", "arith", "math"}, dialect) ||
          isa<linalg::LinalgOp>(op) ||
          llvm::is_contained(llvm::split(opsByDialect.lookup(dialect), ' '),
                             op->getName().stripDialect()));
}

static bool isKnownType(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return getStorageBits(memref.getElementType()) != 0 &&
           memref.getRank() <= maxRefRank && !memref.getMemorySpace() &&
           memref.isStrided();
  // Packing and unpacking a lane's registers gives integers of odd widths.
  if (type.isSignlessInteger())
    return type.getIntOrFloatBitWidth() - 1 < 64;
  return isHandleType(type) || isTileType(type);
}

static std::optional<Type> findUnknownType(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    if (!isa<linalg::LinalgOp>(op))
      llvm::append_range(types, region.getArgumentTypes());
  if (auto global = dyn_cast<memref::GlobalOp>(op))
    types.push_back(global.getType());
  const Type *unknown = llvm::find_if_not(types, isKnownType);
  return unknown == types.end() ? std::nullopt : std::optional(*unknown);
}

/// Returns whether `index` stays below `size` over loops of the given sizes.
static bool staysInside(AffineExpr index, int64_t size,
                        ArrayRef<int64_t> loops) {
  SmallVector<std::optional<int64_t>> first(loops.size(), 0), last;
  for (int64_t loop : loops)
    last.push_back(loop - 1);
  std::optional<int64_t> low = getBoundForAffineExpr(
      index, loops.size(), 0, first, last, /*isUpper=*/false);
  std::optional<int64_t> high = getBoundForAffineExpr(
      index, loops.size(), 0, first, last, /*isUpper=*/true);
  return low && high && *low >= 0 && *high < size;
}

/// Upstream's verifier tries only the first and the last iteration.
static bool mayLeaveTensors(linalg::LinalgOp op) {
  SmallVector<int64_t> loops = op.getStaticLoopRanges();
  if (llvm::is_contained(loops, 0))
    return false;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   op.getShape(&operand)))
      if (!staysInside(index, size, loops))
        return true;
  return false;
}

Operation *mgpu::findReachable(Operation *root,
                               function_ref<bool(Operation *)> isSought) {
  SetVector<Operation *> reached;
  reached.insert(root);
  Operation *found = nullptr;
  for (size_t i = 0; i < reached.size() && !found; ++i)
    reached[i]->walk([&](Operation *op) {
      if (isSought(op))
        found = op;
      if (auto call = dyn_cast<func::CallOp>(op))
        reached.insert(
            SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr()));
    });
  return found;
}

static bool isRecursive(func::FuncOp function) {
  return findReachable(function, [&](Operation *op) {
    auto call = dyn_cast<func::CallOp>(op);
    return call && call.getCallee() == function.getName();
  });
}

/// Returns the end of a sentence about a known op in a form that is not.
static const char *findUnknownForm(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    if (structured.hasPureBufferSemantics())
      return nullptr;
    if (!structured.hasPureTensorSemantics())
      return "on a mix of tensors and memrefs";
    if (!structured.hasDynamicShape() && mayLeaveTensors(structured))
      return "with an indexing map that may leave its tensor";
  }
  if (isa<MGPUDialect>(op->getDialect()) &&
      op->getParentOfType<linalg::LinalgOp>())
    return "inside a linalg op";
  if (isa<RegsAllocOp>(op) && isRecursive(op->getParentOfType<func::FuncOp>()))
    return "in a recursive function";
  if (isa<memref::AllocaOp>(op) && !isa<func::FuncOp>(op->getParentOp()))
    return "inside a region";
  if (auto global = dyn_cast<memref::GlobalOp>(op))
    if (!isa<UnitAttr, DenseElementsAttr>(global.getInitialValueAttr()))
      return "with an initial value that is not dense";
  return nullptr;
}

/// A lane reaches memory only by addresses, and syncs only by instructions.
static bool isForCoarserAgents(Operation *op) {
  if (isa<LaunchLanesOp, YieldOp, PtxOp, ExternCallOp, DynamicSmemOp,
          LocalAllocOp, SmemAllocOp, AddressOfOp, PrintOp, AssertOp,
          UnsupportedOp, ExpectEqOp, ExpectNearOp>(op))
    return false;
  return isa_and_present<MGPUDialect>(op->getDialect()) ||
         llvm::any_of(op->getOperandTypes(), isHandleType) ||
         llvm::any_of(op->getResultTypes(), isHandleType);
}

/// Returns why `op` is not modelled, or nothing if it is.
static std::optional<std::string> findObstacle(Operation *op) {
  std::string name = ("'" + op->getName().getStringRef() + "'").str();
  if (!isKnownOp(op))
    return name + " is not modelled";
  if (std::optional<Type> type = findUnknownType(op))
    return "the type " + debugString(*type) + " is not modelled" +
           (isa<TensorType>(*type) ? "; a tile has a static shape and the "
                                     "elements that a ref can hold"
                                   : "");
  if (auto symbol = dyn_cast<SymbolOpInterface>(op)) {
    auto global = dyn_cast<memref::GlobalOp>(op);
    if (global ? global.isExternal() : symbol.isDeclaration())
      return "'" + symbol.getName().str() + "' has no definition";
    if (symbol.getName().starts_with("mgpui_"))
      return "names that start with 'mgpui_' belong to the runtime";
  } else if (!op->getParentOfType<func::FuncOp>()) {
    return name + " is outside any function";
  }
  if (isa<PtxOp, ExternCallOp>(op))
    if (std::string obstacle = whyNotModelled(op); !obstacle.empty())
      return obstacle;
  if (auto launch = dyn_cast<LaunchLanesOp>(op))
    if (Operation *coarse = findReachable(launch, isForCoarserAgents))
      return "'" + coarse->getName().getStringRef().str() +
             "' is not modelled in a launch of lanes";
  if (const char *form = findUnknownForm(op))
    return name + " is not modelled " + form;
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    if (truncation.getRoundingmode().value_or(
            arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return "only rounding to the nearest even number is modelled";
  if (isa<memref::AllocOp, memref::AllocaOp>(op) &&
      !cast<MemRefType>(op->getResult(0).getType()).getLayout().isIdentity())
    return name + " is modelled only with the identity layout";
  return std::nullopt;
}

void mgpu::findUnsupportedOps(
    ModuleOp module,
    function_ref<void(Operation *, const std::string &)> report) {
  module.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    std::optional<std::string> obstacle = findObstacle(op);
    if (!obstacle)
      return WalkResult::advance();
    report(op, *obstacle);
    return WalkResult::skip();
  });
}
