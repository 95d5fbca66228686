//===- Access.h - What the shadow remembers ---------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECKER_ACCESS_H
#define MGPU_LIB_RUNTIME_CHECKER_ACCESS_H

#include "Checker/Timeline.h"
#include "Memory/Buffer.h"

namespace mgpu::rt {

/// What carries an access out.
enum class Engine : uint8_t {
  Plain,
  BarrierInit,
  BarrierInval,
  TmemAlloc,
  TmemDealloc,
  // The rest are asynchronous.
  CpAsync,
  AsyncStore,
  TmemMove,
  // The rest use the async proxy (PX1).
  Tma,
  Bulk,
  Wgmma,
  Clc,
  Tcgen05Cp,
  Tcgen05Mma,
};

/// What a tcgen05 op says about its access, for the rules of TC7 and TC9.
struct Tcgen05Use {
  /// For an MMA: a digest of its accumulator's address and its shape.
  uint32_t shape = 0;
  /// For an MMA: it adds to what it writes. For a load: its value is used.
  bool dependsOnContents = false;

  bool operator==(const Tcgen05Use &) const = default;
};

enum class Effect : uint8_t { Read, Write, Reduce };

constexpr bool isAsync(Engine engine) { return engine >= Engine::CpAsync; }
constexpr bool usesAsyncProxy(Engine engine) { return engine >= Engine::Tma; }
constexpr bool isBulkCopy(Engine engine) {
  return engine == Engine::Tma || engine == Engine::Bulk;
}

/// Reads commute with reads, and reductions with reductions (HB1, TMA14).
constexpr bool conflict(Effect first, Effect second) {
  return first != second || first == Effect::Write;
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

  explicit operator bool() const { return buffer != nullptr; }
  bool operator==(const Access &) const = default;
};

/// Returns a noun such as "TMA write".
std::string describeAction(const Access &access);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECKER_ACCESS_H
