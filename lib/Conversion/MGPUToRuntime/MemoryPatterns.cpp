//===- MemoryPatterns.cpp - Refs and memrefs ------------------------------===//

#include "MGPUToRuntime/CallPatterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mgpu;

/// Fills the dynamic entries of `sizes` from `values`.
static Arguments mix(ArrayRef<int64_t> sizes, ValueRange values) {
  Arguments mixed;
  auto next = values.begin();
  for (int64_t size : sizes)
    mixed.push_back(ShapedType::isDynamic(size) ? Argument(*next++)
                                                : Argument(size));
  return mixed;
}

static Value emitReshape(CallBuilder &emit, Value ref, const Arguments &shape) {
  return emit.call(MGPUI(reshape), {ref, emit.array(shape), shape.size()});
}

static Value emitLoad(CallBuilder &emit, ShapedType type, Value ref,
                      ValueRange indices, Value mask, Type tile,
                      bool clipped = false) {
  return emit.makeTile(tile, [&](Value address) {
    emit.call(clipped ? MGPUI(load_clipped) : MGPUI(load),
              {ref, getStarts(emit, type, indices),
               padWithOnes(emit, type, getTileShape(tile)), emit.readTile(mask),
               address});
  });
}

static Value emitStore(CallBuilder &emit, ShapedType type, Value ref,
                       ValueRange indices, Value mask, Value tile) {
  return emit.call(MGPUI(store),
                   {ref, getStarts(emit, type, indices),
                    padWithOnes(emit, type, getTileShape(tile.getType())),
                    emit.readTile(mask), emit.readTile(tile)});
}

static void addAllocations(CallPatterns &patterns) {
  patterns.add<SmemAllocOp>([](auto op, auto, CallBuilder &emit) {
    ShapedType type = op.getType();
    ArrayRef<int64_t> tiling = op.getTiling().value_or(ArrayRef<int64_t>());
    return emit.call(MGPUI(smem_alloc),
                     {emit.string(op.getName()), CallBuilder::typeCode(type),
                      emit.array(type.getShape()), type.getRank(),
                      emit.array(tiling), tiling.size(),
                      op.getSwizzle().value_or(0), op.getAddress().value_or(0),
                      getStorageBits(op)});
  });
  // Its members have their addresses, and need nothing more from it.
  patterns.add<SmemUnionOp>(
      [](auto, auto, CallBuilder &emit) { return emit.toWord(0); });
  patterns.add<MBarrierAllocOp>([](auto op, auto, CallBuilder &emit) {
    int axes = 0;
    for (int64_t axis : op.getCollective().value_or(ArrayRef<int64_t>()))
      axes |= 1 << axis;
    return emit.call(
        MGPUI(mbarrier_alloc),
        {emit.string(op.getName()), op.getCount(), op.getArrivals().has_value(),
         op.getArrivals().value_or(0), op.getAddress().value_or(0), axes});
  });
  patterns.add<RegsAllocOp>([](auto op, auto, CallBuilder &emit) {
    ShapedType type = op.getType();
    return emit.call(MGPUI(regs_alloc),
                     {emit.string(op.getName()), CallBuilder::typeCode(type),
                      type.getDimSize(0), type.getDimSize(1)});
  });
}

static void addViewsAndAccesses(CallPatterns &patterns) {
  patterns.add<SliceOp>([](auto op, auto in, CallBuilder &emit) {
    ShapedType source = op.getSource().getType();
    int64_t dropped = source.getRank() - op.getType().getRank();
    return emit.call(
        MGPUI(slice),
        {in.getSource(), getStarts(emit, source, in.getIndices()),
         padWithOnes(emit, source, mix(op.getType().getShape(), in.getSizes())),
         padWithOnes(emit, source, op.getSteps().value_or(ArrayRef<int64_t>())),
         (1 << dropped) - 1});
  });
  patterns.add<TransposeOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(transpose),
                     {in.getSource(), emit.array(op.getPermutation())});
  });
  patterns.add<ReshapeOp>([](auto op, auto in, CallBuilder &emit) {
    return emitReshape(emit, in.getSource(),
                       mix(op.getType().getShape(), in.getSizes()));
  });
  patterns.add<LoadOp>([](auto op, auto in, CallBuilder &emit) {
    return emitLoad(emit, op.getSource().getType(), in.getSource(),
                    in.getIndices(), in.getMask(), op.getType(),
                    op.getClipped());
  });
  patterns.add<StoreOp>([](auto op, auto in, CallBuilder &emit) {
    return emitStore(emit, op.getTarget().getType(), in.getTarget(),
                     in.getIndices(), in.getMask(), in.getValue());
  });
}

static std::string getBufferName(Operation *alloc) {
  if (auto name = alloc->getAttrOfType<StringAttr>(MGPUDialect::bufferNameAttr))
    return name.str();
  if (auto position = alloc->getLoc()->findInstanceOf<FileLineColLoc>())
    return "buffer of line " + std::to_string(position.getLine());
  return "buffer";
}

static void addMemRefAllocations(CallPatterns &patterns) {
  auto allocate = [](auto op, auto in, CallBuilder &emit) {
    MemRefType type = op.getType();
    return emit.call(MGPUI(gmem_alloc),
                     {emit.string(getBufferName(op)),
                      CallBuilder::typeCode(type),
                      emit.array(mix(type.getShape(), in.getDynamicSizes())),
                      type.getRank()});
  };
  patterns.add<memref::AllocOp>(allocate);
  patterns.add<memref::AllocaOp>(allocate);
  patterns.add<memref::DeallocOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(gmem_free), {in.getMemref()});
  });
  patterns.add<memref::GetGlobalOp>([](auto op, auto, CallBuilder &emit) {
    auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
        op, op.getNameAttr());
    Value initial;
    int flags = global.getConstant() ? MgpuiGlobalConstant : 0;
    if (auto elements =
            dyn_cast_or_null<DenseElementsAttr>(global.getInitialValueAttr())) {
      if (elements.getElementType().isUnsignedInteger())
        elements = elements.bitcast(emit.builder.getIntegerType(
            elements.getElementType().getIntOrFloatBitWidth()));
      flags |= elements.isSplat() ? MgpuiGlobalSplat : 0;
      initial = arith::ConstantOp::create(
          emit.builder, emit.loc,
          elements.isSplat() ? elements.template getSplatValue<TypedAttr>()
                             : TypedAttr(elements));
    }
    MemRefType type = op.getType();
    return emit.call(MGPUI(gmem_global),
                     {emit.string(op.getName()), CallBuilder::typeCode(type),
                      emit.array(type.getShape()), type.getRank(),
                      emit.readTile(initial), flags});
  });
}

static void addMemRefViews(CallPatterns &patterns) {
  patterns.add<memref::DimOp>([](auto op, auto in, CallBuilder &emit) {
    return emit.fromWord(
        emit.call(MGPUI(ref_size), {in.getSource(), in.getIndex()}),
        op.getType());
  });
  // Every access is checked against the real shape, whatever its type claims.
  patterns.add<memref::CastOp>(
      [](auto, auto in, CallBuilder &) -> Value { return in.getSource(); });
  patterns.add<memref::SubViewOp>([](auto op, auto in, CallBuilder &emit) {
    int64_t dropped = 0;
    llvm::SmallBitVector droppedDims = op.getDroppedDims();
    for (unsigned dim : droppedDims.set_bits())
      dropped |= 1 << dim;
    return emit.call(MGPUI(slice),
                     {in.getSource(),
                      emit.array(mix(op.getStaticOffsets(), in.getOffsets())),
                      emit.array(mix(op.getStaticSizes(), in.getSizes())),
                      emit.array(mix(op.getStaticStrides(), in.getStrides())),
                      dropped});
  });
  patterns.add<memref::TransposeOp>([](auto op, auto in, CallBuilder &emit) {
    Arguments permutation;
    for (AffineExpr dim : op.getPermutation().getResults())
      permutation.push_back(cast<AffineDimExpr>(dim).getPosition());
    return emit.call(MGPUI(transpose), {in.getIn(), emit.array(permutation)});
  });
  patterns.add<memref::ExpandShapeOp>([](auto op, auto in, CallBuilder &emit) {
    return emitReshape(emit, in.getSrc(),
                       mix(op.getStaticOutputShape(), in.getOutputShape()));
  });
  patterns.add<memref::CollapseShapeOp>(
      [](auto op, auto in, CallBuilder &emit) {
        Arguments shape;
        for (const ReassociationIndices &group : op.getReassociationIndices()) {
          Value size = emit.toWord(1);
          for (int64_t dim : group)
            size = arith::MulIOp::create(
                emit.builder, emit.loc, size,
                emit.call(MGPUI(ref_size), {in.getSrc(), dim}));
          shape.push_back(size);
        }
        return emitReshape(emit, in.getSrc(), shape);
      });
}

static void addMemRefAccesses(CallPatterns &patterns) {
  patterns.add<memref::LoadOp>([](auto op, auto in, CallBuilder &emit) {
    return emitLoad(emit, op.getMemRefType(), in.getMemref(), in.getIndices(),
                    nullptr, op.getType());
  });
  patterns.add<memref::StoreOp>([](auto op, auto in, CallBuilder &emit) {
    return emitStore(emit, op.getMemRefType(), in.getMemref(), in.getIndices(),
                     nullptr, in.getValue());
  });
  patterns.add<memref::CopyOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(copy), {in.getSource(), in.getTarget()});
  });
  patterns.add<linalg::FillOp>([](auto, auto in, CallBuilder &emit) {
    return emit.call(MGPUI(fill),
                     {in.getOutputs()[0], emit.readTile(in.getInputs()[0])});
  });
}

void mgpu::populateMemoryPatterns(const TypeConverter &types,
                                  ModuleCalls &calls,
                                  RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  addAllocations(adder);
  addViewsAndAccesses(adder);
  addMemRefAllocations(adder);
  addMemRefViews(adder);
  addMemRefAccesses(adder);
}
