//===- Movement.cpp - Checked movement of data ----------------------------===//

#include "Units/Accesses/Movement.h"

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

std::byte *mgpu::rt::getMemory(Context &context, const View &view) {
  const Buffer &buffer = *view.buffer;
  switch (buffer.space) {
  case Space::Shared:
    return context.agent->getOwner(view.peer).getSmem();
  case Space::Tensor:
    return context.agent->getOwner(view.peer).getTmem();
  case Space::Registers:
    return context.agent->warpgroup.registers.at(&buffer).data();
  case Space::Global:
    break;
  }
  Allocation &allocation = Allocation::of(buffer);
  if (!allocation.data)
    context.halt(Check::UseAfterFree, context.who(), " uses '", buffer.name,
                 "' after it was freed");
  return context.system.heap.getData(allocation);
}

void mgpu::rt::tellStreams(Context &host, const Allocation &allocation,
                           const Footprint &bytes, Engine engine,
                           Effect effect) {
  Access access{.event = {.site = host.site},
                .engine = engine == Engine::Plain ? Engine::Host : engine,
                .effect = effect,
                .buffer = &allocation};
  for (const Span &span : bytes)
    host.system.streams.noteAccess(access, span, host.journal.getVerdicts());
}

void mgpu::rt::noteHostSignal(Context &host) {
  Streams &streams = host.system.streams;
  if (streams.isIdle())
    return;
  streams.fabric->shadow.trustsHost = true;
  host.journal.choices.add(host.site, Reach::None, [] {
    return "this atomic may synchronise host code with a running kernel or a "
           "task, which is not checked";
  });
}

static Footprint noteHostAccess(Context &host, Allocation &allocation,
                                const Footprint &bytes, Mover mover,
                                Effect effect) {
  System &system = host.system;
  if (!system.streams.isIdle() && !mover.isQuiet)
    tellStreams(host, allocation, bytes, mover.engine, effect);
  if (effect == Effect::Write) {
    ++system.hostVersion;
    system.heap.noteWrite(allocation, bytes);
    for (const Span &span : bytes)
      allocation.written.add(span);
    system.heap.endWrites();
    return {};
  }
  Footprint unwritten = allocation.written.findUnwritten(bytes);
  if (!unwritten.empty())
    reportUnwritten(host.journal.findings, host.site, host.who(), allocation,
                    unwritten);
  return unwritten;
}

void mgpu::rt::checkNotMultimem(Context &context, const View &view) {
  if (view.device == everyDevice)
    context.halt(
        Check::MultimemMisuse, context.who(), " reads '", view.buffer->name,
        "' through a multimem view, which only a load that reduces can");
}

void mgpu::rt::noteChange(Agent &agent, const Buffer &buffer) {
  agent.spins.noteEffect(agent.cluster.getTick());
  agent.cluster.noteChange();
  if (buffer.space == Space::Global)
    agent.policy.noteChange(buffer.getOrigin());
}

FlagTable *mgpu::rt::findFlags(Agent &agent, const Buffer &buffer, int peer) {
  if (buffer.space == Space::Shared)
    return &agent.getOwner(peer).flags;
  return buffer.space == Space::Global ? agent.policy.findFlags(buffer)
                                       : nullptr;
}

void mgpu::rt::noteValues(Agent &agent, const Buffer &buffer, int peer,
                          int64_t begin, int64_t end, bool reads,
                          bool isSkipped) {
  if (reads == isSkipped || begin >= end)
    return;
  BlockScreen &screen = *agent.getOwner(peer).screen;
  screen.noteValues(buffer, begin, end, isSkipped);
  if (screen.isVoid())
    throw Halt();
}

Footprint mgpu::rt::noteAccess(Agent &agent, const Buffer &typed, int peer,
                               const Footprint &bytes, Mover mover,
                               Effect effect, int device) {
  const Buffer &buffer = typed.getOrigin();
  bool isGlobal = buffer.space == Space::Global;
  if (std::optional<BlockScreen> &screen = agent.block.screen;
      screen && (isGlobal || buffer.space == Space::Shared)) {
    screen->noteJudged(buffer, bytes,
                       effect == Effect::Read && mover.scope == MgpuiScopeNone);
    if (screen->isVoid())
      throw Halt();
  }
  if (agent.cluster.skipsValues()) {
    auto [begin, end] = getAddressRange(bytes);
    bool isSkipped = agent.skipsValues && mover.engine != Engine::TensorMap;
    bool reads = isSkipped
                     ? effect == Effect::Read
                     : effect != Effect::Write || mover.use.dependsOnContents;
    noteValues(agent, buffer, peer, begin, end, reads, isSkipped);
  }
  bool isWritable = isGlobal && agent.policy.writable.contains(buffer);
  if (buffer.device >= 0) {
    int devices = agent.cluster.kernel.countDevices();
    if (devices != std::ssize(buffer.copies))
      agent.halt(Check::BadView, "'", buffer.name, "' is spread over ",
                 buffer.copies.size(), " devices, but the launch has ",
                 devices);
    device = buffer.device;
  }
  if (isGlobal && effect != Effect::Read) {
    if (!isWritable)
      agent.halt(Check::NotModelled,
                 "the launch did not declare that it writes '", buffer.name,
                 "'");
    agent.system.heap.noteWrite(Allocation::of(buffer), bytes);
  }
  if (effect != Effect::Read && !mover.isQuiet)
    noteChange(agent, buffer);
  agent.noteWork();
  agent.policy.noteAccess(agent, buffer, effect, mover.scope != MgpuiScopeNone);
  if (effect != Effect::Read)
    if (FlagTable *flags = findFlags(agent, buffer, peer))
      flags->erase(bytes,
                   effect == Effect::Write && mover.scope == MgpuiScopeNone
                       ? 0
                       : getInfo(typed.type).itemBytes());
  if (buffer.space == Space::Registers)
    agent.requireWarpgroup();
  else if (buffer.space == Space::Shared && effect != Effect::Read)
    agent.getOwner(peer).operands.noteWrite(bytes);
  if (!agent.options.checks)
    return {};
  Access access{agent.getTimeline().now(), mover.engine, effect, 0, &buffer};
  if (buffer.space == Space::Registers) {
    agent.warpgroup.registerChecker.access(access.event, buffer);
    return {};
  }
  if (isAsync(mover.engine))
    access.event.stamp = mover.completion;
  Block &owner = agent.getOwner(peer);
  access.rank = owner.rank;
  access.isRemote = peer != noPeer;
  access.use = mover.use;
  access.scope = mover.scope;
  access.waivedScope = mover.waivedScope;
  if (access.isStrong() || access.waivedScope != MgpuiScopeNone)
    access.bits = static_cast<uint8_t>(typed.bits());
  if (commutes(mover.reduction))
    access.family =
        static_cast<uint8_t>(getFamily(mover.reduction, typed.type));
  access.observes = mover.observes;
  access.turn = mover.turn;
  access.isFloatSum = mover.reduction == MgpuiReduceAdd &&
                      getInfo(typed.type).kind == NumberKind::Float;
  access.isMultimem = mover.isMultimem;
  access.isEcho = mover.isEcho;
  access.changesNothing = mover.changesNothing;
  access.owner = static_cast<int16_t>(device);
  access.cluster = agent.cluster.number;
  if (access.isStrong())
    agent.journal.atomics.add(access, bytes, mover.reduction, typed.type,
                              mover.hasFlag);
  else if (!isAsync(mover.engine) &&
           (access.isRemote ||
            (isWritable && agent.cluster.memoryChecker.seesOtherClusters())))
    agent.getTimeline().noteFarAccess();
  if (!agent.id.isLane() && !isAsync(mover.engine) &&
      agent.cluster.kernel.hasLanes())
    agent.getTimeline().noteWarpAccess();
  bool isFlag =
      mover.hasFlag && buffer.space == Space::Shared && !bytes.empty();
  if (isFlag && mover.observes && !access.isRemote)
    owner.visits.noteFlagRead(access, bytes.front().address);
  if (isFlag && effect != Effect::Read && access.isRemote)
    owner.visits.addFlagWrite(agent.getTimeline(), access,
                              bytes.front().address);
  else if (access.isRemote)
    owner.visits.add(agent.getTimeline(), access.event.stamp, buffer,
                     mover.engine == Engine::Clc ? Check::ResponseAfterExit
                                                 : Check::PeerLifetime,
                     isAsync(mover.engine) ? Executed : Visible);
  if (buffer.space == Space::Shared && !agent.cluster.kernel.hasLanes())
    access.generation = agent.warpgroup.getGeneration(buffer);
  return agent.cluster.memoryChecker.access(
      agent.getTimeline(), access, bytes, agent.warpgroup.getLiveAllocations());
}

/// Does what an access to global memory needs, wherever it falls. Returns true
/// if nothing can be wrong with it, as with most of a kernel's traffic.
static bool startAccess(Context &context, const Buffer &buffer, Effect effect) {
  if (buffer.space != Space::Global)
    return false;
  const Allocation &allocation = Allocation::of(buffer);
  if (allocation.isConstant && effect != Effect::Read)
    context.report(Check::Bounds, context.who(), " writes to the constant '",
                   buffer.name, "'");
  bool mayChange = false;
  if (Agent *agent = context.agent) {
    mayChange = agent->policy.writable.contains(buffer);
    if (mayChange && effect != Effect::Reduce)
      agent->policy.finishReductions(buffer);
    // Another device's kernel may end too early for any access (GL8).
    if (allocation.device != noDevice && allocation.device != agent->id.device)
      return false;
  } else {
    Streams &streams = context.system.streams;
    mayChange = !streams.isIdle();
    // No dependent launch can overlap with those before host code's access,
    // unless that only prepares the launch in the host's own memory.
    if (!mayChange && allocation.home != Home::Parameters &&
        !allocation.isUnregistered())
      streams.fabric = nullptr;
  }
  return effect == Effect::Read && !mayChange && allocation.written.isWhole();
}

Footprint mgpu::rt::noteRun(Context &context, Buffer &buffer, int peer,
                            const Span &bytes, Mover mover, Effect effect) {
  context.chargeBytes(bytes.bytes);
  notePlace(context, buffer, bytes.address, peer);
  if (startAccess(context, buffer, effect))
    return {};
  return context.agent
             ? noteAccess(*context.agent, buffer, peer, {bytes}, mover, effect)
             : noteHostAccess(context, Allocation::of(buffer), {bytes}, mover,
                              effect);
}

Footprint mgpu::rt::noteView(Context &context, const View &view, Mover mover,
                             Effect effect, const std::byte *mask) {
  context.chargeBytes(view.size() * view.element().itemBytes());
  checkNotMultimem(context, view);
  notePlace(context, *view.buffer, view.offset, view.peer);
  if (mask)
    context.journal.notePath(
        std::hash<std::string_view>()({reinterpret_cast<const char *>(mask),
                                       static_cast<size_t>(view.size())}));
  if (context.agent && !mover.hasFlag && !mover.isEcho)
    context.agent->observer().access(
        [&]() -> const View & { return view; }, mask,
        {mover.engine, effect, mover.scope, mover.completion});
  Buffer &buffer = view.buffer->getOrigin();
  if (startAccess(context, buffer, effect) &&
      (view.device == noDevice || view.device == context.agent->id.device))
    return {};
  // A block seldom takes the same part of global memory twice.
  bool recurs = !mask && buffer.space != Space::Global && view.rank > 0;
  const Footprint once = recurs ? Footprint() : getFootprint(view, mask);
  const Footprint &bytes = recurs ? context.worker.footprints.get(view) : once;
  if (buffer.space == Space::Tensor &&
      !context.agent->getOwner(view.peer).columns.checkAllocated(
          context.agent->getTimeline(), view.peer == noPeer, buffer, bytes,
          context.journal.findings))
    return {};
  return context.agent ? noteAccess(*context.agent, *view.buffer, view.peer,
                                    bytes, mover, effect, view.device)
                       : noteHostAccess(context, Allocation::of(buffer), bytes,
                                        mover, effect);
}

void mgpu::rt::readView(Context &context, const View &view, Mover mover,
                        std::byte *tile, const std::byte *mask) {
  getMemory(context, view);
  fetch(context, view, noteView(context, view, mover, Effect::Read, mask), tile,
        mask);
}

void mgpu::rt::fetch(Context &context, const View &view,
                     const Footprint &unwritten, std::byte *tile,
                     const std::byte *mask) {
  const Buffer &buffer = *view.buffer;
  const std::byte *memory = getMemory(context, view);
  if (buffer.isSkipped)
    return;
  if (unwritten.empty() || buffer.space != Space::Shared) {
    gather(view, memory, tile, mask);
    return;
  }
  // The bytes may still hold an earlier scope's data, which a slower warpgroup
  // has yet to read. So the fill goes into a copy.
  int64_t end = context.agent->cluster.kernel.smemBytes;
  int64_t size =
      std::min(buffer.byteSize() + buffer.swizzle, end - buffer.address);
  Pool::Lease copy = context.worker.pool.lease(end);
  std::memcpy(copy.data() + buffer.address, memory + buffer.address, size);
  context.chargeBytes(size);
  for (const Span &span : unwritten)
    fillMemory(buffer, copy.data(), span,
               context.getUnwrittenBits(buffer.type));
  gather(view, copy.data(), tile, mask);
}

void mgpu::rt::writeView(Context &context, const View &view, Mover mover,
                         const std::byte *tile, const std::byte *mask) {
  forEachPart(view, mover, [&](const View &part, Mover writer) {
    std::byte *memory = getMemory(context, part);
    noteView(context, part, writer, Effect::Write, mask);
    if (!view.buffer->isSkipped)
      scatter(part, memory, tile, mask);
  });
}

void mgpu::rt::reduceView(Agent &agent, const View &view, Mover mover,
                          MgpuiReduction reduction, const std::byte *tile) {
  if (view.device == everyDevice)
    return forEachPart(view, mover, [&](const View &part, Mover reducer) {
      reduceView(agent, part, reducer, reduction, tile);
    });
  const Buffer &buffer = *view.buffer;
  std::byte *memory = getMemory(agent, view);
  mover.reduction = reduction;
  Footprint unwritten = noteView(agent, view, mover, Effect::Reduce, nullptr);
  if (buffer.isSkipped)
    return;
  // The editions of PTX disagree on copies, and the newer keeps subnormals.
  bool flushes = buffer.space == Space::Global && !isAsync(mover.engine);
  if (buffer.space == Space::Global &&
      agent.policy.deferReduction(view, reduction, tile, flushes))
    return;
  // One host thread runs all that reach this memory, so the order is fixed.
  for (const Span &span : unwritten)
    fillMemory(buffer, memory, span, agent.getUnwrittenBits(buffer.type));
  reduceInto(view, memory, reduction, tile, agent.leaseTile(view).data(),
             flushes);
}

static std::string describeIndices(const Overhang &overhang) {
  if (overhang.extent == 1)
    return concat("index ", overhang.start);
  return concat(overhang.extent, " indices from ", overhang.start,
                overhang.step == 1 ? ""
                                   : concat(" in steps of ", overhang.step));
}

bool mgpu::rt::checkBounds(Context &context, const View &view, Check check) {
  if (!view.overhangs())
    return true;
  const Overhang &overhang = view.overhang;
  context.journal.findings.report(
      {check, context.site, noSite, view.buffer->number},
      [&](Finding &finding) {
        finding.message =
            concat(context.who(), " reaches outside '", view.buffer->name,
                   "': it takes ", describeIndices(overhang), " in dimension ",
                   overhang.dim, ", which has size ", overhang.bound);
        if (overhang.site != context.site)
          finding.notes = {{overhang.site, "the slice that overhangs"}};
      });
  return false;
}

void mgpu::rt::checkLocal(Agent &agent, const View &view) {
  if (view.peer != noPeer)
    agent.halt(Check::Bounds,
               "this op reaches only its own block's memory, but ", agent.id,
               " gives it '", view.buffer->name, "' in rank ", view.peer);
}

Pool::Lease mgpu::rt::readTile(Context &context, const View &view, Mover mover,
                               std::optional<uint64_t> fill) {
  Pool::Lease tile = context.leaseTile(view);
  if (view.overhangs() && !view.buffer->isSkipped)
    fillItems(view.element(), tile.data(), view.size(),
              fill.value_or(context.getFreshBits(view.buffer->type)));
  readView(context, view, mover, tile.data());
  return tile;
}

/// Returns how far apart the rows of `source` are, if they can be copied to
/// `target` from where they lie.
static std::optional<int64_t> findRowStride(const View &source,
                                            const View &target) {
  if (source.buffer->space != Space::Global || source.overhangs() ||
      !hasContiguousRows(source) || !hasContiguousRows(target))
    return std::nullopt;
  if (source.rank == 2 && target.rank == 2 && source[0].tile == 0 &&
      source[1].tile == 0 && source[1].extent == target[1].extent)
    return source[0].stride;
  if (isRowMajor(source))
    return target[target.rank - 1].extent;
  return std::nullopt;
}

/// Rows of global memory lie too far apart for the hardware to prefetch.
static void prefetch(const View &source, const std::byte *first) {
  constexpr int64_t cacheLine = 64;
  if (source.rank != 2)
    return;
  int64_t itemBytes = source.element().itemBytes();
  int64_t rowBytes = source[1].size * itemBytes;
  for (int64_t row = 0; row < source[0].size; ++row)
    for (int64_t byte = 0; byte < rowBytes + cacheLine - 1; byte += cacheLine)
      __builtin_prefetch(first + (row * source[0].stride * itemBytes) +
                             std::min(byte, rowBytes - 1),
                         0, 2);
}

Cargo::Cargo(Context &context, const View &source, const View &target,
             Mover reader, std::optional<uint64_t> fill) {
  if (target.buffer->isSkipped) {
    getMemory(context, source);
    noteView(context, source, reader, Effect::Read);
    return;
  }
  std::optional<int64_t> stride = findRowStride(source, target);
  if (!stride) {
    tile = readTile(context, source, reader, fill);
    return;
  }
  rows = getMemory(context, source) + source.addressOf(source.offset);
  rowStride = *stride;
  noteView(context, source, reader, Effect::Read);
  prefetch(source, rows);
}

void Cargo::write(Context &context, const View &target, Mover writer) const {
  if (!rows)
    return writeView(context, target, writer, tile.data());
  std::byte *memory = getMemory(context, target);
  noteView(context, target, writer, Effect::Write);
  scatterRows(target, memory, rows, rowStride);
}
