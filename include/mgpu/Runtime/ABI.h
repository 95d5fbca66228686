//===- ABI.h - What converted code calls ------------------------*- C++ -*-===//
//
// The functions are listed once, in ABI.def. The conversion derives their MLIR
// signatures from these declarations, and the JIT its symbol table.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_RUNTIME_ABI_H
#define MGPU_RUNTIME_ABI_H

#include <cstdint>

extern "C" {

/// The host code or the agent that is running.
struct MgpuiContext;

/// See Signature.h.
struct MgpuiInstruction;

/// A view of memory or an array of mbarriers. It is a plain value that needs no
/// freeing, and is valid where its allocation is.
using MgpuiRef = int64_t;

/// An outlined region. `captures` holds the values that it takes from outside.
using MgpuiRegion = void (*)(MgpuiContext *, void *captures);

/// The generic address of shared memory is this plus its 32-bit address, whose
/// top byte is the rank of its block.
inline constexpr uint64_t mgpuiSharedWindow = (uint64_t{1} << 40) + (1 << 30);
/// The bits that each address of local memory has set.
inline constexpr uint64_t mgpuiLocalWindow = uint64_t{2} << 40;

enum MgpuiSyncFlag : uint8_t {
  MgpuiSyncRelaxed = 1,
  MgpuiSyncClusterScope = 2,
  // For arrivals only.
  MgpuiSyncDrop = 4,
  MgpuiSyncNoComplete = 8,
  /// For a test whose failure does nothing but make its agent wait after all.
  MgpuiSyncShortcut = 16,
  /// For that wait, or for the test that it repeats.
  MgpuiSyncFallback = 32,
};

/// Flags of an op that signals a barrier when its work is done.
enum MgpuiSignalFlag : uint8_t {
  MgpuiSignalMulticast = 1,
  MgpuiSignalPaired = 2,
};

enum MgpuiMmaFlag : uint8_t {
  MgpuiMmaPaired = 1,
  MgpuiMmaSaturate = 2,
  MgpuiMmaScaled = 4,
  MgpuiMmaSparse = 8,
  MgpuiMmaInterleaved = 16,
};

enum MgpuiTmemLayout : uint8_t {
  MgpuiTmemRows,
  MgpuiTmemSplit,
  MgpuiTmemScales,
  MgpuiTmemSplitScales,
};

/// How a wait names its phase.
enum MgpuiPhaseForm : uint8_t {
  MgpuiPhaseNext,
  MgpuiPhaseParity,
  MgpuiPhaseNumber,
};

enum MgpuiGlobalFlag : uint8_t {
  MgpuiGlobalConstant = 1,
  /// The initial tile is one element, for all.
  MgpuiGlobalSplat = 2,
};

enum MgpuiFenceFlag : uint8_t {
  MgpuiFenceSmem = 1,
  MgpuiFenceGmem = 2,
  MgpuiFencePeerSmem = 4
};

enum MgpuiReduction : uint8_t {
  MgpuiReduceNone,
  MgpuiReduceAdd,
  MgpuiReduceMin,
  MgpuiReduceMax,
  MgpuiReduceInc,
  MgpuiReduceDec,
  MgpuiReduceAnd,
  MgpuiReduceOr,
  MgpuiReduceXor,
};

enum MgpuiLaunchFlag : uint8_t {
  /// The kernel might call `mgpui_clc_try_cancel`.
  MgpuiLaunchSteals = 1,
  /// It might order its clusters, or another launch, through global memory.
  MgpuiLaunchCommunicates = 2,
  MgpuiLaunchStaggered = 4,
  MgpuiLaunchDependent = 8,
  /// A reduction in it might release to a kernel on another stream.
  MgpuiLaunchReleases = 16,
  /// The next launch may be dependent.
  MgpuiLaunchMayOverlap = 32,
  /// It reads the address of the workspace for a barrier of its whole grid.
  MgpuiLaunchCooperative = 64,
  /// It reads an offset of the shared memory that the driver reserves.
  MgpuiLaunchUsesReserved = 128,
};

enum MgpuiScope : uint8_t {
  /// Not an atomic access.
  MgpuiScopeNone,
  MgpuiScopeBlock,
  MgpuiScopeCluster,
  MgpuiScopeDevice,
  MgpuiScopeSystem,
};

/// An order without any of them is relaxed.
enum MgpuiOrderFlag : uint8_t {
  MgpuiOrderAcquire = 1,
  MgpuiOrderRelease = 2,
  MgpuiOrderSequential = 4,
};

enum MgpuiUntil : uint8_t {
  MgpuiUntilEqual,
  MgpuiUntilDifferent,
  MgpuiUntilAtLeast,
  MgpuiUntilAbove,
  MgpuiUntilAtLeastUnsigned,
  MgpuiUntilAboveUnsigned,
  MgpuiUntilAtMost,
  MgpuiUntilBelow,
};

enum MgpuiFailure : uint8_t {
  MgpuiFailureAssertion,
  MgpuiFailureBounds,
  MgpuiFailureDivision,
};

#define MGPUI_FUNCTION(result, name, ...) result name(__VA_ARGS__);
#include "mgpu/Runtime/ABI.def"

} // extern "C"

#endif // MGPU_RUNTIME_ABI_H
