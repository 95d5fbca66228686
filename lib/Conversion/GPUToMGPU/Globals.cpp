//===- Globals.cpp - Global variables -------------------------------------===//

#include "GPUToMGPU/Memory.h"
#include "GPUToMGPU/Preparation.h"
#include "LaunchAttributes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mgpu;

namespace {
/// A global of either dialect.
struct Global {
  Operation *op;
  MemRefType type;
  /// Dense elements, a unit for none, or null if it is external.
  Attribute initial;
  bool isConstant;
  int64_t alignment;
  /// Whether code completes its value when the program starts.
  bool isComputed = false;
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
  bool isInConstantSpace = getAddressSpace(global.type) == ConstantSpace;
  bool isConstant = global.isConstant || isInConstantSpace;
  bool isOfHost = !global.op->getParentOfType<gpu::GPUModuleOp>();
  bool isOutlined =
      isOfHost && f.kernel && isa<gpu::LaunchOp>(f.kernel->source);
  if (isOutlined && global.isComputed)
    return Outcome::refuse(
        "in a 'gpu.launch', for an initial value of this form");
  Operation *&copy = isOutlined
                         ? f.outlinedCopies[{global.op, f.kernel->source}]
                         : f.copies[global.op];
  if (!copy) {
    OpBuilder detached(f.getContext());
    copy = memref::GlobalOp::create(
        detached, global.op->getLoc(), name, f.getStringAttr("private"), type,
        global.initial, isConstant && !global.isComputed, nullptr);
    f.target.insert(copy);
  }
  OpBuilder::InsertionGuard guard(f);
  if (f.kernel)
    f.setInsertionPoint(f.kernel->launch);
  Value memref =
      memref::GetGlobalOp::create(f, cast<memref::GlobalOp>(copy).getType(),
                                  SymbolTable::getSymbolName(copy));
  Value address = importMemRef(f, memref, isConstant).aligned;
  if (isInConstantSpace && f.kernel)
    f.callExtern("mgpui_seal", address);
  else if (isOfHost)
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

/// Returns the op that gives all of a global's value, if there is one.
static Operation *findSoleInitializer(LLVM::GlobalOp global) {
  Block *block = global.getInitializerBlock();
  return block && llvm::hasNItems(*block, 2) &&
                 isa<LLVM::ZeroOp, LLVM::UndefOp, LLVM::PoisonOp>(
                     block->front())
             ? &block->front()
             : nullptr;
}

static bool isComputed(LLVM::GlobalOp global) {
  return global.getAddrSpace() != SharedSpace &&
         (global->hasAttr(initializerAttrName) ||
          (global.getInitializerBlock() && !findSoleInitializer(global)));
}

static Outcome getGlobalAddress(Flattener &f, LLVM::GlobalOp global) {
  std::optional<Layout> layout = Layout::get(global.getType());
  if (!layout)
    return Outcome::refuse("on a type without a size");
  ShapedType shape = RankedTensorType::get({layout->bytes}, f.getI8Type());
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(global.getType());
      array && getStorageBits(array.getElementType()) >= 8 &&
      !array.getElementType().isInteger(1))
    shape = shape.clone({static_cast<int64_t>(array.getNumElements())},
                        array.getElementType());
  Attribute initial = global.getValueOrNull();
  Operation *sole = findSoleInitializer(global);
  bool lacksValue = !initial && !global.getInitializerBlock() &&
                    global.getLinkage() != LLVM::Linkage::External;
  if (lacksValue || isa_and_present<LLVM::UndefOp, LLVM::PoisonOp>(sole) ||
      isa_and_present<LLVM::UndefAttr, LLVM::PoisonAttr>(initial)) {
    initial = f.getUnitAttr();
  } else if (global.getInitializerBlock() ||
             isa_and_present<LLVM::ZeroAttr>(initial)) {
    initial = f.getZeroAttr(shape);
  } else if (initial) {
    DenseElementsAttr elements = getElements(initial, layout->bytes);
    if (!elements)
      return Outcome::refuse("for an initial value of this form");
    shape = elements.getType();
    initial = elements;
  }
  auto type = MemRefType::get(shape.getShape(), shape.getElementType(),
                              MemRefLayoutAttrInterface(),
                              f.getI64IntegerAttr(global.getAddrSpace()));
  return getGlobalAddress(
      f,
      {global, type, initial, global.getConstant(),
       static_cast<int64_t>(global.getAlignment().value_or(layout->alignment)),
       isComputed(global)});
}

static Outcome initialize(Flattener &f, LLVM::GlobalOp global) {
  if (auto name =
          global->getAttrOfType<FlatSymbolRefAttr>(initializerAttrName)) {
    auto function =
        f.symbols.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(global, name);
    return function && function.getNumArguments() == 0
               ? f.inlineRegion(function.getBody(), {})
               : Outcome::refuse("without its function");
  }
  if (!f.isModelled(global.getType()))
    return Outcome::refuse("on a type this large");
  // Only the padding of a constant is ever undefined.
  global.getInitializerRegion().walk([&](LLVM::UndefOp padding) {
    padding->setAttr(neverReadAttrName, f.getUnitAttr());
  });
  Outcome address = getGlobalAddress(f, global);
  Outcome value = f.inlineRegion(global.getInitializerRegion(), {});
  if (address.refusal || value.refusal)
    return address.refusal ? address : value;
  store(f, {address.scalars[0]}, global.getType(), value.scalars);
  return {};
}

void mgpu::initializeGlobals(Flattener &f, ModuleOp source) {
  Location outer = f.getLoc();
  source.walk([&](LLVM::GlobalOp global) {
    f.setLoc(global.getLoc());
    if (isComputed(global))
      if (std::optional<std::string> refusal = initialize(f, global).refusal)
        f.refuse("the initial value of '" + global.getName() +
                 "' is not modelled " + *refusal);
  });
  f.setLoc(outer);
}

void mgpu::addGlobalRules(Rules &rules) {
  rules.add<memref::GetGlobalOp>(flattenGetGlobal);
  rules.add<LLVM::AddressOfOp>([](Flattener &f, LLVM::AddressOfOp op) {
    if (LLVM::LLVMFuncOp function = op.getFunction(f.symbols))
      return Outcome(getFunctionAddress(f, function));
    LLVM::GlobalOp global = op.getGlobal(f.symbols);
    return global ? getGlobalAddress(f, global)
                  : Outcome::refuse("for an alias");
  });
}
