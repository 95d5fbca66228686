//===- Collectives.cpp - Shuffles, reductions and barriers ----------------===//
//
// Upstream's lowering of reductions needs an outlined kernel and a flat region,
// and lets one `gpu.all_reduce` race with the next in a loop.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mgpu;

static constexpr int64_t warpLanes = 32;

static Value makeWord(Flattener &f, int64_t value) {
  return f.integer(value, 32);
}

static void syncBlock(Flattener &f) { f.ptx("bar.sync", makeWord(f, 0)); }

/// Returns the shuffled scalars, and then whether the source lane was in range.
/// The first `width` lanes take part.
static Scalars shuffle(Flattener &f, StringRef mode, ValueRange scalars,
                       Value source, Value clamp, Value width) {
  Value mask = arith::ShRUIOp::create(
      f, makeWord(f, -1),
      arith::SubIOp::create(f, makeWord(f, warpLanes), width));
  SmallVector<Type> types(llvm::divideCeil(countBits(scalars.getTypes()), 32U),
                          f.getI32Type());
  Scalars words;
  Value isValid;
  for (Value word : f.repack(scalars, types)) {
    Scalars results =
        f.ptx("shfl.sync." + mode + ".b32", {word, source, clamp, mask},
              {f.getI32Type(), f.getI1Type()});
    words.push_back(results[0]);
    isValid = results[1];
  }
  Scalars all = f.repack(words, scalars.getTypes());
  all.push_back(isValid);
  return all;
}

static Scalars readLane(Flattener &f, ValueRange scalars, Value lane,
                        Value width) {
  Scalars all =
      shuffle(f, "idx", scalars, lane, makeWord(f, warpLanes - 1), width);
  all.pop_back();
  return all;
}

/// The last warp of a block may lack some lanes.
static Value countWarpLanes(Flattener &f) {
  Value first =
      arith::AndIOp::create(f, getThreadRank(f), f.integer(-warpLanes));
  Value rest = f.resize(arith::SubIOp::create(f, countThreads(f), first), 32);
  return arith::MinUIOp::create(f, rest, makeWord(f, warpLanes));
}

using Combine = function_ref<Value(Value, Value)>;

/// Reduces each group of `size` lanes, `stride` apart, into its first lane.
static Scalars reduceLanes(Flattener &f, Scalars scalars, int64_t size,
                           int64_t stride, Combine combine) {
  Value lane = f.readRegister("%laneid"), width = countWarpLanes(f);
  for (int64_t step = stride; step < size * stride; step *= 2) {
    Value other = arith::OrIOp::create(f, lane, makeWord(f, step));
    Value exists = f.compare(arith::CmpIPredicate::ult, other, width);
    Scalars theirs = readLane(f, scalars, f.select(exists, other, lane), width);
    Value isTaken = arith::AndIOp::create(
        f, exists, f.compare(arith::CmpIPredicate::ne, other, lane));
    scalars = f.when(
        isTaken,
        [&] {
          Scalars totals;
          for (auto [own, their] : llvm::zip(scalars, theirs))
            totals.push_back(combine(own, their));
          return totals;
        },
        scalars);
  }
  return scalars;
}

static Value combineBy(Flattener &f, gpu::AllReduceOperation kind, Value left,
                       Value right) {
  return vector::makeArithReduction(
      f, f.getLoc(), gpu::convertReductionKind(kind), left, right);
}

static Outcome flattenSubgroupReduce(Flattener &f, gpu::SubgroupReduceOp op) {
  int64_t size = op.getClusterSize().value_or(warpLanes);
  int64_t stride = op.getClusterStride();
  if (size > warpLanes / stride)
    return Outcome::refuse("over more lanes than a warp has");
  Scalars totals = reduceLanes(f, Scalars(f.get(op.getValue())), size, stride,
                               [&](Value left, Value right) {
                                 return combineBy(f, op.getOp(), left, right);
                               });
  Value first = arith::AndIOp::create(f, f.readRegister("%laneid"),
                                      makeWord(f, ~((size - 1) * stride)));
  return readLane(f, totals, first, countWarpLanes(f));
}

static Outcome flattenAllReduce(Flattener &f, gpu::AllReduceOp op) {
  std::optional<gpu::AllReduceOperation> kind = op.getOp();
  Outcome body;
  auto combine = [&](Value left, Value right) {
    if (kind)
      return combineBy(f, *kind, left, right);
    body = f.inlineRegion(op.getBody(), {left, right});
    return body.refusal ? left : body.scalars[0];
  };
  Scalars own =
      reduceLanes(f, Scalars(f.get(op.getValue())), warpLanes, 1, combine);
  Type type = own[0].getType();
  auto slotsType =
      MemRefType::get({warpLanes}, type, MemRefLayoutAttrInterface(),
                      f.getI64IntegerAttr(SharedSpace));
  Descriptor slots = Descriptor::at(
      f, slotsType,
      allocateShared(f, nameAllocation(op.getLoc(), "reduction"), slotsType),
      f.integer(warpLanes));
  f.when(f.compare(arith::CmpIPredicate::eq, f.readRegister("%laneid"),
                   makeWord(f, 0)),
         [&] {
           Value warp = arith::DivUIOp::create(f, getThreadRank(f),
                                               f.integer(warpLanes));
           store(f, slots.locate(f, warp), type, own);
           return Scalars();
         });
  syncBlock(f);
  Value warps =
      arith::CeilDivUIOp::create(f, countThreads(f), f.integer(warpLanes));
  auto loop = scf::ForOp::create(f, f.integer(1), warps, f.integer(1),
                                 load(f, slots.locate(f), type));
  {
    OpBuilder::InsertionGuard guard(f);
    f.setInsertionPointToEnd(loop.getBody());
    Value next = load(f, slots.locate(f, loop.getInductionVar()), type).front();
    scf::YieldOp::create(f, combine(loop.getRegionIterArg(0), next));
  }
  syncBlock(f);
  return body.refusal ? body : loop.getResult(0);
}

static Outcome flattenLaneShuffle(Flattener &f, gpu::ShuffleOp op) {
  Value width = f.getOne(op.getWidth());
  bool isUp = op.getMode() == gpu::ShuffleMode::UP;
  // A lane's source is clamped from below when it goes up.
  Value clamp = isUp ? makeWord(f, 0) : f.add(width, makeWord(f, -1));
  return shuffle(f,
                 op.getMode() == gpu::ShuffleMode::XOR
                     ? "bfly"
                     : gpu::stringifyShuffleMode(op.getMode()),
                 f.get(op.getValue()), f.getOne(op.getOffset()), clamp, width);
}

template <typename OpT>
static void addCollective(Rules &rules, Outcome (*rule)(Flattener &, OpT)) {
  rules.add<OpT>([rule](Flattener &f, OpT op) {
    if (!f.kernel)
      return Outcome::refuse("in host code");
    for (Type type : op->getOperandTypes())
      if (isa<IntegerType>(type) && countBits(type) > 64)
        return Outcome::refuse("on integers of more than 64 bits");
    return rule(f, op);
  });
}

static Outcome flattenMatrixOp(Flattener &f, gpu::SubgroupMmaElementwiseOp op) {
  // These follow the order of the enumerators.
  static constexpr std::array<StringLiteral, 13> names = {
      "addf", "mulf", "subf",  "maximumf", "minimumf", "divf", "addi",
      "muli", "subi", "divsi", "divui",    "negf",     "subi"};
  using enum gpu::MMAElementwiseOp;
  gpu::MMAElementwiseOp kind = op.getOpType();
  Type element = cast<gpu::MMAMatrixType>(op.getType()).getElementType();
  bool isOnFloats = kind <= DIVF || kind == NEGATEF;
  // Smaller integers share their registers.
  if (kind == EXTF ||
      !(isOnFloats ? isa<FloatType>(element) : element.isInteger(32)))
    return Outcome::refuse("for this operation on this type");
  if (op.getArgs().size() != (kind >= NEGATEF ? 1 : 2) ||
      op.getArgs().front().getType() != op.getType())
    return Outcome::refuse("with these operands");
  Scalars results;
  for (auto [index, type] : llvm::enumerate(f.getTypes(op.getType()))) {
    OperationState scalar(f.getLoc(),
                          ("arith." + names[static_cast<size_t>(kind)]).str());
    if (kind == NEGATES)
      scalar.addOperands(f.zeros(type));
    for (Value matrix : op.getArgs())
      scalar.addOperands(f.get(matrix)[index]);
    scalar.addTypes(type);
    results.push_back(f.OpBuilder::create(scalar)->getResult(0));
  }
  return results;
}

void mgpu::addCollectiveRules(Rules &rules) {
  addCollective(rules, flattenMatrixOp);
  addCollective(rules, flattenSubgroupReduce);
  addCollective(rules, flattenAllReduce);
  addCollective(rules, flattenLaneShuffle);
  rules.add<gpu::BarrierOp>([](Flattener &f, gpu::BarrierOp op) {
    if (isInUnmappedThreads(op))
      return Outcome::refuse("in a loop whose iterations are not yet threads");
    // The end of a loop of threads orders as much.
    if (!f.kernel && !op->getParentOfType<scf::ParallelOp>())
      return Outcome::refuse("in host code");
    if (f.kernel)
      syncBlock(f);
    return Outcome();
  });
  addCollective<gpu::SubgroupBroadcastOp>(
      rules, [](Flattener &f, gpu::SubgroupBroadcastOp op) {
        if (!op.getLane())
          return Outcome::refuse("from the first active lane");
        Value lane = f.getOne(op.getLane());
        f.require(f.compare(arith::CmpIPredicate::ult, lane, f.integer(32, 32)),
                  "this broadcast names a lane that no warp has");
        f.callExtern("mgpui_promise_uniform", lane);
        return Outcome(
            readLane(f, f.get(op.getSrc()), lane, countWarpLanes(f)));
      });
}
