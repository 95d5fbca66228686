//===- Addresses.cpp - From a lane's addresses to views -------------------===//

#include "Units/Accesses/Addresses.h"

#include "Memory/Footprint.h"
#include "Numerics/Items.h"

#include <iomanip>

using namespace mgpu::rt;

/// The top bits of a generic address pick its window.
static constexpr int windowShift = 40;
static constexpr uint64_t sharedWindow = mgpuiSharedWindow >> windowShift;
static constexpr uint64_t localWindow = mgpuiLocalWindow >> windowShift;
static constexpr uint64_t firstGlobalWindow = localWindow + 1;
/// A global buffer starts this far into its window, so that an address just
/// before it still names it.
static constexpr int64_t globalBias = int64_t{1} << 36;
/// Where a local address has the index of its allocation.
static constexpr int localShift = 24;
static constexpr int64_t localBias = int64_t{1} << (localShift - 1);

static std::string formatAddress(uint64_t address) {
  return concat("0x", std::hex, address);
}

uint64_t mgpu::rt::getAddress(Context &host, Buffer &global, bool readOnly) {
  uint64_t window = firstGlobalWindow + Heap::getIndex(global);
  if (window >> (64 - windowShift) != 0)
    host.halt(Check::RunLimit, "cannot give addresses to more than ",
              lowBits(64 - windowShift), " allocations");
  Allocation::of(global).isAddressed |= !readOnly;
  return (window << windowShift) + globalBias;
}

uint64_t mgpu::rt::allocateBytes(Context &host, std::string name,
                                 int64_t bytes) {
  return getAddress(
      host, allocateGlobal(host, std::move(name), ElementType::I8, {bytes}));
}

StateSpace mgpu::rt::getSpaceOf(uint64_t generic) {
  if (generic >> windowShift == sharedWindow)
    return StateSpace::Shared;
  return generic >> windowShift == localWindow ? StateSpace::Local
                                               : StateSpace::Global;
}

/// Takes the last buffer that starts at or before `byte`, unless it is empty.
static Pointer locateShared(const Block &block, int64_t byte, int peer) {
  Buffer *nearest = nullptr;
  for (Buffer *buffer : block.addressable)
    if (buffer->address <= byte &&
        (buffer->shape.empty() || buffer->shape.front() > 0) &&
        (!nearest || buffer->address > nearest->address))
      nearest = buffer;
  if (!nearest)
    nearest = block.addressable.front();
  return {nearest, byte - nearest->address, peer};
}

static Pointer locateGlobal(Allocation &allocation, uint64_t address) {
  return {&allocation,
          static_cast<int64_t>(address & lowBits(windowShift)) - globalBias};
}

static Pointer resolveShared(Context &context, uint64_t address,
                             bool mayBeRemote) {
  Agent *agent = context.agent;
  if (!agent || !agent->cluster.kernel.hasLanes())
    context.halt(Check::Bounds, context.who(),
                 " uses an address of shared memory");
  auto rank = static_cast<int64_t>(address >> rankShift);
  auto byte = static_cast<int64_t>(address & lowBits(rankShift));
  if (rank >= std::ssize(agent->cluster.blocks))
    context.halt(Check::Bounds, agent->id, " uses the shared address ",
                 formatAddress(address), ", which no block of its cluster has",
                 address >= (mgpuiSharedWindow & lowBits(32))
                     ? "; a cvta may be missing, or be for another space"
                     : "");
  if (rank != agent->block.rank && !mayBeRemote)
    context.halt(Check::Bounds, agent->id, " uses an address in rank ", rank,
                 " with an instruction that reaches only its own block; use "
                 ".shared::cluster");
  return locateShared(agent->block, byte, agent->toPeer(rank));
}

std::optional<Pointer> mgpu::rt::findOwnMemory(Agent &agent, uint64_t address,
                                               StateSpace space) {
  if (space == StateSpace::Generic && getSpaceOf(address) == StateSpace::Shared)
    address -= mgpuiSharedWindow;
  else if (space != StateSpace::Shared && space != StateSpace::Cluster) {
    Allocation *allocation = findGlobal(agent, address);
    if (!allocation || space == StateSpace::Local)
      return std::nullopt;
    return locateGlobal(*allocation, address);
  }
  if (std::cmp_not_equal(address >> rankShift, agent.block.rank))
    return std::nullopt;
  return locateShared(
      agent.block, static_cast<int64_t>(address & lowBits(rankShift)), noPeer);
}

void mgpu::rt::checkRegistered(Context &context, const AgentId &user,
                               const Allocation &allocation) {
  if (allocation.isUnregistered())
    context.report(Check::UnmanagedMemory, user, " uses '", allocation.name,
                   "', which is host memory that is not registered");
}

Allocation *mgpu::rt::findGlobal(Context &context, uint64_t address) {
  return context.system.heap.find(
      static_cast<int64_t>((address >> windowShift) - firstGlobalWindow));
}

Pointer mgpu::rt::resolveAny(Context &context, uint64_t address,
                             StateSpace space) {
  if (space == StateSpace::Shared || space == StateSpace::Cluster)
    return resolveShared(context, address & lowBits(32),
                         space == StateSpace::Cluster);
  StateSpace found = getSpaceOf(address);
  if (space == StateSpace::Generic && found == StateSpace::Shared)
    return resolveShared(context, address - mgpuiSharedWindow, true);
  Allocation *buffer = findGlobal(context, address);
  if (space == StateSpace::Local || !buffer)
    context.halt(Check::Bounds, context.who(), " uses the address ",
                 formatAddress(address),
                 found == StateSpace::Local    ? ", which is of local memory"
                 : found == StateSpace::Shared ? ", which is of shared memory"
                 : buffer                      ? ", which is of global memory"
                                               : ", which is in no allocation");
  if (context.agent)
    checkRegistered(context, context.agent->id, *buffer);
  return locateGlobal(*buffer, address);
}

Pointer mgpu::rt::resolve(Context &context, uint64_t address,
                          StateSpace space) {
  Pointer pointer = resolveAny(context, address, space);
  if (pointer.buffer->isMultimem())
    context.halt(Check::MultimemMisuse, context.who(),
                 " uses a multimem address of '", pointer.buffer->name,
                 "', which only a multimem instruction or a copy out of shared "
                 "memory can");
  return pointer;
}

static size_t getLocalIndex(uint64_t address) {
  return (address & lowBits(windowShift)) >> localShift;
}

void mgpu::rt::declareAlignment(Context &context, uint64_t address,
                                int64_t alignment) {
  if (!context.agent) {
    if (Allocation *global = findGlobal(context, address))
      global->alignment = alignment;
    return;
  }
  auto &locals = getLane(context).locals;
  if (getLocalIndex(address) < locals.size())
    locals[getLocalIndex(address)].alignment = alignment;
}

/// Here each variable is aligned for any access. On a GPU it may not be.
[[gnu::cold]] static void doubtAlignment(Context &context,
                                         const BufferName &name,
                                         int64_t declared, int64_t needed) {
  context.journal.choices.add(context.site, Reach::None, [&] {
    return concat("this needs an address that is a multiple of ", needed,
                  ", but '", name, "' is declared with an alignment of ",
                  declared);
  });
}

static int64_t getLocalOffset(uint64_t address) {
  return static_cast<int64_t>(address & lowBits(localShift)) - localBias;
}

static LocalBytes getBytes(const Lane::LocalMemory &local, int lane,
                           int64_t offset) {
  int64_t stride = 2 * local.bytes;
  offset += (lane - local.firstLane) * stride;
  return {local.storage->data() + offset,
          local.storage->as<bool>() + local.bytes + offset, local.name, stride};
}

LocalBytes mgpu::rt::findOwnLocal(const Lane &cohort, int lane,
                                  uint64_t address, int64_t bytes) {
  size_t index = getLocalIndex(address);
  if (getSpaceOf(address) != StateSpace::Local || index >= cohort.locals.size())
    return {};
  const Lane::LocalMemory &local = cohort.locals[index];
  int64_t offset = getLocalOffset(address);
  bool fits = offset >= 0 && bytes <= local.bytes - offset &&
              (offset & (bytes - 1)) == 0 && bytes <= local.alignment;
  return fits ? getBytes(local, lane, offset) : LocalBytes();
}

LocalBytes mgpu::rt::findLocal(Context &context, uint64_t address,
                               StateSpace space, int64_t bytes,
                               int64_t alignment) {
  if ((space != StateSpace::Generic && space != StateSpace::Local) ||
      getSpaceOf(address) != StateSpace::Local)
    return {};
  auto &locals = getLane(context).locals;
  size_t index = getLocalIndex(address);
  if (index >= locals.size())
    context.halt(Check::Bounds, context.who(), " uses the local address ",
                 formatAddress(address), ", which is in no live allocation");
  const Lane::LocalMemory &local = locals[index];
  int64_t offset = getLocalOffset(address);
  if (offset < 0 || bytes > local.bytes - offset)
    context.halt(Check::Bounds, context.who(), " reaches outside '", local.name,
                 "': it takes ", plural(bytes, "byte"), " at byte ", offset,
                 " of ", local.bytes);
  if ((offset & (alignment - 1)) != 0)
    context.halt(Check::MisalignedAddress, context.who(), " uses byte ", offset,
                 " of '", local.name,
                 "' as an address that must be a multiple of ", alignment);
  if (alignment > local.alignment)
    doubtAlignment(context, local.name, local.alignment, alignment);
  return getBytes(local, context.agent->id.lane, offset);
}

Buffer &mgpu::rt::reinterpret(Context &context, Buffer &buffer,
                              ElementType type, int storageBits) {
  Buffer &origin = buffer.getOrigin();
  auto [entry, isNew] = context.worker.aliases.try_emplace(
      {&origin, type, storageBits, -1, context.skipsValues});
  Buffer &alias = entry->second;
  if (isNew) {
    alias = {.name = origin.name,
             .number = origin.number,
             .space = origin.space,
             .type = type,
             .address = origin.address,
             .storageBits = storageBits,
             .origin = &origin};
    alias.isSkipped = context.skipsValues;
    alias.shape = {origin.byteSize() * 8 / alias.bits()};
    if (origin.isMultimem()) {
      alias.device = everyDevice;
      for (Buffer *copy : origin.copies)
        alias.copies.push_back(&reinterpret(context, *copy, type, storageBits));
    }
  }
  return alias;
}

void mgpu::rt::reportOutside(Context &context, const Pointer &start,
                             int64_t bytes) {
  const Buffer &buffer = *start.buffer;
  context.journal.findings.report(
      {Check::Bounds, context.site, noSite, buffer.number},
      [&](Finding &finding) {
        finding.message =
            concat(context.who(), " reaches outside '", buffer.name,
                   "': it takes ", plural(bytes, "byte"), " at byte ",
                   start.offset, " of ", buffer.byteSize());
      });
}

bool mgpu::rt::isInside(const Pointer &start, int64_t bytes) {
  return start.offset >= 0 && bytes <= start.buffer->byteSize() - start.offset;
}

/// Returns the index of the element of `alias` that starts at `start`.
static int64_t getElementAt(Context &context, const Pointer &start,
                            const Buffer &alias) {
  if (start.offset * 8 % alias.bits() != 0)
    context.halt(Check::MisalignedAddress, context.who(), " takes elements of ",
                 getInfo(alias.type).name, " from byte ", start.offset, " of '",
                 alias.name, "'");
  return start.offset * 8 / alias.bits();
}

/// Reports a box that runs from its view on into the rest of its allocation.
static void checkReach(Context &context, const Pointer &start, int64_t bytes) {
  if (start.buffer->space != Space::Shared || !context.agent->id.isLane())
    return;
  const Span &reach = static_cast<Lane *>(context.agent)->reach;
  int64_t offset = start.buffer->address + start.offset - reach.address;
  if (offset >= 0 && offset < reach.bytes && bytes > reach.bytes - offset &&
      isInside(start, bytes))
    context.report(
        Check::TmaBounds, context.who(), " reaches outside its view: it takes ",
        plural(bytes, "byte"), " at byte ", offset, " of ", reach.bytes);
}

View mgpu::rt::viewAt(Context &context, const Pointer &start, ElementType type,
                      int64_t count) {
  Buffer &alias = reinterpret(context, *start.buffer, type);
  int64_t first = getElementAt(context, start, alias);
  checkShape(context, {&count, 1});
  View view = View::whole(alias).slice({&first, &count}, context.site);
  view.peer = start.peer;
  checkReach(context, start, count * alias.bits() / 8);
  return view;
}

View mgpu::rt::viewAt(Context &context, const Pointer &start, ElementType type,
                      std::span<const Dim> dims, int64_t swizzle,
                      int storageBits) {
  Buffer &alias = reinterpret(context, *start.buffer, type, storageBits);
  View view{.buffer = &alias,
            .offset = getElementAt(context, start, alias),
            .swizzle = swizzle,
            .rank = static_cast<int>(dims.size()),
            .peer = start.peer};
  int64_t reach = 1;
  for (int d = 0; d < view.rank; ++d) {
    const Dim &dim = view.storage[d] = dims[d];
    view.isVoid |= dim.size == 0;
    if (dim.size == 0)
      continue;
    // Tiles may overlap, so the end of the last whole one can lie farther out.
    int64_t last = dim.size - 1;
    int64_t lastOfWhole =
        dim.tile == 0
            ? last
            : last - ((dim.phase + (last * dim.step)) % dim.tile / dim.step) -
                  1;
    reach += std::max(dim.offsetOf(last),
                      lastOfWhole >= 0 ? dim.offsetOf(lastOfWhole) : 0);
  }
  if (view.isVoid) {
    view.offset = 0;
    return view;
  }
  // A swizzle moves bytes anywhere in their row.
  Pointer first = start;
  int64_t bytes = ((reach * alias.bits()) + 7) / 8;
  if (swizzle != 0 && !isInside({start.buffer, start.offset - swizzle},
                                bytes + (2 * swizzle))) {
    int64_t low = INT64_MAX, high = 0;
    if (isInside(start, bytes))
      for (const Span &span : getFootprint(view)) {
        low = std::min(low, span.address);
        high = std::max(high, span.address + span.bytes +
                                  ((span.count - 1) * span.stride));
      }
    if (high > 0) {
      first.offset = low - alias.address;
      bytes = high - low;
    }
  }
  if (!isInside(first, bytes)) {
    reportOutside(context, first, bytes);
    throw Halt();
  }
  return view;
}

void mgpu::rt::checkAlignment(Context &context, const Pointer &pointer,
                              int64_t bytes, Check check) {
  if ((pointer.buffer->address + pointer.offset) % bytes != 0)
    context.halt(check, context.who(), " uses byte ", pointer.offset, " of '",
                 pointer.buffer->name,
                 "' as an address that must be a multiple of ", bytes);
  if (pointer.buffer->space != Space::Global || !context.agent)
    return;
  if (const Allocation &global = Allocation::of(*pointer.buffer);
      bytes > global.alignment)
    doubtAlignment(context, global.name, global.alignment, bytes);
}

/// Tells the checker of a plain access. Returns where its bytes are, or
/// null if there are none. `stored` is null for a load.
static std::byte *startPlainAccess(Context &context, const Pointer &start,
                                   int64_t bytes, const std::byte *stored,
                                   Footprint &unwritten, Engine engine) {
  Buffer &buffer = *start.buffer;
  View whole{.buffer = &buffer, .peer = start.peer};
  std::byte *memory = getMemory(context, whole);
  if (!context.agent && engine == Engine::Plain &&
      Allocation::of(buffer).home == Home::Device)
    context.journal.findings.report(
        {Check::Bounds, context.site, noSite, buffer.number},
        [&](Finding &finding) {
          finding.message = concat("host code uses '", buffer.name,
                                   "', which is in the device's memory");
          finding.fix = concat("copy it with ", Term::Memcpy,
                               ", or allocate it with ", Term::ManagedMemory);
        });
  if (!isInside(start, bytes)) {
    reportOutside(context, start, bytes);
    // A program that gets away with this on a GPU goes on as it does there.
    int64_t slack =
        buffer.space == Space::Global ? Allocation::of(buffer).slack : 0;
    return isInside(start, bytes - slack) ? memory + start.offset : nullptr;
  }
  Span run{buffer.address + start.offset, bytes};
  Effect effect = stored ? Effect::Write : Effect::Read;
  Mover mover{.engine = engine,
              .changesNothing =
                  stored && context.agent && context.agent->id.isLane() &&
                  !context.skipsValues &&
                  std::equal(stored, stored + bytes, memory + run.address)};
  if (context.agent)
    context.agent->observer().access(
        [&] { return viewAt(context, start, ElementType::U8, bytes); }, nullptr,
        {engine, effect, MgpuiScopeNone, {}});
  unwritten = noteRun(context, buffer, start.peer, run, mover, effect);
  return memory + run.address;
}

void mgpu::rt::loadBytes(Context &context, uint64_t address, StateSpace space,
                         std::span<std::byte> bytes, int64_t alignment,
                         Engine engine) {
  if (bytes.empty())
    return;
  if (LocalBytes local =
          findLocal(context, address, space, std::ssize(bytes), alignment)) {
    if (!std::all_of(local.isWritten, local.isWritten + bytes.size(),
                     std::identity()))
      context.report(Check::UnwrittenRead, context.who(), " takes bytes of '",
                     local.name, "', which nothing has written");
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] =
          local.isWritten[i] ? local.data[i] : context.getUnwrittenByte();
    return;
  }
  Pointer start = resolve(context, address, space);
  checkAlignment(context, start, alignment);
  Footprint unwritten;
  const std::byte *memory = startPlainAccess(context, start, std::ssize(bytes),
                                             nullptr, unwritten, engine);
  std::byte fresh = context.getUnwrittenByte();
  if (!memory) {
    std::ranges::fill(bytes, fresh);
    return;
  }
  std::copy_n(memory, bytes.size(), bytes.data());
  if (start.buffer->space != Space::Shared)
    return;
  int64_t first = start.buffer->address + start.offset;
  for (const Span &span : unwritten)
    for (int64_t run = 0; run < span.count; ++run)
      std::fill_n(&bytes[span.address + (run * span.stride) - first],
                  span.bytes, fresh);
}

void mgpu::rt::storeBytes(Context &context, uint64_t address, StateSpace space,
                          std::span<const std::byte> bytes, int64_t alignment,
                          Engine engine) {
  if (bytes.empty())
    return;
  if (LocalBytes local =
          findLocal(context, address, space, std::ssize(bytes), alignment)) {
    if (context.skipsValues) {
      context.agent->policy.screen->needValues();
      throw Halt();
    }
    // A loop may keep all of its state here.
    if (!std::ranges::equal(bytes, std::span(local.data, bytes.size()))) {
      context.agent->spins.noteEffect(context.agent->cluster.getTick());
      context.agent->cluster.noteChange();
    }
    std::ranges::copy(bytes, local.data);
    std::fill_n(local.isWritten, bytes.size(), true);
    return;
  }
  Pointer start = resolve(context, address, space);
  checkAlignment(context, start, alignment);
  Footprint unwritten;
  if (std::byte *memory = startPlainAccess(context, start, std::ssize(bytes),
                                           bytes.data(), unwritten, engine);
      memory && !context.skipsValues)
    std::ranges::copy(bytes, memory);
}

static uint64_t getLocalAddress(size_t index) {
  return (localWindow << windowShift) + (index << localShift) + localBias;
}

/// Returns the position of the running op's memory, or else the end.
static size_t findLocalOfOp(const Lane &lane) {
  return std::ranges::find(lane.locals, lane.site, &Lane::LocalMemory::site) -
         lane.locals.begin();
}

uint64_t mgpu::rt::allocateLocal(Agent &agent, const char *name, int64_t bytes,
                                 bool mayReuse) {
  constexpr int64_t maxBytes = 512 << 10;
  auto &lane = static_cast<Lane &>(agent);
  size_t index = mayReuse ? findLocalOfOp(lane) : lane.locals.size();
  if (index == lane.locals.size() || lane.locals[index].bytes != bytes) {
    if (bytes < 0 || bytes > maxBytes)
      lane.halt(Check::LaunchCapacity, "a thread has at most ", maxBytes,
                " bytes of local memory, but '", name, "' takes ", bytes);
    index = lane.locals.size();
    if (index > lowBits(windowShift - localShift))
      lane.halt(Check::RunLimit, "cannot keep more than ", index,
                " allocations on the stack of ", lane.id);
    int64_t size = 2 * bytes * lane.countLanes();
    lane.locals.push_back(
        {lane.site, name, bytes,
         std::make_shared<Pool::Lease>(lane.worker.pool, size), lane.id.lane});
    std::fill_n(lane.locals.back().storage->data(), size,
                lane.getUnwrittenByte());
  }
  forEachLane(lane.getLanes(), [&](int own) {
    std::fill_n(getBytes(lane.locals[index], own, 0).isWritten, bytes, false);
    lane.chargeBytes(bytes);
  });
  return getLocalAddress(index);
}

uint64_t mgpu::rt::findOrAllocateLocal(Lane &lane, const char *name,
                                       int64_t bytes) {
  size_t known = findLocalOfOp(lane);
  return known < lane.locals.size() ? getLocalAddress(known)
                                    : allocateLocal(lane, name, bytes, false);
}

void mgpu::rt::freeBytes(Context &host, uint64_t address, Engine engine) {
  if (address == 0)
    return;
  Pointer start = resolve(host, address, StateSpace::Global);
  if (start.offset != 0)
    host.halt(Check::Bounds, "host code frees byte ", start.offset, " of '",
              start.buffer->name, "', which is not its start");
  freeGlobal(host, *start.buffer, engine);
}

Pool::Lease mgpu::rt::leaseBytes(Context &context, uint64_t address,
                                 uint64_t size) {
  auto bytes = static_cast<int64_t>(std::min<uint64_t>(size, INT64_MAX));
  if (!findLocal(context, address, StateSpace::Generic, bytes)) {
    const Buffer &buffer =
        *resolve(context, address, StateSpace::Generic).buffer;
    if (bytes > buffer.byteSize())
      context.halt(Check::Bounds, context.who(), " takes ", size, " bytes of '",
                   buffer.name, "', which has ", buffer.byteSize());
  }
  context.chargeBytes(bytes);
  return context.worker.pool.lease(bytes);
}
