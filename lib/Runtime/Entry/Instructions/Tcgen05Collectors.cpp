//===- Tcgen05Collectors.cpp - Operands that MMAs reuse -------------------===//

#include "Entry/Instructions/Tcgen05Collectors.h"

#include "Model/Block.h"
#include "Units/Accesses/Movement.h"
#include "Units/TensorMemory/TensorMemory.h"

using namespace mgpu::rt;

static constexpr int buffersForB = 4;

namespace {
struct Buffered {
  /// A digest of the matrix that an MMA has left there, and of its thread.
  std::optional<uint64_t> contents;
  /// The latest MMA of each thread that names it, and the latest to reuse it.
  std::vector<Event> mmas;
  std::optional<Event> reuse;
};

struct CollectorBuffers : UnitState {
  Buffered a;
  std::array<Buffered, buffersForB> b;
};
} // namespace

Collector::Collector(Form &form, bool isStationary) {
  static constexpr std::array usages = {"fill", "use", "lastuse", "discard"};
  for (int i = 0; i < (isStationary ? buffersForB : 1); ++i)
    for (size_t choice = 0; choice < usages.size(); ++choice)
      if (form.take(concat("collector::", isStationary ? concat("b", i) : "a",
                           "::", usages[choice]))) {
        usage = static_cast<Usage>(choice);
        number = i;
        return;
      }
}

/// Any MMA that can come between a fill and a use would empty the buffer.
static void checkRivals(Agent &lane, Buffered &buffer, Collector::Usage usage,
                        const char *matrix) {
  const Timeline &timeline = lane.getTimeline();
  if ((usage != Collector::Discard && timeline.findUnordered(buffer.mmas)) ||
      (buffer.reuse && !timeline.isAfter(buffer.reuse->stamp, Executed)))
    lane.report(Check::MmaLayout, "nothing keeps this MMA of ", lane.id,
                " apart from those of another thread, and one of the two "
                "reuses ",
                matrix, " from the collector buffer");
  keepLatest(buffer.mmas, timeline.now());
  if (usage == Collector::Use || usage == Collector::LastUse)
    buffer.reuse = timeline.now();
}

static uint64_t digestOperand(Agent &lane, uint64_t operand,
                              const Tcgen05Mma &mma, std::span<int> peers) {
  View matrix = mma.isStationary ? mma.b : mma.a;
  if (mma.isStationary)
    // MMAs that shift the columns differently may share a B.
    matrix.storage[1].extent = matrix.storage[1].size = mma.acc[1].extent;
  std::string bytes = concat(lane.id, operand, matrix.element().name);
  Pool::Lease tile = lane.leaseTile(matrix);
  for (int peer : peers) {
    matrix.peer = peer;
    fetch(lane, matrix, {}, tile.data());
    bytes.append(tile.as<char>(), matrix.size() * matrix.element().itemBytes());
  }
  return std::hash<std::string>()(bytes);
}

/// Hardware may take the buffer's matrix or read it again, so they must agree.
void Collector::apply(Agent &lane, uint64_t operand,
                      const Tcgen05Mma &mma) const {
  std::vector<int> peers = enterPairable(lane, mma.paired);
  // The even block stands for a pair.
  auto &buffers = lane.getOwner(peers.front()).get<CollectorBuffers>();
  // An MMA discards the buffers that are the default of the other kind.
  Buffered &other = mma.isStationary ? buffers.a : buffers.b.front();
  other.contents.reset();
  checkRivals(lane, other, Discard, mma.isStationary ? "A" : "B");

  Buffered &buffer = mma.isStationary ? buffers.b[number] : buffers.a;
  const char *matrix = mma.isStationary ? "B" : "A";
  std::optional<uint64_t> held = std::exchange(buffer.contents, {});
  checkRivals(lane, buffer, usage, matrix);
  if (usage == Discard)
    return;
  uint64_t digest = digestOperand(lane, operand, mma, peers);
  if (reuses() && held != digest)
    lane.report(Check::MmaLayout, lane.id, " reuses ", matrix,
                " from the collector buffer, which ",
                held ? "holds another operand, or older values"
                     : "its last MMA did not fill");
  if (usage != LastUse)
    buffer.contents = digest;
}
