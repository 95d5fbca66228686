//===- ParallelLoops.cpp - Loops whose iterations have no order -----------===//
//
// One agent runs the iterations in order, and tells the runtime of each and of
// its accesses, so that a race between two is found (HB8).
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"
#include "GPUToMGPU/Preparation.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

void mgpu::noteForIterations(Flattener &f, Touch touch, Value address,
                             Value bytes) {
  static constexpr std::array<StringLiteral, 4> names = {"read", "write",
                                                         "update", "allocate"};
  if (f.parallelDepth > 0)
    f.callExtern("mgpui_iteration_touch", {address, f.resize(bytes, 64)}, {},
                 f.getStringAttr(names[static_cast<size_t>(touch)]));
}

void mgpu::callOnBytes(Flattener &f, StringRef function, Value target,
                       Value source, Value bytes) {
  if (function != "memset")
    noteForIterations(f, Touch::Read, source, bytes);
  noteForIterations(f, Touch::Write, target, bytes);
  f.callExtern(function, {target, source, bytes}, f.getI64Type());
}

static bool isMappedToBlocks(Operation *loop) {
  auto mapping = loop->getAttrOfType<ArrayAttr>("mapping");
  return mapping &&
         llvm::any_of(mapping, llvm::IsaPred<gpu::GPUBlockMappingAttr>);
}

bool mgpu::isInUnmappedThreads(Operation *op) {
  auto loop = op->getParentOfType<scf::ParallelOp>();
  return loop && loop->hasAttr("mapping") && !isMappedToBlocks(loop);
}

/// Until a pass has mapped such a loop, its launch has one thread for all.
static void requireOneThread(Flattener &f, Operation *loop) {
  Value count = countThreads(f);
  for (char axis : {'x', 'y', 'z'})
    if (isMappedToBlocks(loop))
      count = f.multiply(
          count, f.resize(f.readRegister("%nctaid." + Twine(axis)), 64));
  f.when(f.compare(arith::CmpIPredicate::ne, count, f.integer(1)), [&] {
    f.refuse("a loop with a 'mapping' is not modelled in a launch that already "
             "has several threads for it");
    return Scalars();
  });
}

/// Each block will have its own workgroup memory, and each thread its own
/// private memory, even if they are still allocated outside their loop.
static void renewOwnMemory(Flattener &f, scf::ParallelOp op) {
  if (!op->hasAttr("mapping"))
    return;
  SetVector<Value> used;
  getUsedValuesDefinedAbove(op.getRegion(), used);
  for (Value value : used) {
    auto view = dyn_cast<MemrefValue>(value);
    Value whole = view ? memref::skipViewLikeOps(view) : value;
    Operation *allocation = whole.getDefiningOp();
    if (!isa_and_present<memref::AllocOp, memref::AllocaOp>(allocation))
      continue;
    auto type = cast<MemRefType>(whole.getType());
    if (Attribute former = allocation->getAttr(formerSpaceAttrName))
      type = MemRefType::Builder(type).setMemorySpace(former);
    auto space =
        dyn_cast_if_present<gpu::AddressSpaceAttr>(type.getMemorySpace());
    bool isPrivate = space && space.getValue() == gpu::AddressSpace::Private;
    if (!isPrivate &&
        (getAddressSpace(type) != SharedSpace || !isMappedToBlocks(op)))
      continue;
    Descriptor memory(f, whole);
    noteForIterations(
        f, Touch::Allocate,
        castAddress(f, memory.aligned, memory.space, GenericSpace),
        memory.countBytes(f));
  }
}

static Scalars writeIteration(Flattener &f, scf::ParallelOp op,
                              ValueRange indices, ValueRange totals) {
  f.callExtern("mgpui_iteration_start", indices);
  renewOwnMemory(f, op);
  f.bind(op.getInductionVars(), indices);
  f.flattenBody(*op.getBody());
  Operation *reduce = op.getBody()->getTerminator();
  Scalars next;
  for (auto [part, region] :
       llvm::zip(reduce->getOperands(), reduce->getRegions())) {
    ArrayRef<Type> types = f.getTypes(part.getType());
    Scalars both(totals.slice(next.size(), types.size()));
    llvm::append_range(both, f.get(part));
    Outcome total = f.inlineRegion(region, both);
    if (total.refusal)
      f.refuse("a reduction is not modelled " + *total.refusal);
    next.append(f.repack(total.scalars, types));
  }
  return next;
}

static Scalars writeNest(Flattener &f, scf::ParallelOp op, Scalars indices,
                         ValueRange totals) {
  size_t axis = indices.size();
  if (axis == op.getNumLoops())
    return writeIteration(f, op, indices, totals);
  auto loop = scf::ForOp::create(
      f, f.getOne(op.getLowerBound()[axis]), f.getOne(op.getUpperBound()[axis]),
      f.getOne(op.getStep()[axis]), totals,
      [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(f);
  f.setInsertionPointToEnd(loop.getBody());
  indices.push_back(loop.getInductionVar());
  scf::YieldOp::create(f, writeNest(f, op, indices, loop.getRegionIterArgs()));
  return loop.getResults();
}

void mgpu::addParallelLoopRules(Rules &rules) {
  rules.add<scf::ParallelOp>([](Flattener &f, scf::ParallelOp op) {
    if (f.kernel && op->hasAttr("mapping"))
      requireOneThread(f, op);
    f.callExtern("mgpui_iterations_enter", {});
    ++f.parallelDepth;
    Scalars totals = writeNest(f, op, {}, f.getAll(op.getInitVals()));
    --f.parallelDepth;
    f.callExtern("mgpui_iterations_leave", {});
    return totals;
  });
}
