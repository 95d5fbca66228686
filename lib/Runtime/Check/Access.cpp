//===- Access.cpp - What the shadow remembers -----------------------------===//

#include "Check/Access.h"

#include "Support/Text.h"

using namespace mgpu::rt;

Access Access::ofPart(const Event &part) const {
  Access own = *this;
  own.bundle = nullptr;
  own.event = part;
  own.start = part.stamp;
  return own;
}

MgpuiScope mgpu::rt::getCommonScope(const Access &first, const Access &second) {
  if (first.event.agent.device != second.event.agent.device)
    return MgpuiScopeSystem;
  if (first.cluster != second.cluster || first.cluster == clusterOfStreams)
    return MgpuiScopeDevice;
  return first.event.agent.block == second.event.agent.block
             ? MgpuiScopeBlock
             : MgpuiScopeCluster;
}

bool mgpu::rt::areMorallyStrong(const Access &first, const Access &second) {
  return first.isStrong() && second.isStrong() &&
         std::min(first.scope, second.scope) >= getCommonScope(first, second) &&
         first.bits == second.bits;
}

std::optional<Check> mgpu::rt::findAtomicsCaveat(const Access &first,
                                                 const Access &second) {
  if (first.effect == Effect::Read && second.effect == Effect::Read)
    return std::nullopt;
  if (usesAsyncProxy(first.engine) != usesAsyncProxy(second.engine))
    return Check::AtomicsAcrossProxies;
  if (first.isMultimem != second.isMultimem)
    return Check::AtomicsAcrossAliases;
  if (first.isFloatSum && second.isFloatSum)
    return Check::FloatSumOrder;
  return std::nullopt;
}

bool mgpu::rt::hasObserved(const Access &read, const Access &write) {
  return read.observes && write.effect != Effect::Read &&
         !isAsync(write.engine) && write.serial < read.serial &&
         write.turn < read.turn && areMorallyStrong(read, write);
}

const char *mgpu::rt::getName(MgpuiScope scope) {
  static constexpr std::array names = {"none", "block", "cluster", "device",
                                       "system"};
  return names[scope];
}

std::string mgpu::rt::describeAction(const Access &access) {
  static constexpr std::array effects = {" read", " write", " reduction"};
  const char *effect = effects[static_cast<size_t>(access.effect)];
  switch (access.engine) {
  case Engine::Host:
    return effect + 1;
  case Engine::HostFree:
  case Engine::DeviceFree:
    return "free";
  case Engine::Memset:
    return "memset";
  case Engine::Copy:
  case Engine::StagedCopy:
    return concat("memcpy", effect);
  case Engine::Plain:
    if (!access.isStrong() && !access.isMultimem)
      return concat(term(Term::PlainAccess, effect + 1));
    return concat(access.isStrong() ? "atomic" : "multimem", effect);
  case Engine::ReadOnlyLoad:
    return "read-only load";
  case Engine::TensorMap:
    return "tensor map read";
  case Engine::Semaphore:
    return access.effect == Effect::Read ? "semaphore wait"
                                         : "semaphore update";
  case Engine::BarrierInit:
    return "mbarrier init";
  case Engine::BarrierInval:
    return "mbarrier inval";
  case Engine::TmemAlloc:
    return access.buffer->space == Space::Tensor ? "allocation"
                                                 : "tmem.alloc write";
  case Engine::TmemDealloc:
    return "dealloc";
  case Engine::CpAsync:
    return concat("cp.async", effect);
  case Engine::AsyncStore:
    return access.effect == Effect::Reduce ? "async reduction" : "async store";
  case Engine::TmemMove:
    return access.effect == Effect::Read ? "TMEM load" : "TMEM store";
  case Engine::Dma:
    return concat("DMA", effect);
  case Engine::Tma:
    return concat("TMA", effect);
  case Engine::Bulk:
    return concat("bulk", effect);
  case Engine::Wgmma:
    return concat("wgmma", effect);
  case Engine::Clc:
    return "try_cancel write";
  case Engine::Tcgen05Cp:
    return concat("tcgen05.cp", effect);
  case Engine::Tcgen05Shift:
    return concat("tcgen05.shift", effect);
  case Engine::Tcgen05Mma:
    return concat("MMA", effect);
  }
  __builtin_unreachable();
}

std::string mgpu::rt::describeAccess(const Access &access,
                                     const Footprint &bytes) {
  if (!isOfKernel(access.engine))
    return concat(describeAction(access), " of ",
                  describeElements(*access.buffer, bytes),
                  isOfHost(access.engine) ? " by host code" : "");
  return concat(describeAction(access), " of ",
                describeElements(*access.buffer, bytes),
                access.isRemote ? concat(" in rank ", access.rank) : "", " by ",
                access.event.agent);
}
