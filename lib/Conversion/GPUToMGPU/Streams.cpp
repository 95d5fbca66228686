//===- Streams.cpp - Says where program order hides concurrency -----------===//

#include "GPUToMGPU/Preparation.h"

#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

/// Returns whether `task` has a loop that could wait for other work.
static bool mayPoll(Operation *task) {
  SetVector<Operation *> reached;
  reached.insert(task);
  bool loops = false, isAtomic = false;
  for (size_t i = 0; i < reached.size(); ++i)
    reached[i]->walk([&](Operation *op) {
      auto instruction = dyn_cast<PtxOp>(op);
      StringRef name =
          instruction ? instruction.getOpcode() : op->getName().getStringRef();
      loops |= isa<scf::WhileOp>(op);
      isAtomic |=
          name.contains("atom") || name.contains("cmpxchg") ||
          (instruction && name.starts_with("ld.")) ||
          (name == "llvm.load" && !hasSingleEffect<MemoryEffects::Read>(op));
      op->getAttrDictionary().walk([&](SymbolRefAttr callee) {
        if (Operation *found = SymbolTable::lookupNearestSymbolFrom(op, callee))
          reached.insert(found);
        return WalkResult::skip();
      });
    });
  return loops && isAtomic;
}

static void leaveOpen(Operation *op, StringRef reason) {
  OpBuilder b(op);
  ExternCallOp::create(b, op->getLoc(), TypeRange(),
                       b.getStringAttr("mgpui_leave_open"),
                       b.getStringAttr(reason), ValueRange());
}

static constexpr StringLiteral overlapReason =
    "this may overlap with another stream or task, and races between the two "
    "are not checked";

static void reportOverlap(Operation *earlier, Operation *later) {
  if (!mayPoll(earlier))
    return leaveOpen(later, overlapReason);
  OpBuilder b(earlier);
  UnsupportedOp::create(b, earlier->getLoc(),
                        b.getStringAttr("a kernel that may wait for later work "
                                        "of another stream or task is not "
                                        "modelled"),
                        UnitAttr());
}

/// Returns the allocations of the memrefs that `root` may access.
static SmallVector<Value> findBuffers(Operation *root) {
  SmallVector<Value> buffers;
  root->walk([&](Operation *op) {
    if (isMemoryEffectFree(op))
      return;
    for (Value operand : op->getOperands()) {
      if (!isa<BaseMemRefType>(operand.getType()))
        continue;
      while (auto view = operand.getDefiningOp<ViewLikeOpInterface>())
        operand = view.getViewSource();
      buffers.push_back(operand);
    }
  });
  return buffers;
}

namespace {
/// Follows the tokens of one block. Until it reports an overlap, each task
/// follows the one before, so only the last matters.
class Streams {
public:
  explicit Streams(bool reports) : reports(reports) {}

  /// Returns false once it has reported an overlap.
  bool follow(Operation *op);
  bool follow(Block &block) {
    return llvm::all_of(block, [&](Operation &op) { return follow(&op); });
  }
  /// Returns the task that host code has not waited for, or null.
  Operation *getUnfinished() const { return last; }
  /// Returns whether that task is on a stream which this block has started.
  bool isOnOwnStream() const {
    return last && !streamsAfterLast.contains(Value());
  }

private:
  /// Tokens from elsewhere count as one stream.
  bool followsLast(ValueRange tokens) const {
    return llvm::any_of(tokens, [&](Value token) {
      return streamsAfterLast.contains(streams.lookup(token));
    });
  }
  bool followHost(Operation *op);
  bool followNested(Operation *op);
  bool stop(Operation *op, StringRef reason) const {
    if (reports)
      leaveOpen(op, reason);
    return false;
  }
  void finishLast() {
    last = nullptr;
    inUse.clear();
  }

  bool reports;
  /// For each token, the one that started its stream.
  DenseMap<Value, Value> streams;
  /// Null if host code has waited for it.
  Operation *last = nullptr;
  DenseSet<Value> streamsAfterLast;
  /// The buffers of the tasks that host code has not waited for.
  DenseSet<Value> inUse;
};
} // namespace

bool Streams::followHost(Operation *op) {
  if (isa<gpu::WaitOp, async::AwaitOp>(op)) {
    if (followsLast(op->getOperands()))
      finishLast();
    return true;
  }
  // Other blocking ops wait for the device, and a group may hold any task.
  op->walk([&](Operation *inner) {
    if (isa<gpu::AsyncOpInterface, async::AwaitOp, async::AwaitAllOp>(inner))
      finishLast();
  });
  if (!last || llvm::none_of(findBuffers(op), [&](Value buffer) {
        return inUse.contains(buffer);
      }))
    return true;
  return stop(op,
              "host code has not waited for the work that uses this memory, "
              "and races between the two are not checked");
}

static bool isToken(Value value) {
  return isa<gpu::AsyncTokenType, async::TokenType>(value.getType());
}

/// Returns the tokens that a call, a loop or a branch takes from its block.
static SmallVector<Value> findTokens(Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return llvm::filter_to_vector(used, isToken);
}

static bool leavesWorkRunning(Operation *op) {
  bool leaves = isa<CallOpInterface>(op);
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      Streams inner(/*reports=*/false);
      leaves |= !inner.follow(block) || inner.getUnfinished();
    }
  return leaves;
}

/// The work that `op` puts on the streams of this block counts as one task.
bool Streams::followNested(Operation *op) {
  SmallVector<Value> tokens = findTokens(op);
  Value stream = streams.lookup(tokens.front());
  if ((last && !followsLast(tokens)) || llvm::any_of(tokens, [&](Value token) {
        return streams.lookup(token) != stream;
      }))
    return stop(op, overlapReason);
  if (!leavesWorkRunning(op)) {
    finishLast();
    return true;
  }
  last = op;
  streamsAfterLast = {stream};
  inUse.insert_range(findBuffers(op));
  for (Value result : op->getResults())
    streams[result] = stream;
  return true;
}

bool Streams::follow(Operation *op) {
  auto queued = dyn_cast<gpu::AsyncOpInterface>(op);
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
      launch && launch.getAsyncObject())
    return stop(op, overlapReason);
  if (isa<CallOpInterface, scf::ForOp, scf::WhileOp, scf::IfOp,
          scf::IndexSwitchOp, scf::ExecuteRegionOp>(op) &&
      !findTokens(op).empty())
    return followNested(op);
  if (queued ? !queued.getAsyncToken() : !isa<async::ExecuteOp>(op))
    return followHost(op);
  ValueRange awaited =
      queued ? queued.getAsyncDependencies() : op->getOperands();
  bool isAfterLast = followsLast(awaited);
  if (!isa<gpu::WaitOp, gpu::AllocOp, gpu::DeallocOp>(op)) {
    if (last && !isAfterLast) {
      if (reports)
        reportOverlap(last, op);
      return false;
    }
    last = op;
    isAfterLast = true;
    streamsAfterLast.clear();
    inUse.insert_range(findBuffers(op));
  }
  // As in MLIR's lowering, an op joins the stream of the token that it takes.
  bool joins = queued && !isa<gpu::WaitOp>(op) && !awaited.empty();
  Value stream = joins ? streams.lookup(awaited[0]) : op->getResult(0);
  for (Value result : op->getResults())
    streams[result] = stream;
  if (isAfterLast)
    streamsAfterLast.insert(stream);
  return true;
}

void mgpu::reportOverlaps(ModuleOp module) {
  module.walk([](Block *block) {
    Streams streams(/*reports=*/true);
    auto function = dyn_cast_or_null<FunctionOpInterface>(block->getParentOp());
    // Nothing follows the end of an entry function.
    if (streams.follow(*block) && streams.isOnOwnStream() &&
        !(function && function.isPublic()))
      leaveOpen(streams.getUnfinished(), overlapReason);
  });
}
