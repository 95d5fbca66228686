//===- Tiles.cpp - Host ops that are kept as they are ---------------------===//
//
// Between its launches of lanes, host code may compute on tiles and launch
// kernels of warpgroups. Those ops need the memrefs, and not their addresses.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

/// Maps `value` to a value of its own type in the target, if there is one.
static bool restore(Flattener &f, Value value, IRMapping &mapping) {
  Type type = value.getType();
  if (!f.isModelled(type))
    return false;
  Operation *view = value.getDefiningOp();
  Value restored;
  if (isa_and_nonnull<memref::SubViewOp, memref::CastOp, memref::ExpandShapeOp,
                      memref::CollapseShapeOp, memref::TransposeOp>(view)) {
    if (llvm::all_of(view->getOperands(), [&](Value operand) {
          return restore(f, operand, mapping);
        }))
      restored = f.clone(*view, mapping)->getResult(0);
  } else if (isa<MemRefType>(type)) {
    restored = findHostMemRef(f, Descriptor(f, value));
  } else if (f.get(value).size() == 1) {
    restored = type.isIndex() ? f.toIndex(f.getOne(value)) : f.getOne(value);
  }
  if (!restored || restored.getType() != type)
    return false;
  mapping.map(value, restored);
  return true;
}

/// Copies the functions and globals that `op` names, and those that they do.
static void keepSymbols(Flattener &f, Operation *op) {
  op->walk([&](Operation *user) {
    user->getAttrDictionary().walk([&](FlatSymbolRefAttr name) {
      Operation *symbol = f.symbols.lookupNearestSymbolFrom(user, name);
      if (!symbol || f.copies.contains(symbol) ||
          f.target.lookup(name.getAttr()))
        return;
      f.target.insert(f.copies[symbol] = symbol->clone());
      keepSymbols(f, symbol);
    });
  });
}

Outcome mgpu::keepOnHost(Flattener &f, Operation *op) {
  if (f.kernel)
    return Outcome::refuse("on these types in a kernel that runs lane by lane");
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  IRMapping mapping;
  for (Value input : inputs)
    if (!restore(f, input, mapping))
      return Outcome::refuse("on a pointer or a vector, or on a memref that is "
                             "known only by its address");
  for (Type type : op->getResultTypes())
    if (isa<BaseMemRefType, VectorType>(type))
      return Outcome::refuse("with a result of this type");
  if (f.parallelDepth > 0 && !isMemoryEffectFree(op))
    f.leaveOpen("this op is not compared with other iterations of its parallel "
                "loop");
  keepSymbols(f, op);
  Scalars results;
  for (Value result : f.clone(*op, mapping)->getResults())
    results.push_back(
        result.getType().isIndex()
            ? arith::IndexCastOp::create(f, f.getI64Type(), result)
            : result);
  return results;
}
