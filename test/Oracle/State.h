// Everything that tells one moment of one interleaving from another.

#ifndef MGPU_TEST_ORACLE_STATE_H
#define MGPU_TEST_ORACLE_STATE_H

#include "Program.h"

#include <type_traits>

namespace oracle {

/// What an agent has been told about single accesses, or what a barrier or a
/// word holds for the next to ask.
struct News {
  /// These are over.
  AccessSet seen = 0;
  /// A proxy fence has followed these (PX4).
  AccessSet fenced = 0;
  /// Their own agent has run a tcgen05 `before` fence (TC8) or an init fence
  /// (MB12) after these.
  AccessSet handed = 0;

  void operator|=(const News &other) {
    seen |= other.seen;
    fenced |= other.fenced;
    handed |= other.handed;
  }

  /// What even a relaxed synchronisation passes on.
  News relaxed() const { return {.handed = handed}; }
};

/// What an access may rely on.
struct View {
  News news;
  /// The uses of tensor memory that need no further wait or fence.
  AccessSet usable = 0;
};

/// The kinds of task that an agent waits for by counting groups.
enum Queue : uint8_t { BulkQueue, CpQueue, WgmmaQueue, NumQueues };

struct AgentState {
  View view;
  /// What a fence has made a relaxed write publish (GL1).
  News published;
  /// What relaxed reads have met, for an acquire fence to take (GL1).
  News glimpsed;
  std::array<uint8_t, NumQueues> commits = {};
  uint8_t next = 0;
  bool answer = false;
  bool isAsleep = false;
  bool hasExited = false;
  bool hasFencedRegisters = false;
};

struct MbarrierState {
  News gathering;
  News completed;
  /// The `init` that it stems from, or nothing if it is not alive.
  AccessSet init = 0;
  int16_t expected = 0;
  int16_t pending = 0;
  /// In cells, not bytes.
  int16_t tx = 0;
  uint8_t phase = 0;
  /// Nobody has yet waited for the last phase that completed.
  bool isUnobserved = false;
  /// For each agent, the phase after the last one that it waited for.
  std::array<uint16_t, maxAgents> nextPhase = {};
};

struct NamedBarrierState {
  News gathering;
  /// One bit for each agent.
  uint32_t arrived = 0;
  int32_t count = 0;
};

struct ClusterBarrierState {
  News gathering;
  News completed;
  /// One bit for each agent that is in the open round.
  uint32_t arrived = 0;
  /// One bit for each agent whose round is over, and that has yet to wait.
  uint32_t released = 0;
};

struct WordState {
  /// The releases that reach the device, and those made in each block.
  News forDevice;
  std::array<News, maxBlocks> forBlock;
  /// The last atomic store, and the updates since.
  AccessSet chain = 0;
  int64_t value = 0;
};

struct BlockState {
  bool hasStarted = false;
  bool hasFreedTmem = false;
};

enum class Stage : uint8_t { Unissued, Issued, Running, SourceRead, Done };

struct TaskState {
  /// The issuer's view at the issue (HB4).
  View view;
  Stage stage = Stage::Unissued;
  /// How many groups its queue had at the issue.
  uint8_t group = 0;
  std::array<uint8_t, 6> padding = {};
};

struct State {
  /// The accesses that have begun, and that no write has since replaced.
  AccessSet live = 0;
  /// The accesses of tasks that have begun, and those that have yet to end.
  AccessSet begun = 0;
  AccessSet running = 0;
  std::array<BlockState, maxBlocks> blocks;
  ClusterBarrierState cluster;
  std::array<AgentState, maxAgents> agents;
  std::array<MbarrierState, size_t{maxBlocks} * mbarriersPerBlock> mbarriers;
  std::array<NamedBarrierState, size_t{maxBlocks} * namedBarriersPerBlock>
      named;
  std::array<WordState, numWords> words;
  std::array<TaskState, maxTasks> tasks;
};

static_assert(std::has_unique_object_representations_v<State>,
              "states are told apart by their bytes");

} // namespace oracle

#endif // MGPU_TEST_ORACLE_STATE_H
