//===- Copies.cpp - TMA, bulk copies and cp.async -------------------------===//

#include "Units/Copies/Copies.h"

#include "Memory/Footprint.h"
#include "Memory/Transfer.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"
#include "Units/Accesses/Movement.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// `read(reader)` takes `box`, and returns a `write(target, writer)`.
template <typename Read>
static void deliverCopy(Agent &agent, const View &box, const View &target,
                        Engine engine, const Signal &signal, int64_t elements,
                        const Read &read) {
  PerBlock<Delivery> deliveries = getDeliveries(agent, target, signal);
  auto write =
      read(Mover{engine, deliveries[0].barrier->checker.getCopyStamp()});
  // The source is read once, so each target's completion shows that it is over.
  for (size_t i = 1;
       i < deliveries.size() && box.buffer->space == Space::Global &&
       agent.policy.writable.contains(*box.buffer);
       ++i)
    noteView(agent, box,
             {.engine = engine,
              .completion = deliveries[i].barrier->checker.getCopyStamp(),
              .isEcho = true},
             Effect::Read);
  for (auto [peer, barrier] : deliveries) {
    Mover writer{engine, barrier->checker.getCopyStamp()};
    if (peer == target.peer) {
      write(target, writer);
      continue;
    }
    View remote = target;
    remote.peer = peer;
    write(remote, writer);
  }
  for (const Delivery &delivery : deliveries)
    delivery.barrier->deliver(agent, elements * box.element().bits / 8);
}

void mgpu::rt::copyIn(Agent &agent, const View &box, const View &target,
                      Engine engine, std::optional<uint64_t> fill,
                      const Signal &signal, int64_t dropped) {
  auto read = [&](Mover reader) {
    return [&agent, cargo = Cargo(agent, box, target, reader, fill)](
               const View &place, Mover writer) {
      cargo.write(agent, place, writer);
    };
  };
  deliverCopy(agent, box, target, engine, signal, box.size() + dropped, read);
}

void mgpu::rt::copyInArranged(Agent &agent, const View &box, const View &target,
                              uint64_t fill, const Signal &signal,
                              const Arrange &arrange) {
  Pool::Lease arranged = agent.leaseTile(target);
  auto read = [&](Mover reader) {
    arrange(readTile(agent, box, reader, fill).data(), arranged.data());
    return [&](const View &place, Mover writer) {
      writeView(agent, place, writer, arranged.data());
    };
  };
  deliverCopy(agent, box, target, Engine::Tma, signal, box.size(), read);
}

Pool::Lease mgpu::rt::readForStore(Agent &agent, const View &source,
                                   Engine engine, const std::byte *mask) {
  checkLocal(agent, source);
  Mover reader{engine,
               agent.getQueues().bulkReads.issue(agent.id.firstWarp(), 1)};
  if (!mask)
    return readTile(agent, source, reader);
  Pool::Lease tile = agent.leaseTile(source);
  fillItems(source.element(), tile.data(), source.size(), 0);
  readView(agent, source, reader, tile.data(), mask);
  return tile;
}

static bool holds(Agent &agent, const View &box, const std::byte *tile) {
  if (box.overhangs() || box.buffer->isSkipped)
    return false;
  Pool::Lease present = agent.leaseTile(box);
  gather(box, getMemory(agent, box), present.data());
  return std::equal(tile, tile + (box.size() * box.element().itemBytes()),
                    present.data());
}

void mgpu::rt::writeForStore(Agent &agent, const View &box, Engine engine,
                             MgpuiReduction reduction, const std::byte *tile,
                             const std::byte *mask, MgpuiScope scope) {
  Mover writer{engine,
               agent.getQueues().bulkWrites.issue(agent.id.firstWarp(), 1)};
  if (reduction == MgpuiReduceNone) {
    writer.changesNothing =
        agent.id.isLane() && !mask && holds(agent, box, tile);
    return writeView(agent, box, writer, tile, mask);
  }
  checkReduction(
      agent, engine == Engine::Tma ? Reducer::TensorCopy : Reducer::BulkCopy,
      reduction, box.buffer->type);
  reduceView(agent, box, writer.atomicIn(scope), reduction, tile);
}

void mgpu::rt::copyOut(Agent &agent, const View &source, const View &box,
                       Engine engine, MgpuiReduction reduction,
                       MgpuiScope scope) {
  Pool::Lease tile = readForStore(agent, source, engine);
  writeForStore(agent, box, engine, reduction, tile.data(), nullptr, scope);
}

void mgpu::rt::storeInside(Agent &agent, const View &shared, const View &box,
                           MgpuiReduction reduction) {
  // Elements that are dropped are not read either.
  Indices skips, sizes;
  for (int d = 0; d < box.rank; ++d) {
    skips[d] = box[d].skip;
    sizes[d] = box[d].size;
  }
  View kept = shared.slice({skips.data(), sizes.data()}, agent.site);
  kept.isVoid |= box.isVoid;
  copyOut(agent, kept, box.inside(), Engine::Tma, reduction);
}

void mgpu::rt::copyToPeer(Agent &agent, View source, View target,
                          const Signal &signal, MgpuiReduction reduction) {
  checkLocal(agent, source);
  if (target.peer == noPeer)
    agent.report(
        Check::BulkBounds,
        "a bulk copy out of shared memory cannot target its own block, but ",
        agent.id, "'s does");
  for (View *side : {&source, &target})
    if (checkBounds(agent, *side, Check::BulkBounds) &&
        checkBulkCopy(agent, flatten(*side), *side))
      *side = flatten(*side);
  if (reduction == MgpuiReduceNone)
    return copyIn(agent, source, target, Engine::Bulk, 0, signal);
  auto read = [&](Mover reader) {
    return [&, tile = readTile(agent, source, reader)](const View &place,
                                                       Mover writer) {
      reduceView(agent, place, writer.atomicIn(MgpuiScopeDevice), reduction,
                 tile.data());
    };
  };
  deliverCopy(agent, source, target, Engine::Bulk, signal, source.size(), read);
}

void mgpu::rt::storeAsync(Agent &agent, const View &target,
                          const std::byte *tile, const Signal &signal,
                          MgpuiReduction reduction) {
  checkBounds(agent, target);
  if (agent.cluster.blocks.size() == 1 ||
      (reduction != MgpuiReduceNone && target.peer == noPeer))
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "PTX defines an async store only in a cluster of several blocks, "
             "and one that reduces only for a peer";
    });
  for (const Span &span : getFootprint(target))
    if ((span.address | span.bytes | span.stride) % 4 != 0) {
      agent.report(
          Check::AsyncStoreAlignment,
          "an async store moves aligned words of 4 bytes, but it takes ",
          plural(span.bytes, "byte"), " at byte ", span.address, " in '",
          target.buffer->name, "'");
      break;
    }
  MBarrier &barrier =
      *getDeliveries(agent, target, signal, Check::AsyncStoreBarrier)[0]
           .barrier;
  Mover writer{Engine::AsyncStore, barrier.checker.getCopyStamp()};
  if (reduction == MgpuiReduceNone) {
    writeView(agent, target, writer, tile);
  } else {
    checkReduction(agent, Reducer::AsyncRed, reduction, target.buffer->type);
    reduceView(agent, target, writer.atomicIn(MgpuiScopeCluster), reduction,
               tile);
  }
  barrier.deliver(agent, target.size() * target.element().bits / 8);
}

void mgpu::rt::copyChunks(Agent &agent, const View &box, const View &shared,
                          std::optional<uint64_t> fill) {
  Stamp completion = agent.getQueues().cpAsyncs.issue(agent.id.firstWarp(),
                                                      agent.id.numWarps());
  Mover mover{Engine::CpAsync, completion};
  Cargo(agent, box, shared, mover, fill).write(agent, shared, mover);
}

void mgpu::rt::commitBulkCopies(Agent &agent) {
  if (Queues *queues = agent.findQueues()) {
    queues->bulkReads.commit(agent.id);
    queues->bulkWrites.commit(agent.id);
  }
}

void mgpu::rt::waitForBulkCopies(Agent &agent, int64_t pending, bool readOnly) {
  if (Queues *queues = agent.findQueues()) {
    queues->bulkReads.wait(agent.getTimeline(), pending);
    if (!readOnly)
      queues->bulkWrites.wait(agent.getTimeline(), pending);
  }
  agent.observer().waitForGroups(
      Engine::Tma, readOnly ? "the reads of TMA stores" : "TMA stores",
      pending);
}

void mgpu::rt::commitChunks(Agent &agent) {
  if (Queues *queues = agent.findQueues())
    queues->cpAsyncs.commit(agent.id);
}

void mgpu::rt::waitForChunks(Agent &agent, int64_t pending) {
  if (Queues *queues = agent.findQueues())
    queues->cpAsyncs.wait(agent.getTimeline(), pending);
  agent.observer().waitForGroups(Engine::CpAsync, "cp.async", pending);
}
