//===- Allocations.cpp - Allocations --------------------------------------===//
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
  noteForIterations(f, Touch::Allocate, address, bytes);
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
  if (f.kernel && (isShared || isa<memref::AllocaOp>(op))) {
    Outcome fresh = allocateInKernel(f, name, type, alignment, op);
    if (isShared && !fresh.refusal)
      noteForIterations(
          f, Touch::Allocate,
          castAddress(f, fresh.scalars[0], SharedSpace, GenericSpace),
          f.integer(countStaticBytes(type).value_or(0)));
    return fresh;
  }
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
  noteForIterations(f, Touch::Allocate, fresh.aligned, fresh.countBytes(f));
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
