//===- Bounds.cpp - Keeps an access inside its memref and its views -------===//
//
// The runtime knows only allocations. So each access compares its indices with
// the sizes of its memref, and with those of the memrefs that it is a view of.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Bounds.h"

#include "GPUToMGPU/Preparation.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

/// Marks a prefetch that stands for an access, and holds its length.
static constexpr StringLiteral probeAttrName = "mgpu.probe";

namespace {
/// An index that must be below a size.
struct Limit {
  size_t dim;
  Value index, size;
};

class Limits {
public:
  explicit Limits(Flattener &f) : f(f), isBroken(f.integer(0, 1)) {}

  void add(Value memref, size_t dim, Value index);
  /// Follows an element up through the views that lead to `memref`.
  void addSources(Value memref, Scalars indices);
  /// Adds the first and the last element of `memref`, unless it is empty.
  void addWhole(Value memref);

  /// Runs `report` if one is broken.
  void otherwise(function_ref<void()> report);
  void reportAccess(const Place &place, int64_t bytes);

private:
  Scalars mapToSource(memref::SubViewOp op, ValueRange indices);
  Scalars mapToSource(memref::ViewOp op, ValueRange indices);
  Scalars mapToSource(memref::TransposeOp op, ValueRange indices);
  Scalars mapToSource(memref::ExpandShapeOp op, ValueRange indices);
  Scalars mapToSource(memref::CollapseShapeOp op, ValueRange indices);

  Flattener &f;
  SmallVector<Limit> limits;
  Value isBroken;
};
} // namespace

/// Returns null unless each element of `memref` is one of another memref.
static Value getViewSource(Value memref) {
  Operation *op = memref.getDefiningOp();
  bool isView =
      isa_and_nonnull<memref::SubViewOp, memref::ViewOp, memref::TransposeOp,
                      memref::ExpandShapeOp, memref::CollapseShapeOp,
                      memref::CastOp, memref::MemorySpaceCastOp,
                      memref::AssumeAlignmentOp>(op);
  return isView && isa<MemRefType>(op->getOperand(0).getType())
             ? op->getOperand(0)
             : nullptr;
}

/// Dynamic shared memory ends where the launch says, which the runtime checks.
static bool isDynamicShared(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  return memref.getDefiningOp<gpu::DynamicSharedMemoryOp>() ||
         (getAddressSpace(type) == SharedSpace &&
          llvm::is_contained(type.getShape(), 0) &&
          memref.getDefiningOp<memref::GetGlobalOp>());
}

/// MLIR's verifier has checked the other dimensions.
static bool mayOverhang(memref::SubViewOp op, size_t dim) {
  return op.isDynamicOffset(dim) || op.isDynamicSize(dim) ||
         op.isDynamicStride(dim) || op.getSourceType().isDynamicDim(dim);
}

/// Returns whether `memref`, or a view that leads to it, may leave its source.
static bool mayOverhang(Value memref) {
  for (; Value source = getViewSource(memref); memref = source) {
    if (memref.getDefiningOp<memref::ViewOp>())
      return !isDynamicShared(source) && !isPacked(memref.getType());
    auto op = memref.getDefiningOp<memref::SubViewOp>();
    if (op && llvm::any_of(llvm::seq(op.getSourceType().getRank()),
                           [&](size_t dim) { return mayOverhang(op, dim); }))
      return true;
  }
  return false;
}

/// Returns whether indices inside all its views are inside its allocation.
static bool isViewOfAllocation(Value memref) {
  while (Value source = getViewSource(memref))
    memref = source;
  if (Operation *op = memref.getDefiningOp())
    return isDynamicShared(memref) ||
           isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(op);
  return isa<gpu::LaunchOp, gpu::GPUFuncOp>(
      memref.getParentBlock()->getParentOp());
}

void Limits::add(Value memref, size_t dim, Value index) {
  if (isDynamicShared(memref))
    return;
  Value size = Descriptor(f, memref).sizes[dim];
  Value isOutside = f.compare(arith::CmpIPredicate::uge, index, size);
  if (matchPattern(isOutside, m_Zero()))
    return;
  limits.push_back({dim, index, size});
  isBroken = f.createOrFold<arith::OrIOp>(isOutside, isBroken);
}

Scalars Limits::mapToSource(memref::SubViewOp op, ValueRange indices) {
  Scalars mapped = f.getMixed(op.getStaticOffsets(), op.getOffsets());
  Scalars steps = f.getMixed(op.getStaticStrides(), op.getStrides());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  auto next = indices.begin();
  for (auto [dim, index] : llvm::enumerate(mapped)) {
    if (!dropped.test(dim))
      index = f.add(index, f.multiply(*next++, steps[dim]));
    if (mayOverhang(op, dim))
      add(op.getSource(), dim, index);
  }
  return mapped;
}

Scalars Limits::mapToSource(memref::ViewOp op, ValueRange indices) {
  Descriptor view(f, op.getResult());
  view.aligned = f.getOne(op.getByteShift());
  Value first = view.locate(f, indices).address;
  add(op.getSource(), 0, first);
  add(op.getSource(), 0, f.add(first, f.integer(view.element.bytes - 1)));
  return {first};
}

Scalars Limits::mapToSource(memref::TransposeOp op, ValueRange indices) {
  Scalars mapped(indices.size());
  for (auto [dim, index] : llvm::enumerate(indices))
    mapped[op.getPermutation().getDimPosition(dim)] = index;
  return mapped;
}

Scalars Limits::mapToSource(memref::ExpandShapeOp op, ValueRange indices) {
  Scalars sizes = Descriptor(f, op.getResult()).sizes, mapped;
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Value &index = mapped.emplace_back(f.integer(0));
    for (int64_t dim : group)
      index = f.add(f.multiply(index, sizes[dim]), indices[dim]);
  }
  return mapped;
}

Scalars Limits::mapToSource(memref::CollapseShapeOp op, ValueRange indices) {
  Scalars sizes = Descriptor(f, op.getSrc()).sizes;
  Scalars mapped(sizes.size(), f.integer(0));
  for (auto [group, index] : llvm::zip(op.getReassociationIndices(), indices)) {
    Value rest = index;
    for (int64_t dim : llvm::reverse(llvm::drop_begin(group))) {
      Value size = f.createOrFold<arith::MaxUIOp>(sizes[dim], f.integer(1));
      mapped[dim] = f.createOrFold<arith::RemUIOp>(rest, size);
      rest = f.createOrFold<arith::DivUIOp>(rest, size);
    }
    mapped[group.front()] = rest;
  }
  return mapped;
}

void Limits::addSources(Value memref, Scalars indices) {
  for (; mayOverhang(memref); memref = getViewSource(memref))
    TypeSwitch<Operation *>(memref.getDefiningOp())
        .Case<memref::SubViewOp, memref::ViewOp, memref::TransposeOp,
              memref::ExpandShapeOp, memref::CollapseShapeOp>(
            [&](auto op) { indices = mapToSource(op, indices); });
}

void Limits::addWhole(Value memref) {
  Scalars sizes = Descriptor(f, memref).sizes, last;
  for (Value size : sizes)
    last.push_back(f.add(size, f.integer(-1)));
  addSources(memref, Scalars(sizes.size(), f.integer(0)));
  addSources(memref, last);
  for (Value size : sizes)
    isBroken = f.createOrFold<arith::AndIOp>(
        isBroken, f.compare(arith::CmpIPredicate::sgt, size, f.integer(0)));
}

void Limits::otherwise(function_ref<void()> report) {
  if (matchPattern(isBroken, m_Zero()))
    return;
  f.when(isBroken, [&] {
    report();
    return Scalars();
  });
}

void Limits::reportAccess(const Place &place, int64_t bytes) {
  if (limits.empty())
    return;
  Scalars inputs = {castAddress(f, place.address, place.space, GenericSpace),
                    f.integer(bytes)};
  for (const Limit &limit : limits)
    inputs.append({f.integer(limit.dim), limit.index, limit.size});
  otherwise([&] { f.callExtern("mgpui_report_index", inputs); });
}

Place mgpu::locateChecked(Flattener &f, Value memref, ValueRange indices,
                          int64_t length) {
  Descriptor descriptor(f, memref);
  Limits limits(f);
  for (auto [dim, index] : llvm::enumerate(indices))
    limits.add(memref, dim, index);
  limits.addSources(memref, indices);
  if (length > 1 && !indices.empty()) {
    Scalars last = indices;
    last.back() = f.add(last.back(), f.integer(length - 1));
    limits.add(memref, last.size() - 1, last.back());
    limits.addSources(memref, last);
  }
  Place place = descriptor.locate(f, indices);
  place.isBounded = isViewOfAllocation(memref);
  limits.reportAccess(place, length * descriptor.element.bytes);
  return place;
}

Place mgpu::locateGathered(Flattener &f, Value memref, ValueRange indices) {
  Descriptor descriptor(f, memref);
  if (indices.size() <= 1 || !descriptor.type.getLayout().isIdentity())
    return locateChecked(f, memref, indices);
  Scalars carried = indices;
  for (size_t dim = carried.size() - 1; dim > 0; --dim) {
    Value size =
        f.createOrFold<arith::MaxSIOp>(descriptor.sizes[dim], f.integer(1));
    Value rows = f.createOrFold<arith::FloorDivSIOp>(carried[dim], size);
    carried[dim - 1] = f.add(carried[dim - 1], rows);
    carried[dim] =
        f.createOrFold<arith::SubIOp>(carried[dim], f.multiply(rows, size));
  }
  return locateChecked(f, memref, carried);
}

void mgpu::checkWhole(Flattener &f, Value memref) {
  if (!mayOverhang(memref))
    return;
  Limits limits(f);
  limits.addWhole(memref);
  limits.reportAccess(Descriptor(f, memref).locate(f), 1);
}

void mgpu::checkEscapes(Flattener &f, Operation *op) {
  auto cast = dyn_cast<memref::CastOp>(op);
  if (!op->hasTrait<OpTrait::IsTerminator>() &&
      !isa<CallOpInterface, RegionBranchOpInterface, gpu::LaunchFuncOp,
           arith::SelectOp, UnrealizedConversionCastOp, AddressOfOp,
           memref::DistinctObjectsOp, memref::ExtractStridedMetadataOp>(op) &&
      !(cast && isa<UnrankedMemRefType>(cast.getType())))
    return;
  for (Value operand : op->getOperands()) {
    if (!isa<MemRefType>(operand.getType()) ||
        !f.isModelled(operand.getType()) || !mayOverhang(operand))
      continue;
    Limits limits(f);
    limits.addWhole(operand);
    limits.otherwise([&] {
      f.leaveOpen("this takes a view that reaches outside its source, and "
                  "accesses to that part are not checked");
    });
  }
}

/// Stands for an access to `length` elements from `indices` on.
static void addProbe(Operation *op, Value memref, ValueRange indices,
                     int64_t length) {
  OpBuilder b(op);
  memref::PrefetchOp::create(b, op->getLoc(), memref, indices, false, 0, true)
      ->setAttr(probeAttrName, b.getI64IntegerAttr(length));
}

template <typename OpT>
static void probeMatrix(OpT op, Value memref, Type matrix) {
  auto type = cast<MemRefType>(memref.getType());
  SmallVector<int64_t> shape(cast<gpu::MMAMatrixType>(matrix).getShape());
  if (op.getTranspose())
    std::swap(shape[0], shape[1]);
  SmallVector<Value> indices = op.getIndices();
  // Any other distance between the rows lays a new shape over the memref.
  if (type.getRank() < 2 || !type.isStrided() ||
      isa<VectorType>(type.getElementType()) ||
      op.getLeadDimension() != type.getStridesAndOffset().first.end()[-2])
    return addProbe(op, memref, indices, 1);
  addProbe(op, memref, indices, shape[1]);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  indices.end()[-2] = arith::AddIOp::create(
      b, indices.end()[-2], arith::ConstantIndexOp::create(b, shape[0] - 1));
  addProbe(op, memref, indices, shape[1]);
}

void mgpu::probeIndexedAccesses(ModuleOp module) {
  module.walk([](Operation *any) {
    TypeSwitch<Operation *>(any)
        .Case([](nvgpu::DeviceAsyncCopyOp op) {
          int64_t length = op.getDstElements().getSExtValue();
          addProbe(op, op.getDst(), op.getDstIndices(), length);
          // A copy that fills with zeros may read nothing.
          if (!op.getSrcElements())
            addProbe(op, op.getSrc(), op.getSrcIndices(), length);
        })
        .Case([](nvgpu::LdMatrixOp op) {
          // With fewer tiles, the indices of some lanes do not count.
          if (op.getNumTiles() == 4)
            addProbe(op, op.getSrcMemref(), op.getIndices(), 1);
        })
        .Case([](gpu::SubgroupMmaLoadMatrixOp op) {
          probeMatrix(op, op.getSrcMemref(), op.getType());
        })
        .Case([](gpu::SubgroupMmaStoreMatrixOp op) {
          probeMatrix(op, op.getDstMemref(), op.getSrc().getType());
        });
  });
}

void mgpu::addBoundsRules(Rules &rules) {
  rules.add<memref::PrefetchOp>([](Flattener &f, memref::PrefetchOp op) {
    auto length = op->getAttrOfType<IntegerAttr>(probeAttrName);
    if (length && !isPacked(op.getMemRefType()))
      locateChecked(f, op.getMemref(), f.getAll(op.getIndices()),
                    length.getInt());
    return Outcome();
  });
}
