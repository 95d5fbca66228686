//===- Verifiers.cpp - Structural checks of ops ---------------------------===//
//
// Hardware limits are not checked here. They are findings of the runtime, so
// that a user can demote them.
//
//===----------------------------------------------------------------------===//

#include "Verifiers.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mgpu;

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

static LogicalResult verifyNoArguments(Operation *op) {
  if (op->getRegion(0).getNumArguments() != 0)
    return op->emitOpError("takes a region without arguments");
  return success();
}

static LogicalResult verifyLaunch(Operation *op) {
  if (op->getParentOfType<LaunchOp>() || op->getParentOfType<LaunchLanesOp>())
    return op->emitOpError("cannot be nested in another launch");
  return verifyNoArguments(op);
}

LogicalResult LaunchLanesOp::verify() { return verifyLaunch(*this); }

LogicalResult LaunchOp::verify() {
  if (getGrid().size() > 3)
    return emitOpError("takes at most 3 grid sizes, found ")
           << getGrid().size();
  ArrayRef<int64_t> cluster = getCluster().value_or(ArrayRef<int64_t>());
  if (cluster.size() > 3 || llvm::any_of(cluster, [](int64_t size) {
        return size < 1 || size > UINT16_MAX;
      }))
    return emitOpError("takes at most 3 cluster sizes, from 1 to ")
           << UINT16_MAX;
  constexpr int64_t maxDevices = 1024;
  int64_t devices = 1;
  for (int64_t size : getDevices()) {
    if (size < 1 || size > maxDevices / devices)
      return emitOpError("takes a mesh of 1 to ") << maxDevices << " devices";
    devices *= size;
  }
  return verifyLaunch(*this);
}

LogicalResult WarpsOp::verify() {
  if ((*this)->getParentOfType<WarpsOp>())
    return emitOpError("cannot be nested in another warp region");
  return verifyNoArguments(*this);
}

LogicalResult ScopeOp::verify() { return verifyNoArguments(*this); }

LogicalResult YieldOp::verify() {
  if (!llvm::equal(getOperandTypes(), (*this)->getParentOp()->getResultTypes()))
    return emitOpError("must yield the result types of its parent");
  return success();
}

//===----------------------------------------------------------------------===//
// Allocations
//===----------------------------------------------------------------------===//

static LogicalResult verifyCollective(Operation *op) {
  if (!op->getParentOfType<LaunchOp>() &&
      !isa<LaunchLanesOp>(op->getParentOp()))
    return op->emitOpError("must be inside the region of an 'mgpu.launch'; "
                           "pass the ref to a function as an argument");
  if (op->getParentOfType<WarpsOp>())
    return op->emitOpError("cannot be inside a warp region");
  return success();
}

/// Keeps every address, and sums of them, far from overflow.
static constexpr uint64_t maxPlacement = uint64_t{1} << 32;

static LogicalResult verifyPlacement(Operation *op, StringRef what,
                                     uint64_t value) {
  if (value > maxPlacement)
    return op->emitOpError() << what << " must be at most " << maxPlacement
                             << ", found " << value;
  return success();
}

static LogicalResult verifyTiling(SmemAllocOp op, ArrayRef<int64_t> tiling) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  if (tiling.size() > shape.size())
    return op.emitOpError("tiles ")
           << tiling.size() << " dimensions of " << shape.size();
  for (auto [size, tile] : llvm::zip(shape.take_back(tiling.size()), tiling))
    if (tile <= 0 || size % tile != 0)
      return op.emitOpError("tile size ")
             << tile << " does not divide " << size;
  return success();
}

LogicalResult SmemAllocOp::verify() {
  if (getTiling() && failed(verifyTiling(*this, *getTiling())))
    return failure();
  if (getSwizzle() && !llvm::is_contained({32U, 64U, 128U}, *getSwizzle()))
    return emitOpError("swizzle must be 32, 64 or 128 bytes, found ")
           << getSwizzleAttr().getInt();
  if (getPadded() && !isa<Float4E2M1FNType>(getType().getElementType()))
    return emitOpError("can pad only 4-bit floats");
  if (getGroup().has_value() != static_cast<bool>(getParentUnion()))
    return emitOpError("takes 'in' and 'group' together");
  if (Value parent = getParentUnion()) {
    if (!parent.getDefiningOp<SmemUnionOp>() ||
        parent.getParentBlock() != (*this)->getBlock())
      return emitOpError("must be in the same scope as its union");
    if (getAddress())
      return emitOpError("cannot have both a union and an address");
  }
  if (std::optional<uint64_t> address = getAddress()) {
    uint64_t unit = getSwizzle().value_or(
        llvm::divideCeil(getStorageBits(getType().getElementType()), 8));
    if (*address % unit != 0)
      return emitOpError("address must be a multiple of ")
             << unit << ", found " << *address;
    if (failed(verifyPlacement(*this, "address", *address)))
      return failure();
  }
  return verifyCollective(*this);
}

LogicalResult SmemUnionOp::verify() {
  if (!llvm::all_of(getResult().getUsers(), llvm::IsaPred<SmemAllocOp>))
    return emitOpError("can be used only by 'mgpu.smem.alloc'");
  return verifyCollective(*this);
}

LogicalResult MBarrierAllocOp::verify() {
  if (getArrivals() && getAddress())
    return emitOpError("cannot place managed barriers");
  if (std::optional<ArrayRef<int64_t>> axes = getCollective()) {
    if (!getArrivals())
      return emitOpError("can make only managed barriers collective");
    if (llvm::any_of(*axes, [](int64_t axis) { return axis < 0 || axis > 2; }))
      return emitOpError("takes the collective axes 0, 1 and 2");
  }
  return failure(
      failed(verifyPlacement(*this, "count", getCount())) ||
      failed(verifyPlacement(*this, "address", getAddress().value_or(0))) ||
      failed(verifyCollective(*this)));
}

/// Each run of an allocation reuses one storage, so an older ref must not
/// survive it.
static LogicalResult verifyRegisterUsers(Operation *op) {
  for (Operation *user : op->getUsers())
    if (!isa<LoadOp, StoreOp, SliceOp, WgmmaOp, CallOpInterface>(user))
      return op->emitOpError("registers cannot be passed to '")
             << user->getName() << "'";
  return success();
}

LogicalResult RegsAllocOp::verify() { return verifyRegisterUsers(*this); }

//===----------------------------------------------------------------------===//
// Views and accesses
//===----------------------------------------------------------------------===//

static LogicalResult verifyBox(Operation *op, ShapedType ref,
                               ValueRange indices, size_t boxRank) {
  if (std::ssize(indices) > ref.getRank())
    return op->emitOpError("has ")
           << indices.size() << " indices for a ref of rank " << ref.getRank();
  if (static_cast<int64_t>(boxRank) > ref.getRank())
    return op->emitOpError("takes a box of rank ")
           << boxRank << " from a ref of rank " << ref.getRank();
  return success();
}

static LogicalResult verifySameElements(Operation *op, Type left, Type right) {
  if (left != right)
    return op->emitOpError("element types differ: ")
           << left << " and " << right;
  return success();
}

static LogicalResult verifyView(Operation *op, ShapedType source,
                                ShapedType result) {
  if (isa<SmemType>(source) != isa<SmemType>(result) ||
      isa<TmemType>(source) != isa<TmemType>(result) ||
      isa<RegsType>(source) != isa<RegsType>(result))
    return op->emitOpError("cannot change the memory space");
  return verifySameElements(op, source.getElementType(),
                            result.getElementType());
}

static LogicalResult verifySizes(Operation *op, ShapedType result,
                                 ValueRange sizes) {
  if (sizes.size() != result.getNumDynamicDims())
    return op->emitOpError("needs ")
           << result.getNumDynamicDims() << " dynamic sizes, found "
           << sizes.size();
  return success();
}

LogicalResult SliceOp::verify() {
  ShapedType source = getSource().getType();
  if (getSteps() && isa<TmemType>(source))
    return emitOpError("takes no steps in tensor memory");
  if (isa<RegsType>(source)) {
    if (getSteps())
      return emitOpError("takes no steps in registers");
    if (failed(verifyRegisterUsers(*this)))
      return failure();
  }
  if (std::optional<ArrayRef<int64_t>> steps = getSteps())
    if (std::ssize(*steps) != getType().getRank() ||
        llvm::any_of(*steps, [](int64_t step) { return step <= 0; }))
      return emitOpError("needs a positive step for each result dimension");
  return failure(
      failed(verifyView(*this, source, getType())) ||
      failed(verifySizes(*this, getType(), getSizes())) ||
      failed(verifyBox(*this, source, getIndices(), getType().getRank())));
}

LogicalResult TransposeOp::verify() {
  ShapedType source = getSource().getType();
  ArrayRef<int64_t> permutation = getPermutation();
  if (std::ssize(permutation) != source.getRank() ||
      !isPermutationVector(permutation))
    return emitOpError("needs a permutation of ")
           << source.getRank() << " dimensions";
  if (!llvm::equal(applyPermutation(source.getShape(), permutation),
                   getType().getShape()))
    return emitOpError("result shape is not the permuted source shape");
  return verifyView(*this, source, getType());
}

LogicalResult ReshapeOp::verify() {
  ShapedType source = getSource().getType();
  if (source.hasStaticShape() && getType().hasStaticShape() &&
      source.getNumElements() != getType().getNumElements())
    return emitOpError("turns ") << source.getNumElements() << " elements into "
                                 << getType().getNumElements();
  return failure(failed(verifyView(*this, source, getType())) ||
                 failed(verifySizes(*this, getType(), getSizes())));
}

LogicalResult mgpu::verifyAccess(Operation *op, ShapedType ref,
                                 ValueRange indices, Type tile) {
  Type element = ref.getElementType();
  if (element.isUnsignedInteger())
    element =
        IntegerType::get(op->getContext(), element.getIntOrFloatBitWidth());
  return failure(
      failed(verifySameElements(op, element, getElementTypeOrSelf(tile))) ||
      failed(verifyBox(op, ref, indices, getTileShape(tile).size())));
}

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getSource().getType(), getIndices(), getType());
}

LogicalResult StoreAsyncOp::verify() {
  return verifyAccess(*this, getTarget().getType(), getIndices(),
                      getValue().getType());
}

LogicalResult TmemLoadOp::verify() {
  return verifyAccess(*this, getSource().getType(), getIndices(), getType());
}

LogicalResult TmemStoreOp::verify() {
  return verifyAccess(*this, getTarget().getType(), getIndices(),
                      getValue().getType());
}

LogicalResult TmemLoadReduceOp::verify() {
  auto tile = dyn_cast<RankedTensorType>(getTile().getType());
  if (!tile || tile.getRank() != 2 || tile.getDimSize(1) == 0 ||
      getReduced().getType() != tile.clone({tile.getDimSize(0)}))
    return emitOpError("gives a matrix, and one element for each of its rows");
  if (getReduction() != Reduction::Min && getReduction() != Reduction::Max)
    return emitOpError("reduces with 'min' or 'max'");
  if (getStorageBits(tile.getElementType()) != 32)
    return emitOpError("reduces 32-bit elements");
  if ((getAbsolute() || getKeepsNaN()) && !tile.getElementType().isF32())
    return emitOpError("takes 'abs' and 'nan' only with floats");
  return verifyAccess(*this, getSource().getType(), getIndices(), tile);
}

LogicalResult RedOp::verify() {
  if (getRelease() && isa<TensorType>(getValue().getType()))
    return emitOpError("can release only with a scalar");
  return verifyAccess(*this, getTarget().getType(), getIndices(),
                      getValue().getType());
}

LogicalResult StoreOp::verify() {
  return verifyAccess(*this, getTarget().getType(), getIndices(),
                      getValue().getType());
}

//===----------------------------------------------------------------------===//
// Barriers and copies
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult verifyPhase(OpT op) {
  if (op.getParity() && op.getPhase())
    return op.emitOpError("takes a parity or a phase, not both");
  return success();
}

LogicalResult MBarrierWaitOp::verify() { return verifyPhase(*this); }
LogicalResult MBarrierTestOp::verify() { return verifyPhase(*this); }

static LogicalResult verifyCopy(Operation *op, ShapedType global,
                                ValueRange indices, ShapedType shared) {
  return failure(failed(verifySameElements(op, global.getElementType(),
                                           shared.getElementType())) ||
                 failed(verifyBox(op, global, indices, shared.getRank())));
}

template <typename OpT>
static LogicalResult verifyInbound(OpT op) {
  return verifyCopy(op, op.getSource().getType(), op.getIndices(),
                    op.getTarget().getType());
}

template <typename OpT>
static LogicalResult verifyOutbound(OpT op) {
  return verifyCopy(op, op.getTarget().getType(), op.getIndices(),
                    op.getSource().getType());
}

LogicalResult TmaLoadOp::verify() {
  if (getNanFill() && !isa<FloatType>(getTarget().getType().getElementType()))
    return emitOpError("can fill only floating-point elements with NaN");
  return verifyInbound(*this);
}

LogicalResult BulkLoadOp::verify() { return verifyInbound(*this); }
LogicalResult TmaStoreOp::verify() { return verifyOutbound(*this); }
LogicalResult BulkStoreOp::verify() { return verifyOutbound(*this); }

static LogicalResult verifyRows(Operation *op, ShapedType global, Value rows,
                                ShapedType shared) {
  if (global.getRank() != 2 || shared.getRank() != 2)
    return op->emitOpError("copies between two matrices");
  if (rows.getType() != getRowsType(shared))
    return op->emitOpError("needs rows of type ") << getRowsType(shared);
  return verifySameElements(op, global.getElementType(),
                            shared.getElementType());
}

LogicalResult TmaGatherOp::verify() {
  return verifyRows(*this, getSource().getType(), getRows(),
                    getTarget().getType());
}

LogicalResult TmaScatterOp::verify() {
  return verifyRows(*this, getTarget().getType(), getRows(),
                    getSource().getType());
}

LogicalResult TmaIm2colOp::verify() {
  ShapedType source = getSource().getType();
  ShapedType target = getTarget().getType();
  int64_t spatial = source.getRank() - 2;
  if (spatial < 1 || target.getRank() != 2)
    return emitOpError("copies from a ref of rank 3 or more to a matrix");
  if (std::ssize(getIndices()) != source.getRank())
    return emitOpError("needs ")
           << source.getRank() << " indices, found " << getIndices().size();
  if (std::ssize(getOffsets()) != spatial ||
      std::ssize(getLower()) != spatial || std::ssize(getUpper()) != spatial)
    return emitOpError("needs 'offsets', 'lower' and 'upper' of length ")
           << spatial << ", one entry for each spatial dimension";
  return verifyInbound(*this);
}

LogicalResult TryCancelOp::verify() {
  ShapedType type = getResponse().getType();
  auto tile = RankedTensorType::get(type.getShape(), type.getElementType());
  if (!isCancelResponse(tile) &&
      tile != RankedTensorType::get({16}, IntegerType::get(getContext(), 8)))
    return emitOpError("writes its response to a '!mgpu.smem<4xi32>' or a "
                       "'!mgpu.smem<16xi8>'");
  return success();
}

LogicalResult CpAsyncOp::verify() {
  if (!llvm::is_contained({4U, 8U, 16U}, getChunk()))
    return emitOpError("chunk must be 4, 8 or 16 bytes, found ")
           << getChunkAttr().getInt();
  return verifyInbound(*this);
}

LogicalResult TmaPrefetchOp::verify() {
  ShapedType source = getSource().getType();
  return failure(
      failed(SmemType::verify([&] { return emitOpError("box: "); }, getBox(),
                              source.getElementType())) ||
      failed(verifyBox(*this, source, getIndices(), getBox().size())));
}

//===----------------------------------------------------------------------===//
// Debugging
//===----------------------------------------------------------------------===//

LogicalResult PrintOp::verify() {
  size_t holes = getFormat().count("{}");
  if (holes != getValues().size())
    return emitOpError("has ")
           << holes << " placeholders for " << getValues().size() << " values";
  return success();
}

LogicalResult ExpectNearOp::verify() {
  if (!isa<FloatType>(getElementTypeOrSelf(getActual())))
    return emitOpError("compares floating-point tiles; use 'mgpu.expect_eq'");
  for (FloatAttr tolerance : {getAtolAttr(), getRtolAttr()})
    if (tolerance && !(tolerance.getValueAsDouble() >= 0))
      return emitOpError("needs tolerances of at least zero");
  return success();
}
