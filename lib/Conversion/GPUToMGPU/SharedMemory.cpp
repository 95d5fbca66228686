//===- SharedMemory.cpp - Lays out and guards a kernel's shared memory ----===//
//
// ptxas places the static variables in the order of their declarations, each no
// more aligned than it asks to be, and the dynamic part after them. So they
// touch, and only an address's provenance tells an overrun from an access to
// the neighbour.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"
#include "GPUToMGPU/Provenance.h"
#include "LaunchAttributes.h"
#include "Opcodes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mgpu;

static constexpr int64_t mbarrierBytes = 8;

static Value toSharedSpace(Flattener &f, Value generic) {
  return castAddress(f, generic, GenericSpace, SharedSpace);
}

Value mgpu::getDynamicShared(Flattener &f, int64_t alignment, bool isExternal) {
  std::optional<SharedAllocation> &dynamic = f.kernel->dynamic;
  if (!dynamic) {
    dynamic.emplace();
    dynamic->name = "dynamic shared memory";
    dynamic->alignment = leastDynamicSmemAlignment;
    dynamic->start = f.atKernelStart([&] {
      dynamic->bytes = f.createOrFold<arith::IndexCastOp>(
          f.getI64Type(), f.kernel->launch.getDynamicSmem());
      return toSharedSpace(f, DynamicSmemOp::create(f, f.getI64Type()));
    });
  }
  dynamic->alignment =
      std::clamp(alignment, dynamic->alignment, mostSmemAlignment);
  if (!isExternal)
    f.kernel->definedDynamic = f.getLoc();
  return dynamic->start;
}

Value mgpu::allocateShared(Flattener &f, StringRef name, MemRefType type,
                           int64_t alignment, Operation *declaration) {
  std::optional<int64_t> bytes = countStaticBytes(type);
  if (!bytes)
    return nullptr;
  if (alignment == 0)
    alignment = Layout::get(type.getElementType()).value_or(Layout()).alignment;
  // That is how CUDA's `extern __shared__` is spelt.
  if (*bytes == 0)
    return getDynamicShared(f, alignment, /*isExternal=*/true);
  return f.atKernelStart([&] {
    Type held = getHostType(type) && !isPacked(type)
                    ? SmemType::get(f.getContext(), type.getShape(),
                                    type.getElementType())
                    : SmemType::get(f.getContext(), {*bytes}, f.getI8Type());
    auto alloc = SmemAllocOp::create(
        f, held, ValueRange(), f.getNamedAttr("name", f.getStringAttr(name)));
    Value start = toSharedSpace(
        f, AddressOfOp::create(f, f.getI64Type(), alloc, UnitAttr()));
    f.kernel->shared.push_back(
        {{start, f.integer(*bytes), ("'" + name + "'").str()},
         static_cast<int64_t>(llvm::MinAlign(alignment, mostSmemAlignment)),
         alloc,
         declaration ? declaration : f.kernel->source});
    return start;
  });
}

namespace {
/// An operand of an instruction that is an address in shared memory.
struct SharedUse {
  Operation *op;
  Value address;
  Provenance from;
  /// A constant or an operand. It is null for the box of a tensor copy.
  OpFoldResult bytes;
  int64_t alignment;
  /// The addresses of later lanes do not count.
  int64_t lanes = 32;
  /// Whether `address` is a matrix descriptor, which holds it in its low bits.
  bool isDescriptor = false;
};

class UseFinder {
public:
  explicit UseFinder(Kernel &kernel) : derivations(findDerivations(kernel)) {
    kernel.launch.walk([&](Operation *user) {
      op = user;
      opcode = getOpcode(op);
      if (auto call = dyn_cast<ExternCallOp>(op))
        addCall(call.getCallee());
      else if (isa<func::CallOp, func::ReturnOp>(op))
        addHandedValues(op->getOperands());
      else
        addInstruction();
    });
  }

  SmallVector<SharedUse> uses;
  /// The ops that use an address of unknown origin, or put one in memory.
  SetVector<Operation *> untraced;

private:
  void add(unsigned operand, OpFoldResult bytes, int64_t alignment,
           int64_t lanes = 32);
  void addAligned(unsigned operand, int64_t bytes, int64_t lanes = 32) {
    add(operand, Builder(op).getI64IntegerAttr(bytes), bytes, lanes);
  }
  void addRange(unsigned operand, unsigned size, int64_t alignment) {
    if (size < op->getNumOperands())
      add(operand, op->getOperand(size), alignment);
  }
  void addDescriptors();
  void addHandedValues(ValueRange values);
  void addBox();
  void addInstruction();
  void addCall(StringRef callee);

  DenseMap<Value, Derivation> derivations;
  Operation *op = nullptr;
  ptx::Opcode opcode;
};
} // namespace

/// Returns whether an address is a shared one, or nothing if it is generic.
static std::optional<bool> isInShared(const ptx::Opcode &opcode,
                                      unsigned operand) {
  ArrayRef<ptx::Space> spaces = opcode.getSpaces();
  bool isShared = llvm::is_contained(spaces, ptx::Space::Shared);
  if (!llvm::is_contained(spaces, ptx::Space::Global))
    return isShared ? std::optional(true) : std::nullopt;
  return isShared && operand != (spaces.front() == ptx::Space::Shared ? 1 : 0);
}

void UseFinder::add(unsigned operand, OpFoldResult bytes, int64_t alignment,
                    int64_t lanes) {
  if (operand >= op->getNumOperands())
    return;
  Value address = op->getOperand(operand);
  auto [kind, from] = derivations.lookup(address);
  std::optional<bool> isShared = isInShared(opcode, operand);
  if (kind == Derivation::Number || isShared == false)
    return;
  from.isRounded |= kind == Derivation::Unclear;
  if (kind == Derivation::Address || (from.allocation && isShared))
    uses.push_back({op, address, from, bytes, alignment, lanes});
  else
    untraced.insert(op);
}

/// The runtime keeps a matrix inside the allocation in which it starts.
void UseFinder::addDescriptors() {
  for (Value operand : op->getOperands()) {
    auto [kind, from] = derivations.lookup(operand);
    if (kind == Derivation::Number || !operand.getType().isInteger(64))
      continue;
    if (const SharedAllocation *sole = from.allocation)
      uses.push_back({op,
                      operand,
                      {sole, sole},
                      Builder(op).getI64IntegerAttr(1),
                      1,
                      32,
                      true});
    else
      untraced.insert(op);
  }
}

void UseFinder::addHandedValues(ValueRange values) {
  for (Value value : values)
    if (derivations.lookup(value).kind != Derivation::Number)
      untraced.insert(op);
}

static int64_t countAccessBytes(const ptx::Opcode &opcode) {
  std::optional<ptx::ScalarType> type = opcode.getType();
  return int64_t{opcode.getVectorLength()} *
         std::max(type ? type->bits / 8 : 1, 1U);
}

void UseFinder::addBox() {
  for (unsigned operand = 0; operand < op->getNumOperands(); ++operand)
    if (opcode.has(ptx::Signals) && operand > 0)
      addAligned(operand, mbarrierBytes);
    else
      add(operand, nullptr, boxAlignment);
}

void UseFinder::addInstruction() {
  using enum ptx::SharedAccess;
  switch (opcode.getSharedAccess()) {
  case None:
    return;
  case Element:
    // The barrier of an asynchronous store comes last.
    if (opcode.has(ptx::Stores) && op->getNumOperands() > 1)
      addHandedValues(
          op->getOperands().drop_front().drop_back(opcode.has(ptx::Signals)));
    addAligned(0, countAccessBytes(opcode));
    if (opcode.has(ptx::Signals))
      addAligned(op->getNumOperands() - 1, mbarrierBytes);
    return;
  case Word:
    return addAligned(0, 4);
  case Rows: {
    int64_t matrices = opcode.has("x4") ? 4 : 1 + opcode.has("x2");
    return addAligned(0, 16, matrices * (opcode.has("m16n16") ? 16 : 8));
  }
  case Barrier:
    return addAligned(0, mbarrierBytes);
  case Range:
    return addRange(0, 1, 8);
  case Piece:
    if (op->getNumOperands() > 2)
      addRange(0, 2, getConstantIntValue(op->getOperand(2)).value_or(1));
    return;
  case Bulk:
    addRange(0, 2, 16);
    addRange(1, 2, 16);
    if (opcode.has(ptx::Signals))
      addAligned(3, mbarrierBytes);
    return;
  case Box:
    return addBox();
  case Response:
    addAligned(0, 16);
    return addAligned(1, mbarrierBytes);
  case Descriptors:
    return addDescriptors();
  }
}

void UseFinder::addCall(StringRef callee) {
  if (llvm::is_contained({"memcpy", "memmove", "memset"}, callee)) {
    addRange(0, 2, 1);
    addRange(1, 2, 1);
  }
}

static int64_t countBytes(const SharedAllocation &allocation) {
  return getConstantIntValue(allocation.bytes).value_or(0);
}

/// An outlined launch declares its variables as it comes to them, and any other
/// kernel has them in the order of its module.
static void sortAsDeclared(Kernel &kernel) {
  // The compilers drop a variable that nothing uses.
  llvm::erase_if(kernel.shared, [](SharedAllocation &allocation) {
    if (!allocation.start.use_empty())
      return false;
    Operation *cast = allocation.start.getDefiningOp();
    Operation *address = cast->getOperand(0).getDefiningOp();
    for (Operation *op : {cast, address, allocation.op.getOperation()})
      op->erase();
    return true;
  });
  Block *module = kernel.source->getBlock();
  if (isa<FunctionOpInterface>(kernel.source) &&
      llvm::all_of(kernel.shared, [&](const SharedAllocation &allocation) {
        return allocation.declaration->getBlock() == module;
      }))
    llvm::sort(kernel.shared, [](const auto &one, const auto &other) {
      // Each op has gone in front of the earlier ones.
      return one.declaration == other.declaration
                 ? other.op->isBeforeInBlock(one.op)
                 : one.declaration->isBeforeInBlock(other.declaration);
    });
}

using Allocations = SmallPtrSet<const SharedAllocation *, 4>;

/// Gives each allocation its address, with a whole swizzle pattern's alignment
/// for those in `tiles`. Returns the ones in which no box could start.
static Allocations layOut(Kernel &kernel, const Allocations &tiles = {}) {
  Allocations misplaced;
  uint64_t top = 0;
  auto place = [&](const SharedAllocation &allocation) {
    int64_t alignment =
        tiles.contains(&allocation) ? mostSmemAlignment : allocation.alignment;
    top = llvm::alignTo(top, alignment);
    if (top % boxAlignment != 0)
      misplaced.insert(&allocation);
    return alignment;
  };
  for (SharedAllocation &allocation : kernel.shared) {
    place(allocation);
    allocation.op.setAddress(top);
    top += countBytes(allocation);
  }
  if (kernel.dynamic)
    kernel.launch->setAttr(
        smemAlignmentAttrName,
        Builder(kernel.launch).getI64IntegerAttr(place(*kernel.dynamic)));
  return misplaced;
}

/// Returns the distance from the start of its region, whatever block it is in.
static Value getOffset(Flattener &f, const SharedUse &use) {
  Value spareBits = f.integer(40);
  Value address = f.resize(use.address, 64);
  if (use.isDescriptor)
    address = f.multiply(f.resize(f.resize(address, 14), 64), f.integer(16));
  Value distance = arith::SubIOp::create(f, address, use.from.region->start);
  return arith::ShRSIOp::create(
      f, arith::ShLIOp::create(f, distance, spareBits), spareBits);
}

static void guardRange(Flattener &f, const SharedUse &use) {
  const SharedRegion &region = *use.from.region;
  Value bytes =
      f.integer(use.bytes ? getConstantIntValue(use.bytes).value_or(0) : 1);
  if (auto given = dyn_cast_if_present<Value>(use.bytes))
    bytes = f.repack(given, f.getI64Type()).front();
  Value offset = getOffset(f, use);
  Value isOutside = arith::OrIOp::create(
      f, f.compare(arith::CmpIPredicate::ugt, offset, region.bytes),
      f.compare(arith::CmpIPredicate::ugt, f.add(offset, bytes), region.bytes));
  if (use.lanes < 32)
    isOutside = arith::AndIOp::create(f, isOutside,
                                      f.compare(arith::CmpIPredicate::ult,
                                                f.readRegister("%laneid"),
                                                f.integer(use.lanes, 32)));
  f.when(isOutside, [&] {
    return f.callExtern("mgpui_report_overrun",
                        {region.start, region.bytes, offset, bytes}, {},
                        f.getStringAttr(region.name));
  });
}

/// Only the runtime knows how large a box is.
static void guardBox(Flattener &f, const SharedUse &use) {
  const SharedRegion &view = *use.from.region;
  f.callExtern("mgpui_confine", {view.start, view.bytes});
  f.setInsertionPointAfter(use.op);
  f.callExtern("mgpui_confine", {view.start, f.integer(0)});
}

static bool hasNeighbours(const Kernel &kernel) {
  return kernel.shared.size() + kernel.dynamic.has_value() > 1;
}

static void guardBounds(Flattener &f, const SharedUse &use) {
  Kernel &kernel = *f.kernel;
  bool isView = use.from.region != use.from.allocation;
  if (kernel.bounded.contains(use.op) || (!isView && !hasNeighbours(kernel)))
    return;
  guardRange(f, use);
  if (isView && !use.bytes)
    guardBox(f, use);
}

static bool reliesOnLayout(const SharedUse &use) {
  return !use.from.isRounded && use.alignment > use.from.allocation->alignment;
}

static bool needsAlignedTile(const SharedUse &use) {
  return !use.bytes && !use.from.isSkewed && reliesOnLayout(use);
}

/// MLIR 22 turns a definition of no bytes into a static variable of one.
static void warnOfOverlap(Flattener &f) {
  Kernel &kernel = *f.kernel;
  if (!kernel.definedDynamic || kernel.shared.empty() ||
      kernel.dynamic->start.use_empty())
    return;
  f.setLoc(*kernel.definedDynamic);
  f.setInsertionPoint(kernel.launch);
  f.leaveOpen("MLIR 22 compiles this dynamic shared memory to a static "
              "variable, which the kernel's other static ones may overlap; "
              "declare it as an external global of size 0");
}

void mgpu::finishSharedMemory(Flattener &f) {
  Kernel &kernel = *f.kernel;
  sortAsDeclared(kernel);
  if (kernel.shared.empty() && !kernel.dynamic)
    return;
  UseFinder finder(kernel);
  ArrayRef<SharedUse> uses = finder.uses;

  // A kernel that would fault is reported, and then runs as its author meant.
  Allocations tiles, misplaced = layOut(kernel);
  for (const SharedUse &use : uses)
    if (needsAlignedTile(use))
      tiles.insert(use.from.allocation);
  llvm::set_intersect(misplaced, tiles);
  if (!misplaced.empty())
    layOut(kernel, tiles);

  OpBuilder::InsertionGuard guard(f);
  Location outer = f.getLoc();
  DenseSet<std::tuple<Block *, const SharedAllocation *, int64_t>> noted;
  for (const SharedUse &use : uses) {
    const SharedAllocation *allocation = use.from.allocation;
    f.setLoc(use.op->getLoc());
    f.setInsertionPoint(use.op);
    if (reliesOnLayout(use) &&
        noted.insert({use.op->getBlock(), allocation, use.alignment}).second)
      f.callExtern(
          "mgpui_rely_on_layout",
          {f.integer(use.alignment), f.integer(allocation->alignment),
           f.integer(needsAlignedTile(use) && misplaced.contains(allocation))},
          {}, f.getStringAttr(allocation->name));
    guardBounds(f, use);
  }
  for (Operation *op : finder.untraced) {
    f.setLoc(op->getLoc());
    f.setInsertionPoint(op);
    if (hasNeighbours(kernel) && !kernel.bounded.contains(op))
      f.callExtern("mgpui_report_untraced", {});
  }
  warnOfOverlap(f);
  f.setLoc(outer);
}
