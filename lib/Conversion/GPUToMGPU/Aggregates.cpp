//===- Aggregates.cpp - Ops that only move the parts of values ------------===//

#include "GPUToMGPU/Flattener.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mgpu;

using Position = SmallVector<int64_t>;

static Scalars generate(VectorType type,
                        function_ref<Value(Position)> element) {
  Position strides = computeStrides(type.getShape());
  Scalars all;
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    all.push_back(element(delinearize(i, strides)));
  return all;
}

static int64_t findElement(Value vector, ArrayRef<int64_t> position) {
  return linearize(
      position, computeStrides(cast<VectorType>(vector.getType()).getShape()));
}

static Value getElement(Flattener &f, Value vector,
                        ArrayRef<int64_t> position) {
  return f.get(vector)[findElement(vector, position)];
}

/// Returns `result`, or poison unless `index` is below `count`.
static Scalars keepIfInside(Flattener &f, ArrayRef<Value> result, Value index,
                            size_t count) {
  Value isOutside =
      f.compare(arith::CmpIPredicate::uge, index, f.integer(count));
  if (matchPattern(isOutside, m_Zero()))
    return Scalars(result);
  return f.when(
      isOutside,
      [&] {
        return f.undefined(ValueRange(result).getTypes(),
                           "an element outside its vector");
      },
      result);
}

/// Returns the part that `index` picks, of those of `size` scalars.
static Scalars extractPart(Flattener &f, ArrayRef<Value> all, Value index,
                           size_t size) {
  size_t count = all.size() / size;
  if (std::optional<size_t> known = getConstantIntValue(index);
      known && *known < count)
    return Scalars(all.slice(*known * size, size));
  Scalars part(all.take_front(size));
  for (size_t i = 1; i < count; ++i) {
    Value isPicked = f.compare(arith::CmpIPredicate::eq, index, f.integer(i));
    for (size_t j = 0; j < size; ++j)
      part[j] = f.select(isPicked, all[(i * size) + j], part[j]);
  }
  return keepIfInside(f, part, index, count);
}

static Scalars insertPart(Flattener &f, ArrayRef<Value> old, Value index,
                          ArrayRef<Value> part) {
  Scalars all(old);
  size_t count = all.size() / part.size();
  if (std::optional<size_t> known = getConstantIntValue(index);
      known && *known < count) {
    llvm::copy(part, all.begin() + (*known * part.size()));
    return all;
  }
  for (size_t i = 0; i < all.size(); ++i)
    all[i] = f.select(
        f.compare(arith::CmpIPredicate::eq, index, f.integer(i / part.size())),
        part[i % part.size()], all[i]);
  return keepIfInside(f, all, index, count);
}

template <typename OpT>
static Value getPartIndex(Flattener &f, OpT op, VectorType type) {
  Value index = f.integer(0);
  for (auto [size, step] :
       llvm::zip(type.getShape(),
                 f.getMixed(op.getStaticPosition(), op.getDynamicPosition())))
    index = f.add(f.multiply(index, f.integer(size)), step);
  return index;
}

/// Returns how many scalars precede a field.
static size_t findField(Flattener &f, Type type, ArrayRef<int64_t> position) {
  size_t start = 0;
  for (int64_t index : position) {
    if (auto array = dyn_cast<LLVM::LLVMArrayType>(type)) {
      type = array.getElementType();
      start += index * f.getTypes(type).size();
      continue;
    }
    ArrayRef<Type> fields = cast<LLVM::LLVMStructType>(type).getBody();
    for (Type field : fields.take_front(index))
      start += f.getTypes(field).size();
    type = fields[index];
  }
  return start;
}

template <typename OpT>
static Scalars flattenShuffle(Flattener &f, OpT op) {
  Scalars both = f.getAll({op.getV1(), op.getV2()}), all;
  size_t size = f.getTypes(op.getType()).size() / op.getMask().size();
  for (int64_t index : op.getMask())
    all.append(index < 0
                   ? f.undefined(ValueRange(both).take_front(size).getTypes(),
                                 "an element that a shuffle leaves out")
                   : extractPart(f, both, f.integer(index), size));
  return all;
}

static Scalars flattenBroadcast(Flattener &f, vector::BroadcastOp op) {
  auto source = dyn_cast<VectorType>(op.getSourceType());
  if (!source)
    return Scalars(op.getType().getNumElements(), f.getOne(op.getSource()));
  return generate(op.getType(), [&](Position position) {
    position.erase(position.begin(), position.end() - source.getRank());
    for (auto [index, size] : llvm::zip(position, source.getShape()))
      index %= size;
    return getElement(f, op.getSource(), position);
  });
}

static Scalars makeMask(Flattener &f, VectorType type, ValueRange bounds) {
  return generate(type, [&](Position position) {
    position.resize(bounds.size());
    Value isInside = f.integer(1, 1);
    for (auto [index, bound] : llvm::zip(position, bounds))
      isInside = f.createOrFold<arith::AndIOp>(
          f.compare(arith::CmpIPredicate::sgt, bound, f.integer(index)),
          isInside);
    return isInside;
  });
}

/// `mask` may be empty.
static Value flattenReduction(Flattener &f, vector::ReductionOp op,
                              ArrayRef<Value> mask) {
  Value total = op.getAcc() ? f.getOne(op.getAcc()) : nullptr;
  Value isStarted = f.integer(total != nullptr, 1);
  for (auto [i, element] : llvm::enumerate(f.get(op.getVector()))) {
    Value next = total ? vector::makeArithReduction(f, f.getLoc(), op.getKind(),
                                                    element, total)
                       : element;
    if (mask.empty()) {
      total = next;
      continue;
    }
    total = f.select(mask[i], f.select(isStarted, next, element),
                     total ? total : f.zeros(element.getType()).front());
    isStarted = f.createOrFold<arith::OrIOp>(mask[i], isStarted);
  }
  return total;
}

/// Upstream has moved the mask of an access into its op.
static Outcome flattenMask(Flattener &f, vector::MaskOp op) {
  auto reduction = dyn_cast_if_present<vector::ReductionOp>(op.getMaskableOp());
  if (!op.getMaskableOp())
    return f.inlineRegion(op.getMaskRegion(), {});
  if (!reduction || op.getPassthru() ||
      (!reduction.getAcc() &&
       reduction.getKind() != vector::CombiningKind::ADD))
    return Outcome::refuse("around this op");
  return flattenReduction(f, reduction, f.get(op.getMask()));
}

static void addStructRules(Rules &rules) {
  rules.add<complex::CreateOp, complex::BitcastOp>(
      [](Flattener &f, Operation *op) { return f.getAll(op->getOperands()); });
  rules.add<complex::ReOp, complex::ImOp>([](Flattener &f, Operation *op) {
    return f.get(op->getOperand(0))[isa<complex::ImOp>(op)];
  });
  rules.add<complex::ConstantOp>([](Flattener &f, complex::ConstantOp op) {
    return llvm::map_to_vector(op.getValue(), [&](Attribute part) {
      return f.constant(cast<TypedAttr>(part));
    });
  });
  rules.add<LLVM::ExtractValueOp>([](Flattener &f, LLVM::ExtractValueOp op) {
    Value whole = op.getContainer();
    return f.get(whole).slice(findField(f, whole.getType(), op.getPosition()),
                              f.getTypes(op.getType()).size());
  });
  rules.add<LLVM::InsertValueOp>([](Flattener &f, LLVM::InsertValueOp op) {
    Scalars all(f.get(op.getContainer()));
    llvm::copy(f.get(op.getValue()),
               all.begin() + findField(f, op.getType(), op.getPosition()));
    return all;
  });
}

static void addSliceRules(Rules &rules) {
  rules.add<LLVM::ExtractElementOp>([](Flattener &f, auto op) {
    return extractPart(f, f.get(op.getVector()),
                       f.resize(f.getOne(op.getPosition()), 64), 1);
  });
  rules.add<LLVM::InsertElementOp>([](Flattener &f, auto op) {
    return insertPart(f, f.get(op.getVector()),
                      f.resize(f.getOne(op.getPosition()), 64),
                      f.get(op.getValue()));
  });
  rules.add<vector::ExtractOp>([](Flattener &f, vector::ExtractOp op) {
    return extractPart(f, f.get(op.getSource()),
                       getPartIndex(f, op, op.getSourceVectorType()),
                       f.getTypes(op.getType()).size());
  });
  rules.add<vector::InsertOp>([](Flattener &f, vector::InsertOp op) {
    return insertPart(f, f.get(op.getDest()), getPartIndex(f, op, op.getType()),
                      f.get(op.getValueToStore()));
  });
  rules.add<vector::ExtractStridedSliceOp>([](Flattener &f, auto op) {
    Position starts = getI64SubArray(op.getOffsets());
    return generate(op.getType(), [&](Position position) {
      for (auto [index, start] : llvm::zip(position, starts))
        index += start;
      return getElement(f, op.getSource(), position);
    });
  });
  rules.add<vector::InsertStridedSliceOp>([](Flattener &f, auto op) {
    Scalars all(f.get(op.getDest()));
    generate(op.getSourceVectorType(), [&](const Position &position) {
      Position target = getI64SubArray(op.getOffsets());
      for (auto [index, step] :
           llvm::zip(llvm::reverse(target), llvm::reverse(position)))
        index += step;
      return all[findElement(op.getDest(), target)] =
                 getElement(f, op.getValueToStore(), position);
    });
    return all;
  });
}

void mgpu::addAggregateRules(Rules &rules) {
  addStructRules(rules);
  addSliceRules(rules);
  rules.add<vector::FromElementsOp, vector::ToElementsOp>(
      [](Flattener &f, Operation *op) { return f.getAll(op->getOperands()); });
  rules.add<vector::ShuffleOp, LLVM::ShuffleVectorOp>(
      [](Flattener &f, auto op) { return flattenShuffle(f, op); });
  rules.add<vector::BroadcastOp>(flattenBroadcast);
  rules.add<vector::TransposeOp>([](Flattener &f, vector::TransposeOp op) {
    Position inverse = invertPermutationVector(op.getPermutation());
    return generate(op.getType(), [&](const Position &position) {
      return getElement(f, op.getVector(), applyPermutation(position, inverse));
    });
  });
  rules.add<vector::InterleaveOp>([](Flattener &f, vector::InterleaveOp op) {
    Scalars all;
    for (auto [even, odd] : llvm::zip(f.get(op.getLhs()), f.get(op.getRhs())))
      all.append({even, odd});
    return all;
  });
  rules.add<vector::DeinterleaveOp>([](Flattener &f, auto op) {
    ArrayRef<Value> source = f.get(op.getSource());
    Scalars all;
    for (size_t parity : {0, 1})
      for (size_t i = parity; i < source.size(); i += 2)
        all.push_back(source[i]);
    return all;
  });
  rules.add<vector::StepOp>([](Flattener &f, vector::StepOp op) {
    return generate(op.getType(), [&](const Position &position) {
      return f.integer(position[0]);
    });
  });
  rules.add<vector::CreateMaskOp>([](Flattener &f, vector::CreateMaskOp op) {
    return makeMask(f, op.getType(), f.getAll(op.getOperands()));
  });
  rules.add<vector::ConstantMaskOp>([](Flattener &f, auto op) {
    return makeMask(f, op.getType(), f.getMixed(op.getMaskDimSizes(), {}));
  });
  rules.add<vector::ReductionOp>([](Flattener &f, vector::ReductionOp op) {
    return flattenReduction(f, op, {});
  });
  rules.add<vector::MaskOp>(flattenMask);
}
