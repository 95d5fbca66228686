//===- Accesses.cpp - Plain loads and stores ------------------------------===//

#include "GPUToMGPU/Bounds.h"
#include "mgpu/Ptx/Opcode.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mgpu;

std::string Place::getSpaceName() const {
  switch (space) {
  case GenericSpace:
    return "";
  case GlobalSpace:
  case ConstantSpace:
    return ".global";
  case SharedSpace:
    return ".shared";
  case LocalSpace:
    return ".local";
  case ClusterSpace:
    return ".shared::cluster";
  default:
    return ".addrspace" + std::to_string(space);
  }
}

/// Takes the offset in bytes of scalars that have no gaps between them.
using VisitRun = function_ref<void(int64_t, ArrayRef<Type>)>;

static void forEachRun(Flattener &f, Type type, int64_t offset,
                       VisitRun visit) {
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
    Layout layout = Layout::get(type).value_or(Layout());
    for (auto [field, start] : llvm::zip(record.getBody(), layout.offsets))
      forEachRun(f, field, offset + start, visit);
    return;
  }
  auto array = dyn_cast<LLVM::LLVMArrayType>(type);
  auto vector = dyn_cast<VectorType>(type);
  if (!array && (!vector || vector.getRank() <= 1))
    return visit(offset, f.getTypes(type));
  Type part =
      array ? array.getElementType() : VectorType::Builder(vector).dropDim(0);
  int64_t stride = Layout::get(part).value_or(Layout()).bytes;
  if (part.isIntOrFloat() && countBits(part) == 8 * stride)
    return visit(offset, f.getTypes(type));
  int64_t count = array ? array.getNumElements() : vector.getDimSize(0);
  for (int64_t i = 0; i < count; ++i)
    forEachRun(f, part, offset + (i * stride), visit);
}

namespace {
/// One instruction.
struct Piece {
  std::string modifiers;
  Value address;
  size_t numWords;
};

/// The widest instructions that the alignment of a run allows.
struct Plan {
  Plan(Flattener &f, const Place &place, int64_t offset,
       ArrayRef<Type> scalars) {
    constexpr int64_t maxBytes = 16;
    // No other thread reaches local memory, so PTX has no orders for it.
    std::string order = place.space == LocalSpace ? "" : place.order;
    bool isCached = place.isInvariant && place.getSpaceName() == ".global";
    int64_t end = offset + llvm::divideCeil(countBits(scalars), 8U);
    while (offset < end) {
      auto bytes = static_cast<int64_t>(std::min(
          llvm::MinAlign(llvm::MinAlign(place.alignment, maxBytes), offset),
          llvm::bit_floor<uint64_t>(end - offset)));
      unsigned scalarBits = countBits(scalars[0]);
      unsigned bits = std::min<unsigned>(8 * bytes, scalarBits == 64 ? 64 : 32);
      size_t count = 8 * bytes / bits;
      words.append(count,
                   bits == scalarBits ? scalars[0] : f.getIntegerType(bits));
      pieces.push_back({order + place.getSpaceName() + (isCached ? ".nc" : "") +
                            (count > 1 ? ".v" + std::to_string(count) : "") +
                            ".b" + std::to_string(bits),
                        f.add(place.address, f.integer(offset)), count});
      offset += bytes;
    }
  }

  SmallVector<Piece> pieces;
  SmallVector<Type> words;
};
} // namespace

Scalars mgpu::access(Flattener &f, const Place &place, const Twine &opcode,
                     ValueRange inputs, TypeRange outputs) {
  if (f.parallelDepth > 0) {
    ptx::Opcode parsed(opcode.str());
    std::optional<ptx::ScalarType> type = parsed.getType();
    bool isStrong =
        !place.order.empty() || !parsed.is(ptx::Op::Ld, ptx::Op::St);
    Touch plain = parsed.is(ptx::Op::St) ? Touch::Write : Touch::Read;
    if (type)
      noteForIterations(f, isStrong ? Touch::Update : plain,
                        castAddress(f, inputs[0], place.space, GenericSpace),
                        f.integer(parsed.getVectorLength() * type->bits / 8));
  }
  Scalars results = f.ptx(opcode, inputs, outputs);
  if (f.kernel && place.isBounded)
    f.kernel->bounded.insert(&*std::prev(f.getInsertionPoint()));
  return results;
}

/// An instruction checks only its own width, but LLVM may merge neighbours on
/// the strength of a greater alignment.
static void checkStatedAlignment(Flattener &f, const Place &place, Type type) {
  constexpr int64_t widest = 16;
  int64_t bytes = Layout::get(type).value_or(Layout()).bytes;
  if (!f.kernel || place.alignment <= std::min(bytes, widest))
    return;
  Value rest = f.createOrFold<arith::AndIOp>(place.address,
                                             f.integer(place.alignment - 1));
  f.when(f.compare(arith::CmpIPredicate::ne, rest, f.integer(0)), [&] {
    return f.callExtern("mgpui_report_misaligned",
                        {f.integer(place.alignment), rest});
  });
}

/// LLVM needs to know that the address is global, which it mostly does.
static Scalars loadInvariant(Flattener &f, const Place &generic, Type type) {
  Place global = generic, other = generic;
  global.space = GlobalSpace;
  other.isInvariant = false;
  Value isGlobal =
      f.ptx("isspacep.global", generic.address, f.getI1Type()).front();
  Scalars found = f.when(
      isGlobal, [&] { return load(f, global, type); },
      f.zeros(f.getTypes(type)));
  return f.when(
      arith::XOrIOp::create(f, isGlobal, f.integer(1, 1)),
      [&] { return load(f, other, type); }, found);
}

Scalars mgpu::load(Flattener &f, const Place &place, Type type) {
  if (place.isInvariant && place.space == GenericSpace)
    return loadInvariant(f, place, type);
  checkStatedAlignment(f, place, type);
  Scalars all;
  forEachRun(f, type, 0, [&](int64_t offset, ArrayRef<Type> scalars) {
    Plan plan(f, place, offset, scalars);
    Scalars words;
    for (const Piece &piece : plan.pieces)
      words.append(
          access(f, place, "ld" + piece.modifiers, piece.address,
                 ArrayRef(plan.words).slice(words.size(), piece.numWords)));
    all.append(f.repack(words, scalars));
  });
  return all;
}

void mgpu::store(Flattener &f, const Place &place, Type type, ValueRange rest) {
  checkStatedAlignment(f, place, type);
  forEachRun(f, type, 0, [&](int64_t offset, ArrayRef<Type> scalars) {
    Plan plan(f, place, offset, scalars);
    Scalars words = f.repack(rest.take_front(scalars.size()), plan.words);
    rest = rest.drop_front(scalars.size());
    const Value *next = words.begin();
    for (const Piece &piece : plan.pieces) {
      Scalars inputs = {piece.address};
      inputs.append(next, next + piece.numWords);
      next += piece.numWords;
      access(f, place, "st" + piece.modifiers, inputs);
    }
  });
}

static void copyBytes(Flattener &f, const Descriptor &from,
                      const Descriptor &to) {
  callOnBytes(f, "memcpy", to.locate(f).address, from.locate(f).address,
              from.countBytes(f));
}

static void copyMemRef(Flattener &f, const Descriptor &from,
                       const Descriptor &to) {
  if (!f.kernel && from.type.getLayout().isIdentity() &&
      to.type.getLayout().isIdentity())
    return copyBytes(f, from, to);
  Type element = from.type.getElementType();
  f.forEachIndex(from.sizes, [&](ValueRange indices) {
    Scalars value = load(f, from.locate(f, indices), element);
    store(f, to.locate(f, indices), element, value);
  });
}

/// Returns how many of the last dimensions make one run of bytes.
static int64_t countContiguous(MemRefType type) {
  // A part of a packed memref need not start at a byte.
  if (isPacked(type) && !type.getLayout().isIdentity())
    return 0;
  return type.getNumContiguousTrailingDims();
}

void mgpu::copyByDriver(Flattener &f, const Descriptor &from,
                        const Descriptor &to) {
  int64_t inner =
      std::min(countContiguous(from.type), countContiguous(to.type));
  ArrayRef<Value> outer = ArrayRef(from.sizes).drop_back(inner);
  Descriptor run = from;
  run.sizes = Scalars(ArrayRef(from.sizes).take_back(inner));
  Value bytes = run.countBytes(f);
  f.forEachIndex(outer, [&](ValueRange indices) {
    f.callExtern("mgpui_device_copy", {to.locate(f, indices).address,
                                       from.locate(f, indices).address, bytes});
  });
  f.callExtern("mgpui_device_copy_end", {});
}

static Outcome flattenMemset(Flattener &f, gpu::MemsetOp op) {
  if (f.kernel)
    return Outcome::refuse("in a kernel");
  Descriptor memref(f, op.getDst());
  checkWhole(f, op.getDst());
  // Only a store knows how an element lies in memory.
  Value bytes = f.integer(memref.element.bytes);
  Value element = allocateOnHost(f, "memset value", bytes, nullptr);
  store(f, {element, GenericSpace, memref.element.alignment},
        op.getValue().getType(), f.get(op.getValue()));
  int64_t inner = countContiguous(memref.type);
  ArrayRef<Value> sizes = memref.sizes;
  Value count = f.integer(1);
  for (Value size : sizes.take_back(inner))
    count = f.multiply(count, size);
  f.forEachIndex(sizes.drop_back(inner), [&](ValueRange indices) {
    f.callExtern("mgpui_device_fill",
                 {memref.locate(f, indices).address, count, element, bytes});
  });
  f.callExtern("free", element);
  return {};
}

static Outcome flattenCopy(Flattener &f, Value source, Value target,
                           decltype(copyMemRef) copy) {
  if (!isa<MemRefType>(source.getType()) || !isa<MemRefType>(target.getType()))
    return Outcome::refuse("on an unranked memref");
  Descriptor from(f, source), to(f, target);
  for (auto [given, wanted] : llvm::zip(from.sizes, to.sizes))
    f.require(f.compare(arith::CmpIPredicate::eq, given, wanted),
              "the two sides of a copy differ in shape");
  checkWhole(f, source);
  checkWhole(f, target);
  copy(f, from, to);
  return {};
}

/// Leaves an access to packed elements to the runtime, which has their memref.
template <typename OpT, typename Rule>
static void addAccess(Rules &rules, Rule rule) {
  rules.add<OpT>([rule](Flattener &f, OpT op) -> Outcome {
    if (llvm::any_of(op->getOperandTypes(), isPacked))
      return keepOnHost(f, op);
    return rule(f, op);
  });
}

static bool isInvariant(Flattener &f, Operation *op) {
  return f.kernel && f.kernel->invariantLoads.contains(op);
}

template <typename OpT>
static Place locateAccess(Flattener &f, OpT op, Value memref,
                          int64_t length = 1) {
  Place place = locateChecked(f, memref, f.getAll(op.getIndices()), length);
  place.alignment = op.getAlignment().value_or(place.alignment);
  place.isInvariant = isInvariant(f, op);
  return place;
}

/// Calls `visit` with the place, the type and the first element of each row.
template <typename OpT>
static void forEachRow(Flattener &f, OpT op,
                       function_ref<void(Place, Type, int64_t)> visit) {
  VectorType type = op.getVectorType();
  if (isa<VectorType>(op.getMemRefType().getElementType()))
    return visit(locateAccess(f, op, op.getBase()), type, 0);
  if (type.getRank() <= 1)
    return visit(locateAccess(f, op, op.getBase(), type.getNumElements()), type,
                 0);
  int64_t length = type.getShape().back();
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  for (int64_t first = 0; first < type.getNumElements(); first += length) {
    Scalars indices = f.getAll(op.getIndices());
    SmallVector<int64_t> position = delinearize(first, strides);
    for (auto [index, step] :
         llvm::zip(llvm::reverse(indices), llvm::reverse(position)))
      index = f.add(index, f.integer(step));
    Place row = locateChecked(f, op.getBase(), indices, length);
    row.isInvariant = isInvariant(f, op);
    visit(row, VectorType::get({length}, type.getElementType()), first);
  }
}

namespace {
/// An element of a vector that is accessed by itself.
struct Element {
  Scalars indices;
  /// Null if it is always accessed.
  Value isActive;
  bool isGathered = false;

  Place locate(Flattener &f, Value memref) const {
    return isGathered ? locateGathered(f, memref, indices)
                      : locateChecked(f, memref, indices);
  }
};
} // namespace

static SmallVector<Element> listTransfer(Flattener &f,
                                         VectorTransferOpInterface op) {
  VectorType type = op.getVectorType();
  Descriptor memref(f, op.getBase());
  AffineMap map = op.getPermutationMap();
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  SmallVector<Element> elements;
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    Element element{f.getAll(op.getIndices()), f.integer(1, 1)};
    auto require = [&](Value condition) {
      element.isActive =
          f.createOrFold<arith::AndIOp>(condition, element.isActive);
    };
    // A mask has the memref's order of dimensions.
    std::map<unsigned, std::pair<int64_t, int64_t>> steps;
    SmallVector<int64_t> position = delinearize(i, strides);
    for (auto [dim, step] : llvm::enumerate(position)) {
      auto along = dyn_cast<AffineDimExpr>(map.getResult(dim));
      if (!along)
        continue;
      Value &index = element.indices[along.getPosition()];
      index = f.add(index, f.integer(step));
      steps[along.getPosition()] = {step, type.getDimSize(dim)};
      if (!op.isDimInBounds(dim))
        require(f.compare(arith::CmpIPredicate::slt, index,
                          memref.sizes[along.getPosition()]));
    }
    int64_t bit = 0;
    for (auto [step, size] : llvm::make_second_range(steps))
      bit = (bit * size) + step;
    if (op.getMask())
      require(f.get(op.getMask())[bit]);
    elements.push_back(std::move(element));
  }
  return elements;
}

/// The elements run along the last dimension, or else lie at `offsets` on it.
template <typename OpT>
static SmallVector<Element> listMasked(Flattener &f, OpT op, ValueRange starts,
                                       Value offsets = nullptr) {
  SmallVector<Element> elements;
  for (auto [i, isActive] : llvm::enumerate(f.get(op.getMask()))) {
    Scalars indices = f.getAll(starts);
    if (!indices.empty())
      indices.back() =
          f.add(indices.back(),
                offsets ? f.resize(f.get(offsets)[i], 64, true) : f.integer(i));
    elements.push_back({indices, isActive, offsets != nullptr});
  }
  return elements;
}

/// Only the active elements take a place along the last dimension.
template <typename OpT>
static SmallVector<Element> listCompressed(Flattener &f, OpT op) {
  SmallVector<Element> elements;
  Scalars indices = f.getAll(op.getIndices());
  for (Value isActive : f.get(op.getMask())) {
    elements.push_back({indices, isActive});
    if (!indices.empty())
      indices.back() = f.add(indices.back(), f.resize(isActive, 64));
  }
  return elements;
}

static bool holdsScalars(Flattener &f, Value memref) {
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  return !isa<VectorType>(element) && f.getTypes(element).size() == 1;
}

/// `fill` has one scalar for all the elements, or one for each.
static Outcome loadElements(Flattener &f, Operation *op, Value base,
                            ArrayRef<Element> elements, ArrayRef<Value> fill) {
  if (!holdsScalars(f, base))
    return Outcome::refuse("on a memref of vectors");
  Descriptor memref(f, base);
  Scalars all;
  for (const Element &element : elements)
    all.append(f.when(
        element.isActive,
        [&] {
          Place place = element.locate(f, base);
          place.isInvariant = isInvariant(f, op);
          return load(f, place, memref.type.getElementType());
        },
        fill[all.size() % fill.size()]));
  return all;
}

static Outcome storeElements(Flattener &f, Value base,
                             ArrayRef<Element> elements, Value vector) {
  if (!holdsScalars(f, base))
    return Outcome::refuse("on a memref of vectors");
  Descriptor memref(f, base);
  for (size_t i = 0; i < elements.size(); ++i)
    f.when(elements[i].isActive, [&] {
      store(f, elements[i].locate(f, base), memref.type.getElementType(),
            f.get(vector)[i]);
      return Scalars();
    });
  return {};
}

static void addVectorAccessRules(Rules &rules) {
  addAccess<vector::LoadOp>(rules, [](Flattener &f, vector::LoadOp op) {
    Scalars all;
    forEachRow(f, op, [&](const Place &place, Type row, int64_t) {
      all.append(load(f, place, row));
    });
    return all;
  });
  addAccess<vector::StoreOp>(rules, [](Flattener &f, vector::StoreOp op) {
    forEachRow(f, op, [&](const Place &place, Type row, int64_t first) {
      store(f, place, row, f.get(op.getValueToStore()).drop_front(first));
    });
    return Outcome();
  });
  addAccess<vector::TransferReadOp>(rules, [](Flattener &f, auto op) {
    return loadElements(f, op, op.getBase(), listTransfer(f, op),
                        f.get(op.getPadding()));
  });
  addAccess<vector::TransferWriteOp>(rules, [](Flattener &f, auto op) {
    return storeElements(f, op.getBase(), listTransfer(f, op),
                         op.getValueToStore());
  });
  addAccess<vector::MaskedLoadOp>(rules, [](Flattener &f, auto op) {
    if (op.getVectorType().getRank() > 1)
      return Outcome::refuse("in several dimensions");
    return loadElements(f, op, op.getBase(), listMasked(f, op, op.getIndices()),
                        f.get(op.getPassThru()));
  });
  addAccess<vector::MaskedStoreOp>(rules, [](Flattener &f, auto op) {
    if (op.getVectorType().getRank() > 1)
      return Outcome::refuse("in several dimensions");
    return storeElements(f, op.getBase(), listMasked(f, op, op.getIndices()),
                         op.getValueToStore());
  });
  addAccess<vector::ExpandLoadOp>(rules, [](Flattener &f, auto op) {
    if (op.getVectorType().getRank() > 1)
      return Outcome::refuse("in several dimensions");
    return loadElements(f, op, op.getBase(), listCompressed(f, op),
                        f.get(op.getPassThru()));
  });
  addAccess<vector::CompressStoreOp>(rules, [](Flattener &f, auto op) {
    if (op.getVectorType().getRank() > 1)
      return Outcome::refuse("in several dimensions");
    return storeElements(f, op.getBase(), listCompressed(f, op),
                         op.getValueToStore());
  });
  addAccess<vector::GatherOp>(rules, [](Flattener &f, auto op) {
    return loadElements(f, op, op.getBase(),
                        listMasked(f, op, op.getOffsets(), op.getIndices()),
                        f.get(op.getPassThru()));
  });
  addAccess<vector::ScatterOp>(rules, [](Flattener &f, auto op) {
    return storeElements(f, op.getBase(),
                         listMasked(f, op, op.getOffsets(), op.getIndices()),
                         op.getValueToStore());
  });
}

static Outcome flattenLoad(Flattener &f, memref::LoadOp op) {
  bool hasPackedElements = isPacked(op.getMemRefType());
  if (hasPackedElements && !f.kernel)
    return keepOnHost(f, op);
  Place place = locateAccess(f, op, op.getMemref());
  // The first element is the only one that lies in the same bits either way.
  if (hasPackedElements)
    f.when(f.compare(arith::CmpIPredicate::ne, place.address,
                     Descriptor(f, op.getMemref()).aligned),
           [&] {
             f.refuse(
                 "a 'memref.load' of a later 4-bit element is not modelled: "
                 "MLIR takes a byte for each, but they are packed");
             return Scalars();
           });
  return load(f, place, op.getType());
}

void mgpu::addAccessRules(Rules &rules) {
  addVectorAccessRules(rules);
  rules.add<memref::LoadOp>(flattenLoad);
  addAccess<memref::StoreOp>(rules, [](Flattener &f, memref::StoreOp op) {
    store(f, locateAccess(f, op, op.getMemref()), op.getValue().getType(),
          f.get(op.getValue()));
    return Outcome();
  });
  addAccess<memref::CopyOp>(rules, [](Flattener &f, memref::CopyOp op) {
    return flattenCopy(f, op.getSource(), op.getTarget(), copyMemRef);
  });
  rules.add<gpu::MemcpyOp>([](Flattener &f, gpu::MemcpyOp op) {
    return flattenCopy(f, op.getSrc(), op.getDst(), copyByDriver);
  });
  addAccess<gpu::MemsetOp>(rules, flattenMemset);
}
