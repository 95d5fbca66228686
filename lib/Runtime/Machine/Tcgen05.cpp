//===- Tcgen05.cpp - Blackwell's tensor core ------------------------------===//

#include "Machine/BarrierOps.h"
#include "Machine/Cluster.h"
#include "Machine/MmaOperands.h"
#include "Machine/Tcgen05Limits.h"
#include "Machine/TmemAccesses.h"
#include "Memory/Transfer.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

static View inBlock(View view, int peer) {
  view.peer = peer;
  return view;
}

static Stamp issue(Agent &agent) {
  return agent.getQueues().tcgen05.issue(agent.id.firstWarp(), 1);
}

/// Reads all of `replicas`, and appends the values of the first.
static void appendScales(Agent &agent, std::span<const View> replicas,
                         Mover reader, std::vector<float> &values) {
  for (const View &replica : replicas.subspan(1))
    noteView(agent, replica, reader, Effect::Read);
  const View &scales = replicas.front();
  Pool::Lease tile = readTile(agent, scales, reader);
  int64_t count = scales.buffer->isSkipped ? 0 : scales.size();
  for (int64_t i = 0; i < count; ++i)
    values.push_back(static_cast<float>(decode(
        scales.buffer->type, readItem(scales.element(), tile.data(), i))));
}

static std::vector<float> loadScales(Agent &agent, const View &scales,
                                     Mover reader) {
  std::vector<float> values;
  values.reserve(scales.size());
  if (!scales.buffer->splitScalesColumn) {
    appendScales(agent, getReplicas(scales), reader, values);
    return values;
  }
  // Each half of N has its scales in the lanes of its half of the accumulator.
  View half = scales;
  half.storage[0].extent = half.storage[0].size = scales[0].extent / 2;
  for (size_t quarter : {0, 2}) {
    std::vector<View> replicas = getReplicas(half);
    appendScales(agent, std::span(replicas).subspan(quarter, 2), reader,
                 values);
    half.offset += splitScalesHalf * half[0].stride;
  }
  return values;
}

/// Turns metadata from the hardware's order for 16- and 32-bit operands into a
/// row-major matrix, by swapping bit 3 of the row with bit 2 of the column.
static void deinterleave(std::byte *nibbles, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row + 8 < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      if (!(row & 8) && (column & 4))
        std::swap(nibbles[(row * columns) + column],
                  nibbles[((row + 8) * columns) + column - 4]);
}

static bool isPlain(const Tcgen05Mma &mma) {
  return !mma.aScales && !mma.metadata;
}

/// Computes the accumulator of the block `peer`. `halves` holds B, in a part
/// from each block that takes part.
static void multiplyInBlock(Agent &agent, const Tcgen05Mma &mma, int peer,
                            const std::vector<LoadedOperand> &halves,
                            Mover mover, bool saturate) {
  Mover reader = mover;
  reader.use.dependsOnContents = false;
  LoadedOperand left =
      loadOperand(agent, inBlock(mma.a, peer), reader, isPlain(mma));
  std::vector<float> aScales, bScales;
  if (mma.aScales) {
    aScales = loadScales(agent, inBlock(*mma.aScales, peer), reader);
    bScales = loadScales(agent, inBlock(*mma.bScales, peer), reader);
    left.matrix.scales = aScales.data();
    left.matrix.scaleRun = mma.getK() / (*mma.aScales)[1].extent;
  }
  Pool::Lease metadata;
  if (mma.metadata) {
    metadata = readTile(agent, inBlock(*mma.metadata, peer), reader);
    checkMetadata(agent, mma, std::span(metadata.data(), mma.metadata->size()));
    if (mma.interleaved && mma.a.element().bits >= 16)
      deinterleave(metadata.data(), (*mma.metadata)[0].extent,
                   (*mma.metadata)[1].extent);
    left.matrix.metadata = metadata.data();
    left.matrix.chunk = mma.getSparseChunk();
  }

  View acc = inBlock(mma.acc, peer);
  std::byte *cells = getMemory(agent, acc);
  noteView(agent, acc, mover, Effect::Write);
  if (acc.buffer->isSkipped)
    return;
  // The usual accumulator is a plain matrix, and is updated where it lies.
  bool inPlace = acc[0].tile == 0 && acc[1].tile == 0 && !acc.overhangs() &&
                 !acc.buffer->isPadded();
  Pool::Lease tile;
  if (!inPlace) {
    tile = agent.leaseTile(acc);
    fillItems(acc.element(), tile.data(), acc.size(), 0);
    gather(acc, cells, tile.data());
  }
  std::byte *result = inPlace ? cells + acc.addressOf(acc.offset) : tile.data();
  int64_t n = mma.b[1].extent;
  for (int64_t half = 0; half < std::ssize(halves); ++half) {
    MmaOperand right = halves[half].matrix;
    if (mma.bScales)
      right.scales = bScales.data() + (half * n * (*mma.bScales)[1].extent);
    runMma(agent, {.m = acc[0].extent,
                   .n = n,
                   .k = mma.getK(),
                   .a = left.matrix,
                   .b = right,
                   .resultType = acc.buffer->type,
                   .result = result + (half * n * acc.element().itemBytes()),
                   .resultStride = inPlace ? acc[0].stride : acc[1].extent,
                   .instructionK = mma.getInstructionK(),
                   .accumulate = mover.use.dependsOnContents,
                   .saturate = saturate});
  }
  if (!inPlace)
    scatter(acc, cells, tile.data());
}

/// Equal exactly for MMAs on the same accumulator address and shape (TC9).
static uint32_t digestShape(const Tcgen05Mma &mma) {
  int64_t cell = mma.acc.addressOf(mma.acc.firstOffset()) / tmemCellBytes;
  int64_t start = (cell % tmemColumns * 2) + (cell >= tmemColumns ? 1 : 0);
  return static_cast<uint32_t>(start | mma.acc[1].extent << 10 |
                               mma.acc[0].extent / 64 << 20 |
                               mma.getInstructionK() << 22);
}

void mgpui_tcgen05_mma(MgpuiContext *context, int64_t site, MgpuiRef a,
                       MgpuiRef b, MgpuiRef acc, int64_t accumulate,
                       int64_t flags, MgpuiRef aScales, MgpuiRef bScales,
                       MgpuiRef metadata) {
  Agent &agent = Agent::enter(context, site);
  auto take = [&](MgpuiRef ref) {
    View view = agent.getView(ref);
    checkLocal(agent, view);
    checkBounds(agent, view);
    return view;
  };
  auto takeIf = [&](MgpuiMmaFlag flag, MgpuiRef ref) {
    return flags & flag ? std::optional(take(ref)) : std::nullopt;
  };
  Tcgen05Mma mma{take(a),
                 take(b),
                 take(acc),
                 takeIf(MgpuiMmaScaled, aScales),
                 takeIf(MgpuiMmaScaled, bScales),
                 takeIf(MgpuiMmaSparse, metadata),
                 (flags & MgpuiMmaPaired) != 0,
                 (flags & MgpuiMmaInterleaved) != 0};
  std::vector<int> peers = enterPairable(agent, mma.paired);
  checkTcgen05Mma(agent, mma);
  chargeProduct(agent, mma.acc[0].extent * std::ssize(peers), mma.acc[1].extent,
                mma.getK());

  Mover mover{Engine::Tcgen05Mma, issue(agent), {digestShape(mma)}};
  std::vector<LoadedOperand> halves;
  halves.reserve(peers.size());
  for (int peer : peers)
    halves.push_back(
        loadOperand(agent, inBlock(mma.b, peer), mover, isPlain(mma)));
  mover.use.dependsOnContents = accumulate != 0;
  for (int peer : peers)
    multiplyInBlock(agent, mma, peer, halves, mover, flags & MgpuiMmaSaturate);
}

/// Turns scales from the order in which the copy reads them into a matrix.
static Pool::Lease arrangeScales(Agent &agent, const View &target,
                                 const std::byte *staged, bool isSplit) {
  Pool::Lease matrix = agent.leaseTile(target);
  int64_t columns = target[1].extent;
  for (int64_t row = 0; row < target[0].extent; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      int64_t block = isSplit ? (column / 4 * 2) + (row / 128)
                              : (row / 128 * (columns / 4)) + (column / 4);
      int64_t index =
          (block * 512) + (row % 32 * 16) + (row / 32 % 4 * 4) + (column % 4);
      writeItem(target.element(), matrix.data(), (row * columns) + column,
                readItem(target.element(), staged, index));
    }
  }
  return matrix;
}

static bool isStagedAsSplitScales(const View &source) {
  return source.rank == 4 && source[2].extent == 64;
}

static void checkCopy(Agent &agent, const View &source, const View &target) {
  bool isStagedAsScales = source.rank == 4;
  int64_t rowBits = target[1].extent * target.buffer->bits();
  if (isStagedAsSplitScales(source) !=
      target.buffer->splitScalesColumn.has_value())
    agent.report(Check::ScaleLayout,
                 "a target with the 'split_scales' layout, and no other, is "
                 "copied from blocks of 64x16 bytes");
  else if (isStagedAsScales != target.buffer->isReplicated)
    agent.report(Check::ScaleLayout,
                 "a target with the 'scales' layout, and no other, is copied "
                 "from blocks of 32x16 bytes");
  else if (isStagedAsScales && (source[3].stride != 1 ||
                                source[2].stride != 16 || source.swizzle != 0))
    agent.report(Check::ScaleLayout, "each block of ", source[2].extent,
                 "x16 scales in '", source.buffer->name,
                 "' must be contiguous and unswizzled");
  if (isStagedAsScales || target.buffer->type == ElementType::U4)
    return;
  if (rowBits % 128 != 0 || source.buffer->bits() != target.buffer->bits())
    agent.report(
        Check::MmaLayout,
        "tcgen05.cp moves multiples of 16 bytes of each row as they are, but '",
        source.buffer->name, "' has ", target[1].extent, " elements of ",
        source.buffer->bits(), " bits for ones of ", target.buffer->bits());
  else if (checkOperandLayout(agent, source, 1, "tcgen05.cp") &&
           source[1].stride != 1)
    agent.report(Check::MmaLayout,
                 "tcgen05.cp cannot transpose, so the rows of '",
                 source.buffer->name, "' must be contiguous");
}

void mgpui_tcgen05_cp(MgpuiContext *context, int64_t site, MgpuiRef sourceRef,
                      MgpuiRef targetRef, int64_t paired) {
  Agent &agent = Agent::enter(context, site);
  std::vector<int> peers = enterPairable(agent, paired != 0);
  View source = agent.getView(sourceRef);
  View target = agent.getView(targetRef);
  checkLocal(agent, source);
  checkBounds(agent, target);
  if (checkBounds(agent, source))
    checkCopy(agent, source, target);
  Mover mover{Engine::Tcgen05Cp, issue(agent)};
  for (int peer : peers) {
    Pool::Lease tile = readTile(agent, inBlock(source, peer), mover);
    if (source.rank == 4 && !target.buffer->isSkipped)
      tile = arrangeScales(agent, target, tile.data(),
                           isStagedAsSplitScales(source));
    for (const View &replica : getReplicas(inBlock(target, peer)))
      writeView(agent, replica, mover, tile.data());
  }
}

static void fenceBeforeSync(Agent &agent) {
  agent.getTimeline().fenceBeforeSync([&](Component component) {
    return agent.warpgroup.tmemLoads.isOf(agent.id, component) ||
           agent.warpgroup.tmemStores.isOf(agent.id, component);
  });
}

void mgpui_tcgen05_commit(MgpuiContext *context, int64_t site,
                          MgpuiRef barriers, int64_t slot, int64_t mask,
                          int64_t flags) {
  Agent &agent = Agent::enter(context, site);
  enterPairable(agent, flags & MgpuiSignalPaired);
  fenceBeforeSync(agent);
  Stamp done = agent.getQueues().tcgen05.commitToBarrier(agent.id.firstWarp());
  Signal signal{barriers, slot, mask, flags};
  for (int peer :
       getRecipients(agent, signal, agent.worker.views.getPeer(barriers)))
    useBarrier(agent, signal, peer, done).arriveAfter(agent, done);
}

void mgpui_tcgen05_fence(MgpuiContext *context, int64_t site, int64_t after) {
  Agent &agent = Agent::enter(context, site);
  agent.require(&Target::isBlackwell, "tcgen05");
  if (AgentTrace *trace = agent.getTrace())
    trace->fence(after ? "tcgen05 fence after" : "tcgen05 fence before");
  if (after)
    agent.getTimeline().fenceAfterSync();
  else
    fenceBeforeSync(agent);
}
