//===- Signals.cpp - Finds the mbarriers that an op names -----------------===//

#include "Units/Barriers/Signals.h"

#include "Units/Barriers/BarrierTable.h"

using namespace mgpu::rt;

BarrierSlot mgpu::rt::findBarrier(Agent &agent, uint64_t address,
                                  StateSpace space) {
  constexpr int64_t bytes = 8;
  Pointer place = resolve(agent, address, space);
  Buffer &origin = *place.buffer;
  if (origin.space != Space::Shared)
    agent.halt(Check::Bounds, "an mbarrier must be in shared memory, but ",
               agent.id, " takes one in '", origin.name, "'");
  int64_t byte = origin.address + place.offset;
  // An array of words names its slots. Other barriers go by their bytes.
  bool isArray = origin.bits() == bytes * 8;
  ViewTable &views = agent.worker.views;
  MgpuiRef ref = views.recall(agent.site, -1, {&byte, 1}, [&] {
    checkAlignment(agent, place, bytes, Check::BarrierAlignment);
    if (!isInside(place, bytes)) {
      reportOutside(agent, place, bytes);
      throw Halt();
    }
    Buffer &array =
        isArray
            ? reinterpret(agent, origin, ElementType::I64)
            : agent.worker.aliases[{&origin, ElementType::I64, 0, byte, false}];
    if (!array.origin)
      array = {.name = BufferName(origin.name, place.offset),
               .number = origin.number,
               .space = Space::Shared,
               .type = ElementType::I64,
               .shape = {1},
               .address = byte,
               .origin = &origin};
    return agent.getRef(View::whole(array));
  });
  return {&views.getBuffer(ref), isArray ? place.offset / bytes : 0,
          place.peer};
}

static void checkSlot(Agent &agent, const BarrierSlot &slot) {
  const Buffer &array = *slot.array;
  if (slot.index < 0 || slot.index >= array.shape[0])
    agent.halt(Check::Bounds, agent.id, " takes barrier ", slot.index, " of '",
               array.name, "', which has ", array.shape[0]);
}

void mgpu::rt::checkOwnBarrier(Agent &agent, const BarrierSlot &slot) {
  checkSlot(agent, slot);
  if (slot.peer != noPeer)
    agent.halt(Check::RemoteBarrierUse,
               "a peer's barrier takes only arrivals and bytes, but ", agent.id,
               " runs this op on '", slot.array->name, "' in rank ", slot.peer);
}

void mgpu::rt::initBarrier(Agent &agent, const BarrierSlot &slot,
                           int64_t arrivals) {
  checkOwnBarrier(agent, slot);
  agent.block.get<BarrierTable>().init(agent, *slot.array, slot.index,
                                       arrivals);
}

void mgpu::rt::invalidateBarrier(Agent &agent, const BarrierSlot &slot) {
  checkOwnBarrier(agent, slot);
  agent.block.get<BarrierTable>().inval(agent, *slot.array, slot.index);
}

MBarrier &mgpu::rt::useOwnBarrier(Agent &agent, const BarrierSlot &slot) {
  checkOwnBarrier(agent, slot);
  return agent.block.get<BarrierTable>().use(agent, *slot.array, slot.index);
}

void mgpu::rt::fenceBarrierInits(Agent &agent) {
  agent.observer().fence("mbarrier init fence");
  agent.block.get<BarrierTable>().publishInits(agent, /*isImplied=*/false);
}

MBarrier &mgpu::rt::useBarrier(Agent &agent, const BarrierSlot &slot,
                               std::optional<Stamp> end) {
  checkSlot(agent, slot);
  const Buffer &array = *slot.array;
  Block &owner = agent.getOwner(slot.peer);
  MBarrier &barrier = owner.get<BarrierTable>().use(agent, array, slot.index);
  if (slot.peer == noPeer || !end)
    return barrier;
  const Timeline &timeline = agent.getTimeline();
  owner.visits.add(timeline, *end, array);
  if (*end == timeline.peek())
    owner.visits.notePhase(timeline, *end, barrier.checker.getCopyStamp());
  return barrier;
}

static_assert(PerBlock<int>::capacity >= Cluster::maxBlocks);

PerBlock<int> mgpu::rt::getRecipients(Agent &agent, const Signal &signal,
                                      int single) {
  PerBlock<int> peers;
  if (!(signal.flags & MgpuiSignalMulticast)) {
    peers.add(single);
    return peers;
  }
  int64_t blocks = std::ssize(agent.cluster.blocks);
  if (signal.mask <= 0 || signal.mask >> blocks != 0)
    agent.halt(
        Check::MulticastMask, "a multicast mask picks from the cluster's ",
        plural(blocks, "block"), ", but ", agent.id, " gives ", signal.mask);
  for (int64_t rank = 0; rank < blocks; ++rank)
    if (signal.mask >> rank & 1)
      peers.add(agent.toPeer(rank));
  std::ranges::sort(peers);
  return peers;
}

PerBlock<Delivery> mgpu::rt::getDeliveries(Agent &agent, const View &target,
                                           const Signal &signal,
                                           Check ifElsewhere) {
  bool isPaired = signal.flags & MgpuiSignalPaired;
  bool isMulticast = signal.flags & MgpuiSignalMulticast;
  int barrierRank = agent.getOwner(signal.barrier.peer).rank;
  int targetRank = agent.getOwner(target.peer).rank;
  if ((barrierRank ^ targetRank) > (isPaired ? 1 : 0))
    agent.halt(ifElsewhere, "the barrier must be in the target's ",
               isPaired ? "pair" : "block", ", but ", agent.id,
               " signals rank ", barrierRank, " for a write to rank ",
               targetRank);
  if (isPaired && agent.cluster.blocks.size() % 2 != 0)
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "PTX does not say what a paired copy does in a cluster of an odd "
             "size";
    });
  PerBlock<Delivery> deliveries;
  for (int peer : getRecipients(agent, signal, target.peer)) {
    int rank = agent.getOwner(peer).rank;
    int signalled = isPaired ? (rank & ~1) | (barrierRank & 1) : rank;
    int barrierPeer = agent.toPeer(isMulticast ? signalled : barrierRank);
    MBarrier &barrier =
        useBarrier(agent, signal.barrier.in(barrierPeer), std::nullopt);
    // Otherwise the write to the same block stands for the signal.
    if (barrierPeer != peer)
      useBarrier(agent, signal.barrier.in(barrierPeer),
                 barrier.checker.getCopyStamp());
    deliveries.add({peer, &barrier});
  }
  return deliveries;
}
