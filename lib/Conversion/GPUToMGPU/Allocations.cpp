//===- Allocations.cpp - Allocations and globals --------------------------===//
//
// The host's allocations stay memrefs where they can, so that findings give
// their names and shapes.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mgpu;

/// Far more than a lane or a block has, and too little to overflow.
static constexpr int64_t maxKernelBytes = 1 << 24;
/// Front ends put it on an allocation that stands for a buffer of theirs.
static constexpr StringLiteral managedAttrName = "mgpu.managed";
/// They put this on one that a launch would copy into its parameters.
static constexpr StringLiteral parameterAttrName = "mgpu.parameter";

std::string mgpu::nameAllocation(Location loc, StringRef kind) {
  if (auto position = loc->findInstanceOf<FileLineColLoc>())
    return (kind + " of line " + Twine(position.getLine())).str();
  return kind.str();
}

std::string mgpu::getGivenName(Operation *alloc) {
  auto name = alloc->getAttrOfType<StringAttr>(MGPUDialect::bufferNameAttr);
  return name ? name.str() : nameAllocation(alloc->getLoc(), "buffer");
}

MemRefType mgpu::getHostType(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref || !memref.getLayout().isIdentity() ||
      memref.getRank() > maxRefRank ||
      getStorageBits(memref.getElementType()) == 0)
    return nullptr;
  return MemRefType::get(memref.getShape(), memref.getElementType());
}

bool mgpu::isPacked(Type memref) {
  return isa<MemRefType>(memref) &&
         getStorageBits(cast<MemRefType>(memref).getElementType()) == 4;
}

static Value takeAddress(Flattener &f, Value ref, bool isReadOnly = false) {
  return AddressOfOp::create(f, f.getI64Type(), ref,
                             isReadOnly ? f.getUnitAttr() : UnitAttr());
}

Descriptor mgpu::importMemRef(Flattener &f, Value memref, bool isReadOnly) {
  auto type = cast<MemRefType>(memref.getType());
  Scalars sizes;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    sizes.push_back(
        ShapedType::isStatic(size)
            ? f.integer(size)
            : arith::IndexCastOp::create(
                  f, f.getI64Type(), memref::DimOp::create(f, memref, dim)));
  Value address = takeAddress(f, memref, isReadOnly);
  f.memrefs[address] = {memref, sizes};
  return Descriptor::at(f, type, address, sizes);
}

static Value allocateMemRef(Flattener &f, StringRef name, MemRefType type,
                            ValueRange sizes) {
  Scalars dynamicSizes;
  for (auto [known, size] : llvm::zip(type.getShape(), sizes))
    if (ShapedType::isDynamic(known))
      dynamicSizes.push_back(f.toIndex(size));
  auto alloc = memref::AllocOp::create(f, getHostType(type), dynamicSizes);
  alloc->setAttr(MGPUDialect::bufferNameAttr, f.getStringAttr(name));
  return alloc;
}

Value mgpu::findHostMemRef(Flattener &f, const Descriptor &descriptor) {
  auto [whole, sizes] = f.memrefs.lookup(descriptor.aligned);
  return whole && whole.getType() == getHostType(descriptor.type) &&
                 sizes == descriptor.sizes
             ? whole
             : nullptr;
}

Value mgpu::exportMemRef(Flattener &f, const Descriptor &descriptor) {
  if (Value whole = findHostMemRef(f, descriptor))
    return whole;
  Value copy = allocateMemRef(f, "result", descriptor.type, descriptor.sizes);
  f.callExtern("mgpui_synchronize", {});
  copyByDriver(f, descriptor, importMemRef(f, copy, false));
  return copy;
}

void mgpu::markMemory(Flattener &f, Value address, StringRef property,
                      bool holds) {
  if (!f.kernel && (f.hasHostMemory || property != "pageable"))
    f.callExtern("mgpui_mark", {address, f.integer(holds)}, {},
                 f.getStringAttr(property));
}

void mgpu::declareAlignment(Flattener &f, Value address, int64_t alignment,
                            Type element) {
  // That of a tensor map.
  constexpr int64_t mostNeeded = 128;
  if (alignment == 0)
    alignment = Layout::get(element).value_or(Layout()).alignment;
  if (alignment < mostNeeded)
    f.callExtern("mgpui_declare_alignment", {address, f.integer(alignment)});
}

static Value allocateBytes(Flattener &f, StringRef name, Value bytes) {
  return f.callExtern("malloc", bytes, f.getI64Type(), f.getStringAttr(name))
      .front();
}

Value mgpu::allocateOnHost(Flattener &f, StringRef name, Value bytes,
                           Operation *op) {
  Value address = allocateBytes(f, name, bytes);
  if (op && op->hasAttr(parameterAttrName))
    markMemory(f, address, "parameter");
  else if (!op || !op->hasAttr(managedAttrName))
    markMemory(f, address, "pageable");
  return address;
}

std::optional<int64_t> mgpu::countStaticBytes(MemRefType type) {
  std::optional<Layout> element = Layout::get(type.getElementType());
  if (!element || !type.hasStaticShape() || !type.getLayout().isIdentity())
    return std::nullopt;
  uint64_t bytes = element->bytes;
  for (int64_t size : type.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return bytes <= maxKernelBytes ? std::optional<int64_t>(bytes) : std::nullopt;
}

Outcome mgpu::allocateInKernel(Flattener &f, StringRef name, MemRefType type,
                               int64_t alignment, Operation *op) {
  std::optional<int64_t> bytes = countStaticBytes(type);
  if (!bytes)
    return Outcome::refuse("in a kernel, unless its memory has a static size "
                           "of at most 16 MiB and the identity layout");
  Value address = getAddressSpace(type) == SharedSpace
                      ? allocateShared(f, name, type, alignment)
                      : allocateOnStack(f, name, f.integer(*bytes), op);
  if (getAddressSpace(type) != SharedSpace)
    declareAlignment(f, address, alignment, type.getElementType());
  return Descriptor::at(f, type, address, f.getMixed(type.getShape(), {}))
      .flatten();
}

static Outcome allocate(Flattener &f, Operation *op, ValueRange dynamicSizes,
                        int64_t alignment) {
  auto type = cast<MemRefType>(op->getResult(0).getType());
  std::string name = getGivenName(op);
  bool isShared = getAddressSpace(type) == SharedSpace;
  if (f.kernel && (isShared || isa<memref::AllocaOp>(op)))
    return allocateInKernel(f, name, type, alignment, op);
  if (f.kernel || isShared)
    return Outcome::refuse(f.kernel ? "in a kernel"
                                    : "for shared memory in host code");
  if (!type.getLayout().isIdentity())
    return Outcome::refuse("with a layout");
  Scalars sizes = f.getMixed(type.getShape(), dynamicSizes);
  Descriptor fresh = Descriptor::at(f, type, f.integer(0), sizes);
  if (getHostType(type))
    fresh = importMemRef(f, allocateMemRef(f, name, type, sizes), false);
  else
    fresh.allocated = fresh.aligned =
        allocateBytes(f, name, fresh.countBytes(f));
  auto onDevice = dyn_cast<gpu::AllocOp>(op);
  if (onDevice ? !onDevice.getHostShared() : !op->hasAttr(managedAttrName))
    markMemory(f, fresh.aligned, onDevice ? "device" : "pageable");
  return fresh.flatten();
}

static Outcome deallocate(Flattener &f, Value memref, StringRef function) {
  if (!isa<MemRefType>(memref.getType()))
    return Outcome::refuse("on an unranked memref");
  if (getAddressSpace(memref.getType()) != SharedSpace)
    f.callExtern(function, f.getOne(memref));
  return {};
}

namespace {
/// A global of either dialect.
struct Global {
  Operation *op;
  MemRefType type;
  /// Dense elements, a unit for none, or null if it is external.
  Attribute initial;
  bool isConstant;
  int64_t alignment;
};
} // namespace

static Outcome getGlobalAddress(Flattener &f, const Global &global) {
  StringRef name = SymbolTable::getSymbolName(global.op);
  if (getAddressSpace(global.type) == SharedSpace) {
    if (!f.kernel)
      return Outcome::refuse("for shared memory in host code");
    if (countStaticBytes(global.type) == 0)
      return getDynamicShared(f, global.alignment, !global.initial);
    Value &address = f.kernel->globals[global.op];
    if (!address)
      address =
          allocateShared(f, name, global.type, global.alignment, global.op);
    return address ? Outcome(address) : Outcome::refuse("for one this large");
  }
  if (!global.initial)
    return Outcome::refuse("for '" + name + "', which has no definition");
  MemRefType type = getHostType(global.type);
  if (!type) {
    std::optional<int64_t> bytes = countStaticBytes(global.type);
    if (!bytes || !isa<UnitAttr>(global.initial))
      return Outcome::refuse("for an initial value of this type");
    type = MemRefType::get({*bytes}, f.getI8Type());
  }
  constexpr unsigned constantSpace = 4;
  bool isConstant =
      global.isConstant || getAddressSpace(global.type) == constantSpace;
  bool isOfHost = !global.op->getParentOfType<gpu::GPUModuleOp>();
  Operation *&copy =
      isOfHost && f.kernel && isa<gpu::LaunchOp>(f.kernel->source)
          ? f.outlinedCopies[{global.op, f.kernel->source}]
          : f.copies[global.op];
  if (!copy) {
    OpBuilder detached(f.getContext());
    copy = memref::GlobalOp::create(detached, global.op->getLoc(), name,
                                    f.getStringAttr("private"), type,
                                    global.initial, isConstant, nullptr);
    f.target.insert(copy);
  }
  OpBuilder::InsertionGuard guard(f);
  if (f.kernel)
    f.setInsertionPoint(f.kernel->launch);
  Value memref =
      memref::GetGlobalOp::create(f, cast<memref::GlobalOp>(copy).getType(),
                                  SymbolTable::getSymbolName(copy));
  Value address = importMemRef(f, memref, isConstant).aligned;
  markMemory(f, address, "pageable");
  declareAlignment(f, address, global.alignment, global.type.getElementType());
  return address;
}

static Outcome flattenGetGlobal(Flattener &f, memref::GetGlobalOp op) {
  auto global =
      f.symbols.lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
  MemRefType type = op.getType();
  Attribute initial = global.getInitialValueAttr();
  // MLIR defines a private one in any case.
  if (!initial && global.isPrivate() && getAddressSpace(type) == SharedSpace)
    initial = f.getUnitAttr();
  Outcome address = getGlobalAddress(
      f, {global, type, initial, global.getConstant(),
          static_cast<int64_t>(global.getAlignment().value_or(0))});
  if (address.refusal)
    return address;
  return Descriptor::at(f, type, address.scalars[0],
                        f.getMixed(type.getShape(), {}))
      .flatten();
}

/// Returns null if `value` is not plain elements that fill `bytes`.
static DenseElementsAttr getElements(Attribute value, int64_t bytes) {
  Builder b(value.getContext());
  auto elements = dyn_cast<DenseElementsAttr>(value);
  if (auto text = dyn_cast<StringAttr>(value))
    elements = DenseElementsAttr::get(
        RankedTensorType::get({std::ssize(text.getValue())}, b.getI8Type()),
        ArrayRef(text.data(), text.size()));
  else if (isa<IntegerAttr, FloatAttr>(value))
    elements = DenseElementsAttr::get(
        RankedTensorType::get({}, cast<TypedAttr>(value).getType()), value);
  if (!elements)
    return nullptr;
  ArrayRef<int64_t> shape = elements.getType().getShape();
  Type element = elements.getElementType();
  if (getStorageBits(element) * elements.size() != 8 * bytes)
    return nullptr;
  return elements.reshape(RankedTensorType::get(shape, element));
}

static Outcome flattenAddressOf(Flattener &f, LLVM::AddressOfOp op) {
  LLVM::GlobalOp global = op.getGlobal(f.symbols);
  if (!global)
    return Outcome::refuse("for a function or an alias");
  std::optional<Layout> layout = Layout::get(global.getType());
  if (!layout)
    return Outcome::refuse("on a type without a size");
  ShapedType shape = RankedTensorType::get({layout->bytes}, f.getI8Type());
  Attribute initial = global.getValueOrNull();
  Block *initializer = global.getInitializerBlock();
  if (initializer && isa<LLVM::ZeroOp>(initializer->front()) &&
      llvm::hasNItems(*initializer, 2)) {
    initial = f.getZeroAttr(shape);
  } else if (initial || initializer) {
    DenseElementsAttr elements =
        initial ? getElements(initial, layout->bytes) : nullptr;
    if (!elements)
      return Outcome::refuse("for an initial value of this form");
    shape = elements.getType();
    initial = elements;
  } else if (global.getLinkage() != LLVM::Linkage::External) {
    initial = f.getUnitAttr();
  }
  auto type = MemRefType::get(shape.getShape(), shape.getElementType(),
                              MemRefLayoutAttrInterface(),
                              f.getI64IntegerAttr(global.getAddrSpace()));
  return getGlobalAddress(
      f, {global, type, initial, global.getConstant(),
          static_cast<int64_t>(
              global.getAlignment().value_or(layout->alignment))});
}

void mgpu::addAllocationRules(Rules &rules) {
  rules.add<memref::AllocOp, memref::AllocaOp>([](Flattener &f, auto op) {
    return allocate(f, op, op.getDynamicSizes(), op.getAlignment().value_or(0));
  });
  rules.add<gpu::AllocOp>([](Flattener &f, gpu::AllocOp op) {
    return allocate(f, op, op.getDynamicSizes(), 0);
  });
  rules.add<memref::DeallocOp>([](Flattener &f, memref::DeallocOp op) {
    return deallocate(f, op.getMemref(), "free");
  });
  rules.add<gpu::DeallocOp>([](Flattener &f, gpu::DeallocOp op) {
    return deallocate(f, op.getMemref(), "mgpui_device_free");
  });
  rules.add<gpu::HostRegisterOp, gpu::HostUnregisterOp>(
      [](Flattener &f, Operation *op) {
        Place descriptor{f.get(op->getOperand(0))[1], GenericSpace, 8};
        markMemory(f, load(f, descriptor, f.getI64Type()).front(), "registered",
                   isa<gpu::HostRegisterOp>(op));
        return Outcome();
      });
  rules.add<memref::GetGlobalOp>(flattenGetGlobal);
  rules.add<LLVM::AddressOfOp>(flattenAddressOf);
  rules.add<gpu::DynamicSharedMemoryOp>([](Flattener &f, auto op) -> Outcome {
    if (!f.kernel)
      return Outcome::refuse("in host code");
    Value start = getDynamicShared(f, 0, /*isExternal=*/false);
    return Descriptor::at(f, op.getType(), start, f.kernel->dynamic->bytes)
        .flatten();
  });
  rules.add<AddressOfOp>([](Flattener &f, AddressOfOp op) -> Value {
    if (!isa<MemRefType>(op.getRef().getType()))
      return takeAddress(f, f.getOne(op.getRef()));
    Place start = Descriptor(f, op.getRef()).locate(f);
    return castAddress(f, start.address, start.space, GenericSpace);
  });
}
