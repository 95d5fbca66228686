//===- Stages.h - The steps of the conversion -------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_MGPUTORUNTIME_STAGES_H
#define MGPU_LIB_CONVERSION_MGPUTORUNTIME_STAGES_H

#include "MGPUToRuntime/CallBuilder.h"
#include "Opcodes.h"

namespace mlir {
class RewritePatternSet;
class TypeConverter;
} // namespace mlir

namespace mgpu {

/// Gives every allocation in a launch its `address`. Returns the bytes of
/// shared memory that a block needs.
int64_t placeSharedMemory(mlir::Block &kernel);

/// Returns whether `alloc` may share bytes with one that has an `address`,
/// while both are live.
bool mayAlias(SmemAllocOp alloc, SmemAllocOp placed);

/// Returns the room that one element of an allocation takes.
unsigned getStorageBits(SmemAllocOp alloc);

/// Returns whether `launch` might write through `ref`, which it captures.
bool mayWriteThrough(LaunchOp launch, mlir::Value ref);

/// Makes the context the first argument of every function and call.
void addContextArguments(mlir::ModuleOp module);

/// Replaces launches, warp regions and scopes by functions and runtime calls.
void outlineRegions(ModuleCalls &calls);

/// Returns why the runtime does not model an `mgpu.ptx` or an
/// `mgpu.extern_call`, or nothing if it does.
std::string whyNotModelled(mlir::Operation *instruction);

/// Tells the runtime which values are the registers of a lane's wgmmas. The
/// mark of a wgmma has the three counts that `rt::Usage` describes.
inline constexpr llvm::StringLiteral chainAttrName = "mgpu.chain";
void markRegisterWebs(mlir::ModuleOp module);

/// Makes one instruction of each run of tcgen05 MMAs from one place. It has the
/// inputs of all, and the same mark.
void joinTcgen05Chains(mlir::ModuleOp module);

/// Makes one instruction of the loads or the stores of one vector's elements.
/// It has the modifier `.<joined>`.
void joinAccesses(mlir::ModuleOp module);

/// Replaces each `mgpu.ptx` and `mgpu.extern_call` by a runtime call.
void lowerInstructions(ModuleCalls &calls);

/// Makes each launch of lanes read its constant special registers once.
void hoistSpecialRegisters(mlir::ModuleOp module);

/// Marks each atomic load that is all that its loop does. The mark is an
/// MgpuiUntil, and `getPollBound` then returns what the load is compared with.
/// An `mgpu.ptx` gets that as one more input.
inline constexpr llvm::StringLiteral untilAttrName = "mgpu.until";
void markPolls(mlir::ModuleOp module);
mlir::Value getPollBound(mlir::Operation *load);

/// Marks each test that only decides whether its agent waits for the same
/// phase, and that wait.
inline constexpr llvm::StringLiteral shortcutAttrName = "mgpu.shortcut",
                                     fallbackAttrName = "mgpu.fallback";
void markShortcuts(mlir::ModuleOp module);

/// Adds waits with these marks, which number a load from tensor memory: after
/// it, and wherever its value is used before a real wait.
inline constexpr llvm::StringLiteral issuedLoadAttrName = "mgpu.issued_load",
                                     usedLoadAttrName = "mgpu.used_load";
void markUsedLoads(mlir::ModuleOp module);

/// Removes the arithmetic that no finding depends on. Returns the allocations
/// and arguments whose values nothing needs, for `announceSkipped`.
llvm::SmallVector<mlir::Value> skipUnneededValues(mlir::ModuleOp module);
void announceSkipped(ModuleCalls &calls, llvm::ArrayRef<mlir::Value> refs);

/// Marks the instructions whose values a sync-only run may try to do without.
inline constexpr llvm::StringLiteral skippableAttrName = "mgpu.skippable";
void markSkippableInstructions(mlir::ModuleOp module);

/// Marks an op whose result had a use before `skipUnneededValues`.
inline constexpr llvm::StringLiteral usedAttrName = "mgpu.used";
inline bool isUsed(mlir::Operation *op) {
  return !op->use_empty() || op->hasAttr(usedAttrName);
}

/// Returns whether `op` only checks an address or an alignment, and so need not
/// run in its exact place.
bool isAddressCheck(mlir::Operation &op);
/// Returns whether an instruction before `op` could as well run after it.
bool canMovePast(mlir::Operation &op);

/// Checks each float that is computed or loaded for NaN and infinity.
void insertFiniteChecks(ModuleCalls &calls);

/// Returns whether `op` is a division that needs a guard.
bool isUnsafeDivision(mlir::Operation *op);

/// Guards the loops, functions, divisions and tensor indices of `module`.
void insertGuards(ModuleCalls &calls);

/// Adds the patterns for the ops that allocate, view, load and store.
void populateMemoryPatterns(const mlir::TypeConverter &types,
                            ModuleCalls &calls,
                            mlir::RewritePatternSet &patterns);

/// Adds the patterns for the ops of clusters.
void populateClusterPatterns(const mlir::TypeConverter &types,
                             ModuleCalls &calls,
                             mlir::RewritePatternSet &patterns);

/// Adds the patterns for atomics, semaphores and the ops of meshes.
void populateSignalPatterns(const mlir::TypeConverter &types,
                            ModuleCalls &calls,
                            mlir::RewritePatternSet &patterns);

/// Adds the patterns for the ops of tensor memory and tcgen05.
void populateTcgen05Patterns(const mlir::TypeConverter &types,
                             ModuleCalls &calls,
                             mlir::RewritePatternSet &patterns);

/// Adds the patterns for the ops that give addresses.
void populateAddressPatterns(const mlir::TypeConverter &types,
                             ModuleCalls &calls,
                             mlir::RewritePatternSet &patterns);

/// Adds the patterns for the ops that only compute on tiles.
void populateValuePatterns(const mlir::TypeConverter &types, ModuleCalls &calls,
                           mlir::RewritePatternSet &patterns);

/// Adds the patterns for all other ops that become runtime calls.
void populateKernelPatterns(const mlir::TypeConverter &types,
                            ModuleCalls &calls,
                            mlir::RewritePatternSet &patterns);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_MGPUTORUNTIME_STAGES_H
