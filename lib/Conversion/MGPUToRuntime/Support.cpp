//===- Support.cpp - What the conversion models ---------------------------===//

#include "MGPUToRuntime/Stages.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mgpu;

static bool isKnownOp(Operation *op) {
  // Only what is known to be safe is listed: the code runs on the host.
  static const llvm::StringSet<> names = {"cf.assert",
                                          "func.call",
                                          "func.func",
                                          "func.return",
                                          "linalg.index",
                                          "linalg.yield",
                                          "memref.alloc",
                                          "memref.alloca",
                                          "memref.cast",
                                          "memref.collapse_shape",
                                          "memref.copy",
                                          "memref.dealloc",
                                          "memref.dim",
                                          "memref.expand_shape",
                                          "memref.get_global",
                                          "memref.global",
                                          "memref.load",
                                          "memref.store",
                                          "memref.subview",
                                          "memref.transpose",
                                          "scf.condition",
                                          "scf.for",
                                          "scf.if",
                                          "scf.index_switch",
                                          "scf.while",
                                          "scf.yield",
                                          "tensor.cast",
                                          "tensor.collapse_shape",
                                          "tensor.concat",
                                          "tensor.dim",
                                          "tensor.empty",
                                          "tensor.expand_shape",
                                          "tensor.extract",
                                          "tensor.extract_slice",
                                          "tensor.from_elements",
                                          "tensor.generate",
                                          "tensor.insert",
                                          "tensor.insert_slice",
                                          "tensor.splat",
                                          "tensor.yield"};
  StringRef dialect = op->getName().getDialectNamespace();
  return op->isRegistered() &&
         (llvm::is_contained({"mgpu", "arith", "math"}, dialect) ||
          isa<linalg::LinalgOp>(op) ||
          names.contains(op->getName().getStringRef()));
}

static bool isKnownType(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return getStorageBits(memref.getElementType()) != 0 &&
           memref.getRank() <= maxRefRank && !memref.getMemorySpace() &&
           memref.isStrided();
  return isHandleType(type) || isTileType(type);
}

static std::optional<Type> findUnknownType(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    if (!isa<linalg::LinalgOp>(op))
      llvm::append_range(types, region.getArgumentTypes());
  if (auto global = op->getAttrOfType<TypeAttr>("type"))
    types.push_back(global.getValue());
  const Type *unknown = llvm::find_if_not(types, isKnownType);
  return unknown == types.end() ? std::nullopt : std::optional(*unknown);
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
    if (symbol.isDeclaration())
      return "'" + symbol.getName().str() + "' has no definition";
    if (symbol.getName().starts_with("mgpui_"))
      return "names that start with 'mgpui_' belong to the runtime";
  } else if (!op->getParentOfType<func::FuncOp>()) {
    return name + " is outside any function";
  }
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    if (!structured.hasPureTensorSemantics() &&
        !structured.hasPureBufferSemantics())
      return name + " is not modelled on a mix of tensors and memrefs";
  if (isa<MGPUDialect>(op->getDialect()) &&
      op->getParentOfType<linalg::LinalgOp>())
    return name + " is not modelled inside a linalg op";
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    if (truncation.getRoundingmode().value_or(
            arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return "only rounding to the nearest even number is modelled";
  if (op->getName().getStringRef().starts_with("memref.alloc") &&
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
