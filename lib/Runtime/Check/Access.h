//===- Access.h - What the shadow remembers ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_ACCESS_H
#define MGPU_LIB_RUNTIME_CHECK_ACCESS_H

#include "Check/Bundle.h"
#include "Check/Timeline.h"
#include "Memory/Buffer.h"
#include "mgpu/Runtime/ABI.h"

namespace mgpu::rt {

/// To a `History`, streams are one more cluster. Its components are chains of
/// launches, copies and host code.
inline constexpr ClusterNumber clusterOfStreams = INT32_MAX;

/// What carries an access out.
enum class Engine : uint8_t {
  // These are of host code and of its calls to the driver.
  Host,
  HostFree,
  DeviceFree,
  Memset,
  Copy,
  /// A copy's read of pageable memory.
  StagedCopy,
  // The rest are of kernels.
  Plain,
  /// `ld.global.nc`, whose cache sees no write of the launch (HB7).
  ReadOnlyLoad,
  Semaphore,
  BarrierInit,
  BarrierInval,
  TmemAlloc,
  TmemDealloc,
  // The rest are asynchronous.
  CpAsync,
  AsyncStore,
  TmemMove,
  Dma,
  // The rest use the async proxy (PX1).
  Tma,
  Bulk,
  Wgmma,
  Clc,
  /// A copy's read of its tensor map, which has fences of its own (PX10).
  TensorMap,
  Tcgen05Cp,
  Tcgen05Shift,
  Tcgen05Mma,
};

/// What a tcgen05 op says about its access, for the rules of TC9.
struct Tcgen05Use {
  /// A digest of its target's address, and of an MMA's shape.
  uint32_t shape = 0;
  /// For an MMA: it adds to what it writes. A shift moves it.
  bool dependsOnContents = false;
  /// For a copy: it has the shape that refills rows after a shift.
  bool refills = false;

  bool operator==(const Tcgen05Use &) const = default;
};

enum class Effect : uint8_t { Read, Write, Reduce };

constexpr bool isOfHost(Engine engine) { return engine <= Engine::HostFree; }
constexpr bool isOfKernel(Engine engine) { return engine >= Engine::Plain; }
constexpr bool isAsync(Engine engine) { return engine >= Engine::CpAsync; }
constexpr bool usesAsyncProxy(Engine engine) { return engine >= Engine::Tma; }
constexpr bool isTensorCoreWork(Engine engine) {
  return engine >= Engine::Tcgen05Cp;
}
constexpr bool isCopyOrShift(Engine engine) {
  return engine == Engine::Tcgen05Cp || engine == Engine::Tcgen05Shift;
}
constexpr bool isBulkCopy(Engine engine) {
  return engine == Engine::Tma || engine == Engine::Bulk;
}

struct Access {
  /// An asynchronous access has the stamp of its completion.
  Event event;
  Engine engine = Engine::Plain;
  Effect effect = Effect::Read;
  /// Which run of a shared allocation's op made the buffer.
  uint32_t generation = 0;
  /// Null for no access.
  const Buffer *buffer = nullptr;
  /// Tells apart accesses with one stamp, which are not thereby ordered.
  uint64_t serial = 0;
  /// The rank of the block that has the memory, unless it is global.
  int rank = 0;
  bool isRemote = false;
  Tcgen05Use use = {};
  /// When its agent issued it.
  Stamp start = {};
  /// Whether it read bytes that its block had not written.
  bool foundNothing = false;
  MgpuiScope scope = MgpuiScopeNone;
  /// For a relaxed atomic that is recorded as a plain access: its real scope.
  MgpuiScope waivedScope = MgpuiScopeNone;
  /// For an atomic: the width of its elements.
  uint8_t bits = 0;
  /// For a reduction that commutes with those like it: see `getFamily`.
  uint8_t family = 0;
  /// Whether it is an atomic that returns what it read.
  bool observes = false;
  /// For one that has a flag: it follows the writes with lower numbers there.
  uint32_t turn = 0;
  bool isFloatSum = false;
  bool isMultimem = false;
  /// Whether it repeats a multicast's read, with the stamp of a further target.
  bool isEcho = false;
  /// Whether it is a lane's store of the bytes that are there already.
  bool changesNothing = false;
  /// The device that has the memory, if any has.
  int16_t owner = noDevice;
  /// That of its agent.
  ClusterNumber cluster = 0;

  /// If given, it stands for all of these, and has the stamp of the last.
  boost::intrusive_ptr<const Bundle> bundle = nullptr;

  /// Returns the record that a part of its bundle would have alone.
  Access ofPart(const Event &part) const;

  bool isStrong() const { return scope != MgpuiScopeNone; }
  bool isLaneStore() const {
    return (engine == Engine::Plain || isBulkCopy(engine)) &&
           effect == Effect::Write && !isStrong() && event.agent.isLane();
  }
  explicit operator bool() const { return buffer != nullptr; }
  bool operator==(const Access &) const = default;
};

/// Returns the narrowest scope that contains the agents of both.
MgpuiScope getCommonScope(const Access &first, const Access &second);

/// Returns whether both are atomic with respect to each other (HB2).
bool areMorallyStrong(const Access &first, const Access &second);

/// Returns whether, as far as their kinds go, the rules treat the two alike.
inline bool areOfOneKind(const Access &first, const Access &second) {
  return first.effect == second.effect && first.scope == second.scope &&
         first.bits == second.bits && first.isMultimem == second.isMultimem &&
         first.isFloatSum == second.isFloatSum &&
         first.family == second.family &&
         isAsync(first.engine) == isAsync(second.engine) &&
         usesAsyncProxy(first.engine) == usesAsyncProxy(second.engine) &&
         (first.engine == Engine::ReadOnlyLoad) ==
             (second.engine == Engine::ReadOnlyLoad);
}

/// Takes two accesses that do not conflict. Returns what they lean on if they
/// lack the order or the fence that a conflict would need.
std::optional<Check> findAtomicsCaveat(const Access &first,
                                       const Access &second);

/// Returns whether the two need an order, if they share a byte (HB1).
inline bool conflict(const Access &first, const Access &second) {
  return (first.effect != Effect::Read || second.effect != Effect::Read) &&
         !areMorallyStrong(first, second);
}

/// Returns whether whatever follows `read` follows `write`, although nothing
/// that preceded `write` need have been released (GL2).
bool hasObserved(const Access &read, const Access &write);

/// Returns whether whoever has only observed `write` counts on its having
/// hidden earlier ones, which PTX does not order before the observer (GL2).
inline bool mayHideWrites(const Access &write) {
  return write.isStrong() && write.effect == Effect::Write && write.turn > 1;
}

const char *getName(MgpuiScope scope);

/// Returns a noun such as "TMA write".
std::string describeAction(const Access &access);

/// Returns "TMA write of 'a'[0:64] by block ...".
std::string describeAccess(const Access &access, const Footprint &bytes);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_ACCESS_H
