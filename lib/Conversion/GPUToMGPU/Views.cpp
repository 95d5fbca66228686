//===- Views.cpp - Arithmetic on descriptors and pointers -----------------===//

#include "GPUToMGPU/Memory.h"
#include "mgpu/Runtime/ABI.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mgpu;

Descriptor::Descriptor(Flattener &f, MemRefType type, ArrayRef<Value> scalars)
    : type(type),
      element(Layout::get(type.getElementType()).value_or(Layout())),
      space(getAddressSpace(type).value_or(GenericSpace)),
      allocated(scalars[0]), aligned(scalars[1]), offset(scalars[2]),
      sizes(scalars.slice(3, type.getRank())),
      strides(scalars.take_back(type.getRank())) {
  auto prefer = [&](Value &field, int64_t known) {
    if (ShapedType::isStatic(known))
      field = f.integer(known);
  };
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  prefer(offset, knownOffset);
  for (int64_t dim = 0; dim < type.getRank(); ++dim) {
    prefer(sizes[dim], type.getDimSize(dim));
    prefer(strides[dim], knownStrides[dim]);
  }
}

Descriptor::Descriptor(Flattener &f, Value memref)
    : Descriptor(f, cast<MemRefType>(memref.getType()), f.get(memref)) {}

Descriptor Descriptor::at(Flattener &f, MemRefType type, Value address,
                          ValueRange sizes) {
  Scalars fields = {address, address};
  fields.resize(3 + (2 * type.getRank()), f.integer(0));
  Descriptor fresh(f, type, fields);
  fresh.setRowMajor(f, sizes);
  return fresh;
}

Scalars Descriptor::flatten() const {
  Scalars fields = {allocated, aligned, offset};
  fields.append(sizes);
  fields.append(strides);
  return fields;
}

void Descriptor::setRowMajor(Flattener &f, ValueRange shape) {
  sizes = Scalars(shape);
  strides.assign(sizes.size(), f.integer(1));
  for (int64_t dim = std::ssize(sizes) - 1; dim > 0; --dim)
    strides[dim - 1] = f.multiply(strides[dim], sizes[dim]);
}

Value Descriptor::countBytes(Flattener &f) const {
  Value bytes = f.integer(element.bytes);
  for (Value size : sizes)
    bytes = f.multiply(bytes, size);
  if (isPacked(type))
    return f.createOrFold<arith::CeilDivSIOp>(bytes, f.integer(2));
  return bytes;
}

static Value linearizeIndices(Flattener &f, const Descriptor &memref,
                              ValueRange indices) {
  Value position = memref.offset;
  for (auto [index, stride] : llvm::zip(indices, memref.strides))
    position = f.add(position, f.multiply(index, stride));
  return position;
}

Place Descriptor::locate(Flattener &f, ValueRange indices) const {
  return {f.add(aligned, f.multiply(linearizeIndices(f, *this, indices),
                                    f.integer(element.bytes))),
          space, element.alignment};
}

Value mgpu::castAddress(Flattener &f, Value address, unsigned from,
                        unsigned to) {
  auto getBase = [](unsigned space) -> int64_t {
    return space == SharedSpace || space == ClusterSpace ? mgpuiSharedWindow
                                                         : 0;
  };
  return f.add(address, f.integer(getBase(from) - getBase(to)));
}

static Outcome flattenSubView(Flattener &f, memref::SubViewOp op) {
  Descriptor source(f, op.getSource()), view = source;
  view.offset = linearizeIndices(
      f, source, f.getMixed(op.getStaticOffsets(), op.getOffsets()));
  Scalars sizes = f.getMixed(op.getStaticSizes(), op.getSizes());
  Scalars steps = f.getMixed(op.getStaticStrides(), op.getStrides());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  view.sizes.clear();
  view.strides.clear();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (dropped.test(dim))
      continue;
    view.sizes.push_back(sizes[dim]);
    view.strides.push_back(f.multiply(source.strides[dim], steps[dim]));
  }
  return view.flatten();
}

static Outcome flattenView(Flattener &f, memref::ViewOp op) {
  Descriptor source(f, op.getSource());
  Value shift = f.getOne(op.getByteShift());
  bool isRegion = f.kernel && source.space == SharedSpace;
  // A region is known by its start, which must not fold to its source's.
  Value start = isRegion ? arith::AddIOp::create(f, source.aligned, shift)
                         : f.add(source.aligned, shift);
  Descriptor view =
      Descriptor::at(f, op.getType(), start,
                     f.getMixed(op.getType().getShape(), op.getSizes()));
  view.allocated = source.allocated;
  if (isRegion)
    f.kernel->views.push_back({start, view.countBytes(f), "its view"});
  return view.flatten();
}

static Outcome flattenExpand(Flattener &f, memref::ExpandShapeOp op) {
  Descriptor source(f, op.getSrc()), view = source;
  view.sizes = f.getMixed(op.getStaticOutputShape(), op.getOutputShape());
  view.strides.assign(view.sizes.size(), f.integer(1));
  for (auto [group, outer] :
       llvm::zip(op.getReassociationIndices(), source.strides)) {
    Value stride = outer;
    for (int64_t dim : llvm::reverse(group)) {
      view.strides[dim] = stride;
      stride = f.multiply(stride, view.sizes[dim]);
    }
  }
  return view.flatten();
}

static Outcome flattenCollapse(Flattener &f, memref::CollapseShapeOp op) {
  Descriptor source(f, op.getSrc()), view = source;
  view.sizes.clear();
  view.strides.clear();
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Value size = f.integer(1), stride = source.strides[group.front()];
    // The stride of a dimension of size one means nothing.
    for (int64_t dim : group) {
      size = f.multiply(size, source.sizes[dim]);
      stride = f.select(
          f.compare(arith::CmpIPredicate::eq, source.sizes[dim], f.integer(1)),
          stride, source.strides[dim]);
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return view.flatten();
}

/// An unranked memref is a rank, and the address of a descriptor.
static Outcome flattenMemRefCast(Flattener &f, memref::CastOp op) {
  auto from = dyn_cast<MemRefType>(op.getSource().getType());
  auto to = dyn_cast<MemRefType>(op.getType());
  if (from && to)
    return Descriptor(f, op.getSource()).flatten();
  if (!from && !to)
    return f.get(op.getSource());
  size_t count = f.getTypes(from ? from : to).size();
  Type fields = LLVM::LLVMArrayType::get(f.getI64Type(), count);
  if (to)
    return load(f, {f.get(op.getSource())[1], GenericSpace, 8}, fields);
  Value address = allocateOnStack(f, nameAllocation(op.getLoc(), "descriptor"),
                                  f.integer(8 * count), op);
  store(f, {address, GenericSpace, 8}, fields,
        Descriptor(f, op.getSource()).flatten());
  return Scalars{f.integer(from.getRank()), address};
}

static Outcome flattenDim(Flattener &f, memref::DimOp op) {
  Value index = f.getOne(op.getIndex());
  if (isa<UnrankedMemRefType>(op.getSource().getType())) {
    Value offset = f.multiply(f.add(index, f.integer(3)), f.integer(8));
    return load(f, {f.add(f.get(op.getSource())[1], offset), GenericSpace, 8},
                f.getI64Type());
  }
  Descriptor source(f, op.getSource());
  Value chosen = f.integer(0);
  for (auto [dim, size] : llvm::enumerate(source.sizes))
    chosen =
        f.select(f.compare(arith::CmpIPredicate::eq, index, f.integer(dim)),
                 size, chosen);
  return chosen;
}

/// Returns the fields of the descriptor up to its offset, at least.
static Scalars getPointers(Flattener &f, Value memref) {
  if (isa<MemRefType>(memref.getType()))
    return Scalars(f.get(memref));
  return load(f, {f.get(memref)[1], GenericSpace, 8},
              LLVM::LLVMArrayType::get(f.getI64Type(), 3));
}

static Outcome flattenGEP(Flattener &f, LLVM::GEPOp op) {
  if (isa<VectorType>(op.getType()))
    return Outcome::refuse("on vectors");
  Value address = f.getOne(op.getBase());
  Type type = LLVM::LLVMArrayType::get(op.getElemType(), 0);
  for (auto given : op.getIndices()) {
    auto constant = dyn_cast<IntegerAttr>(given);
    Value index = constant ? f.integer(constant.getInt())
                           : f.resize(f.getOne(cast<Value>(given)), 64, true);
    auto record = dyn_cast<LLVM::LLVMStructType>(type);
    if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
      type = array.getElementType();
    else if (auto vector = dyn_cast<VectorType>(type))
      type = vector.getElementType();
    std::optional<Layout> layout = Layout::get(type);
    if (!layout)
      return Outcome::refuse("on a type without a size");
    if (record)
      type = record.getBody()[constant.getInt()];
    address =
        f.add(address, record ? f.integer(layout->offsets[constant.getInt()])
                              : f.multiply(index, f.integer(layout->bytes)));
  }
  return address;
}

/// Front ends cast between a type and what it is lowered to.
static Outcome flattenUnrealizedCast(Flattener &f,
                                     UnrealizedConversionCastOp op) {
  Scalars inputs = f.getAll(op.getInputs());
  SmallVector<Type> types = f.getAllTypes(op.getResultTypes());
  if (types.empty())
    return {};
  if (op.getNumOperands() == 1 && op.getNumResults() == 1) {
    Type from = op.getOperand(0).getType(), to = op.getType(0);
    auto memref = dyn_cast<MemRefType>(to);
    if (isa<MemRefType>(from) && isa<LLVM::LLVMPointerType>(to))
      return Descriptor(f, op.getOperand(0)).locate(f).address;
    if (isa<LLVM::LLVMPointerType>(from) && memref && memref.hasStaticShape())
      return Descriptor::at(f, memref, inputs[0],
                            f.getMixed(memref.getShape(), {}))
          .flatten();
    if (from.isIntOrIndex() && to.isIntOrIndex())
      return inputs;
  }
  auto isNumber = [](Type type) { return type.isIntOrFloat(); };
  TypeRange given = ValueRange(inputs).getTypes();
  if (!llvm::all_of(given, isNumber) || !llvm::all_of(types, isNumber) ||
      countBits(given) != countBits(types))
    return Outcome::refuse("between types of different sizes");
  return inputs;
}

static void addPointerRules(Rules &rules) {
  rules.add<LLVM::GEPOp>(flattenGEP);
  rules.add<UnrealizedConversionCastOp>(flattenUnrealizedCast);
  rules.add<LLVM::AddrSpaceCastOp>([](Flattener &f, auto op) -> Outcome {
    auto from = dyn_cast<LLVM::LLVMPointerType>(op.getArg().getType());
    if (!from)
      return Outcome::refuse("on vectors");
    return castAddress(
        f, f.getOne(op.getArg()), from.getAddressSpace(),
        cast<LLVM::LLVMPointerType>(op.getType()).getAddressSpace());
  });
  rules.add<memref::MemorySpaceCastOp>([](Flattener &f, auto op) -> Outcome {
    if (!isa<MemRefType>(op.getType()))
      return Outcome::refuse("on an unranked memref");
    Descriptor view(f, op.getSource());
    unsigned to = getAddressSpace(op.getType()).value_or(GenericSpace);
    view.allocated = castAddress(f, view.allocated, view.space, to);
    view.aligned = castAddress(f, view.aligned, view.space, to);
    return view.flatten();
  });
  rules.add<memref::ExtractAlignedPointerAsIndexOp>(
      [](Flattener &f, auto op) { return getPointers(f, op.getSource())[1]; });
}

void mgpu::addViewRules(Rules &rules) {
  addPointerRules(rules);
  rules.add<memref::SubViewOp>(flattenSubView);
  rules.add<memref::ExpandShapeOp>(flattenExpand);
  rules.add<memref::CollapseShapeOp>(flattenCollapse);
  rules.add<memref::CastOp>(flattenMemRefCast);
  rules.add<memref::DimOp>(flattenDim);
  rules.add<memref::AssumeAlignmentOp>([](Flattener &f, auto op) {
    Value rest = f.createOrFold<arith::AndIOp>(
        Descriptor(f, op.getMemref()).locate(f).address,
        f.integer(op.getAlignment() - 1));
    if (!isPacked(op.getType()))
      f.require(f.compare(arith::CmpIPredicate::eq, rest, f.integer(0)),
                "the memref lacks the alignment that is assumed");
    return f.get(op.getMemref());
  });
  rules.add<memref::DistinctObjectsOp>(
      [](Flattener &f, Operation *op) { return f.getAll(op->getOperands()); });
  rules.add<memref::RankOp>([](Flattener &f, memref::RankOp op) {
    auto type = dyn_cast<MemRefType>(op.getMemref().getType());
    return type ? f.integer(type.getRank()) : f.getOne(op.getMemref());
  });
  rules.add<memref::TransposeOp>([](Flattener &f, memref::TransposeOp op) {
    Descriptor source(f, op.getIn()), view = source;
    for (size_t dim = 0; dim < view.sizes.size(); ++dim) {
      unsigned from = op.getPermutation().getDimPosition(dim);
      view.sizes[dim] = source.sizes[from];
      view.strides[dim] = source.strides[from];
    }
    return view.flatten();
  });
  rules.add<memref::ViewOp>(flattenView);
  rules.add<vector::TypeCastOp>([](Flattener &f, vector::TypeCastOp op) {
    MemRefType type = op.getResultMemRefType();
    return Descriptor::at(f, type,
                          Descriptor(f, op.getMemref()).locate(f).address,
                          f.getMixed(type.getShape(), {}))
        .flatten();
  });
  rules.add<memref::ReinterpretCastOp>([](Flattener &f, auto op) {
    Scalars fields = getPointers(f, op.getSource());
    fields.truncate(2);
    fields.append(f.getMixed(op.getStaticOffsets(), op.getOffsets()));
    fields.append(f.getMixed(op.getStaticSizes(), op.getSizes()));
    fields.append(f.getMixed(op.getStaticStrides(), op.getStrides()));
    return fields;
  });
  rules.add<memref::ExtractStridedMetadataOp>([](Flattener &f, auto op) {
    Scalars fields = Descriptor(f, op.getSource()).flatten();
    // The base is a memref of its own, at offset zero.
    fields.insert(fields.begin() + 2, f.integer(0));
    return fields;
  });
}
