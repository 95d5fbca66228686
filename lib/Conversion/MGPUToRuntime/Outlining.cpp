//===- Outlining.cpp - Regions become functions ---------------------------===//

#include "LaunchAttributes.h"
#include "MGPUToRuntime/Stages.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mgpu;

void mgpu::addContextArguments(ModuleOp module) {
  Type pointer = LLVM::LLVMPointerType::get(module.getContext());
  for (auto function : module.getOps<func::FuncOp>()) {
    // They describe types that are about to change.
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    (void)function.insertArgument(0, pointer, {}, function.getLoc());
    function.walk([&](func::CallOp call) {
      call->insertOperands(0, function.getArgument(0));
      call.removeArgAttrsAttr();
    });
  }
}

namespace {
class Outliner {
public:
  Outliner(ModuleCalls &calls, bool hasDependents)
      : calls(calls), hasDependents(hasDependents) {}

  void outline(LaunchOp launch);
  void outline(LaunchLanesOp launch);
  void outline(WarpsOp warps);
  void dissolve(ScopeOp scope);

private:
  struct Closure {
    Value function, captures;
    size_t numCaptures;
  };
  Closure makeClosure(Operation *op, StringRef prefix, CallBuilder &caller);

  ModuleCalls &calls;
  /// If so, any launch may overlap with the next, whether or not it triggers
  /// that early (HB5).
  const bool hasDependents;
  int count = 0;
};
} // namespace

static SetVector<Value> getCaptures(Operation *op) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  return captures;
}

Outliner::Closure Outliner::makeClosure(Operation *op, StringRef prefix,
                                        CallBuilder &caller) {
  Location loc = op->getLoc();
  auto parent = op->getParentOfType<func::FuncOp>();
  Value parentContext = parent.getArgument(0);
  Type pointer = parentContext.getType();

  OpBuilder builder(parent);
  auto function =
      func::FuncOp::create(builder, loc, (prefix + Twine(count++)).str(),
                           builder.getFunctionType({pointer, pointer}, {}));
  function.setPrivate();
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToStart(body);
  CallBuilder callee(calls, builder, loc);

  Region &region = op->getRegion(0);
  Arguments words;
  for (Value outer : getCaptures(op)) {
    Operation *definition = outer.getDefiningOp();
    Value inner;
    if (outer == parentContext) {
      inner = body->getArgument(0);
    } else if (definition && definition->hasTrait<OpTrait::ConstantLike>()) {
      inner = builder.clone(*definition)->getResult(0);
    } else {
      inner = callee.fromWord(
          callee.loadWord(body->getArgument(1), std::ssize(words)),
          outer.getType());
      words.push_back(outer);
    }
    replaceAllUsesInRegionWith(outer, inner, region);
  }
  region.front().getTerminator()->erase();
  body->getOperations().splice(body->end(), region.front().getOperations());
  builder.setInsertionPointToEnd(body);
  func::ReturnOp::create(builder, loc);

  Value symbol = func::ConstantOp::create(
      caller.builder, loc, function.getFunctionType(), function.getName());
  return {
      UnrealizedConversionCastOp::create(caller.builder, loc, pointer, symbol)
          .getResult(0),
      caller.array(words), words.size()};
}

/// Returns whether `op` can order one cluster after another.
static bool communicates(Operation *op) {
  if (isa<AtomicLoadOp, AtomicStoreOp, AtomicRmwOp, AtomicExchangeOp>(op))
    return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<SmemType>);
  return isa<SemaphoreSignalOp, SemaphoreWaitOp, DmaOp>(op);
}

static int getFlags(LaunchOp launch) {
  bool steals = findReachable(launch, llvm::IsaPred<TryCancelOp>) != nullptr;
  return (steals ? MgpuiLaunchSteals : 0) |
         (findReachable(launch, communicates) ? MgpuiLaunchCommunicates : 0) |
         (launch.getStaggered() ? MgpuiLaunchStaggered : 0) |
         (launch.getDependent() ? MgpuiLaunchDependent : 0);
}

void Outliner::outline(LaunchOp launch) {
  OpBuilder builder(launch);
  CallBuilder emit(calls, builder, launch.getLoc());
  int64_t smemBytes = placeSharedMemory(*launch.getBody());
  // The next launch may write what this one only reads.
  Arguments written;
  for (Value value : getCaptures(launch))
    if (isHandleType(value.getType()) &&
        (hasDependents || mayWriteThrough(launch, value)))
      written.push_back(value);
  Arguments grid(launch.getGrid().begin(), launch.getGrid().end());
  grid.resize(3, 1);
  ArrayRef<int64_t> given = launch.getCluster().value_or(ArrayRef<int64_t>());
  Arguments cluster(given.begin(), given.end());
  cluster.resize(3, 1);
  int flags = getFlags(launch) | (hasDependents ? MgpuiLaunchCommunicates : 0);
  Closure kernel = makeClosure(launch, "mgpui_kernel_", emit);
  ArrayRef<int64_t> mesh = launch.getDevices();
  emit.call(MGPUI(launch),
            {kernel.function, kernel.captures, kernel.numCaptures,
             emit.array(grid), launch.getWarpgroups(),
             launch.getRegisters().value_or(0), smemBytes, emit.array(written),
             written.size(), emit.array(cluster), flags, emit.array(mesh),
             mesh.size()});
  launch.erase();
}

static bool isMarked(LaunchLanesOp launch, StringRef name) {
  Attribute mark = launch->getAttr(name);
  return mark && mark != BoolAttr::get(launch.getContext(), false);
}

/// Returns zero, which the runtime refuses, for what is no count.
static int64_t countDevices(LaunchLanesOp launch) {
  Attribute given = launch->getAttr(devicesAttrName);
  if (!given)
    return 1;
  auto count = dyn_cast<IntegerAttr>(given);
  return count ? count.getValue().trySExtValue().value_or(0) : 0;
}

void Outliner::outline(LaunchLanesOp launch) {
  OpBuilder builder(launch);
  CallBuilder emit(calls, builder, launch.getLoc());
  int64_t staticSmem = placeSharedMemory(*launch.getBody());
  int flags =
      (hasDependents ? MgpuiLaunchCommunicates | MgpuiLaunchMayOverlap : 0) |
      (isMarked(launch, staggeredAttrName) ? MgpuiLaunchStaggered : 0) |
      (isMarked(launch, dependentAttrName) ? MgpuiLaunchDependent : 0);
  bool updates = false, releases = false;
  findReachable(launch, [&](Operation *op) {
    ptx::Opcode opcode = getOpcode(op);
    if (opcode.has(ptx::Steals))
      flags |= MgpuiLaunchSteals;
    if (opcode.is(ptx::Op::Envreg) && isUsed(op) &&
        (opcode.getNumber() == 1 || opcode.getNumber() == 2))
      flags |= MgpuiLaunchCooperative;
    if (opcode.is(ptx::Op::ReservedSmemBegin, ptx::Op::ReservedSmemEnd,
                  ptx::Op::ReservedSmemOffset))
      flags |= MgpuiLaunchUsesReserved;
    auto call = dyn_cast<ExternCallOp>(op);
    if (opcode.has(ptx::Communicates, isUsed(op)) ||
        opcode.has(ptx::Multimem) ||
        (call && call.getCallee() == takeCountName))
      flags |= MgpuiLaunchCommunicates;
    updates |= opcode.has(ptx::Updates);
    releases |= opcode.has(ptx::Releases);
    return false;
  });
  if (updates && releases)
    flags |= MgpuiLaunchReleases;
  Arguments sizes(launch->operand_begin(), std::prev(launch->operand_end()));
  sizes.push_back(countDevices(launch));
  Closure kernel = makeClosure(launch, laneKernelPrefix, emit);
  auto registers = launch->getAttrOfType<IntegerAttr>(registersAttrName);
  emit.call(MGPUI(launch_lanes),
            {kernel.function, kernel.captures, kernel.numCaptures,
             emit.array(sizes), staticSmem, launch.getDynamicSmem(), flags,
             registers ? registers.getValue().getLimitedValue(INT32_MAX) : 0});
  launch.erase();
}

void Outliner::outline(WarpsOp warps) {
  OpBuilder builder(warps);
  CallBuilder emit(calls, builder, warps.getLoc());
  Closure body = makeClosure(warps, "mgpui_warp_", emit);
  emit.call(MGPUI(warps), {body.function, body.captures});
  warps.erase();
}

void Outliner::dissolve(ScopeOp scope) {
  IRRewriter rewriter(scope);
  CallBuilder emit(calls, rewriter, scope.getLoc());
  Block *body = scope.getBody();
  bool allocates =
      llvm::any_of(*body, llvm::IsaPred<SmemAllocOp, MBarrierAllocOp>);
  if (allocates)
    emit.call(MGPUI(scope_enter));
  Operation *yield = body->getTerminator();
  rewriter.inlineBlockBefore(body, scope);
  if (allocates)
    emit.call(MGPUI(scope_exit));
  rewriter.replaceOp(scope, yield->getOperands());
  yield->erase();
}

template <typename OpT>
static SmallVector<OpT> collect(ModuleOp module) {
  SmallVector<OpT> ops;
  module.walk<WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

void mgpu::outlineRegions(ModuleCalls &calls) {
  // Outer regions go first: a call is built in the function where it stays.
  SmallVector<LaunchOp> launches = collect<LaunchOp>(calls.module);
  SmallVector<LaunchLanesOp> ofLanes = collect<LaunchLanesOp>(calls.module);
  bool hasDependents =
      llvm::any_of(launches, [](LaunchOp op) { return op.getDependent(); }) ||
      llvm::any_of(ofLanes, [](LaunchLanesOp op) {
        return isMarked(op, dependentAttrName);
      });
  // The next launch may write what one only reads.
  if (hasDependents)
    calls.module.walk([](AddressOfOp op) { op.setReadOnly(false); });
  Outliner outliner(calls, hasDependents);
  for (LaunchOp launch : launches)
    outliner.outline(launch);
  for (LaunchLanesOp launch : ofLanes)
    outliner.outline(launch);
  for (WarpsOp warps : collect<WarpsOp>(calls.module))
    outliner.outline(warps);
  for (ScopeOp scope : collect<ScopeOp>(calls.module))
    outliner.dissolve(scope);
}
