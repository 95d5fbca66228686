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

/// News that passes within a block, and news that passes between blocks, for
/// which both ends need the scope.
struct ScopedNews {
  News near;
  News far;

  void operator|=(const ScopedNews &other) {
    near |= other.near;
    far |= other.far;
  }
};

/// What has been released to a place that any block may read.
struct Releases {
  News forAll;
  std::array<News, maxBlocks> forBlock;

  void add(int block, const ScopedNews &news) {
    forBlock[block] |= news.near;
    forAll |= news.far;
  }
  ScopedNews readFrom(int block) const { return {forBlock[block], forAll}; }
};

/// An agent's release and acquire patterns that have begun (PTX 8.8).
struct Patterns {
  /// What even a relaxed write now publishes.
  ScopedNews published;
  /// What reads have met but not acquired.
  ScopedNews glimpsed;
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
  /// Those that a fence begins or ends.
  Patterns patterns;
  /// Its loads, stores, atomics and inits since it last released.
  AccessSet unreleased = 0;
  std::array<uint8_t, NumQueues> commits = {};
  uint8_t next = 0;
  bool answer = false;
  bool isAsleep = false;
  bool hasExited = false;
  bool hasFencedRegisters = false;
};

struct MbarrierState {
  ScopedNews gathering;
  ScopedNews completed;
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
  std::array<uint8_t, maxAgents> nextPhase = {};
  /// Two phases have ended unobserved (MB5), and whether that is an error.
  bool hasLapsed = false;
  bool mindsLapses = false;
  /// A signal could have fallen in either of two phases, and whether that is.
  bool hasSlipped = false;
  bool mindsSlips = false;
};

struct NamedBarrierState {
  News gathering;
  AgentSet arrived = 0;
  int32_t count = 0;
};

struct ClusterBarrierState {
  Releases gathering;
  Releases completed;
  /// Those that are in the open round.
  AgentSet arrived = 0;
  /// Those whose round is over, and that have yet to wait.
  AgentSet released = 0;
};

struct WordState {
  /// The atomic writes that a read of the last one follows (PTX 8.9.2).
  AccessSet chain = 0;
  AccessSet lastWrite = 0;
  /// What the writes of the chain have released.
  Releases releases;
  /// For each agent, those that an atomic on this word begins or ends.
  std::array<Patterns, maxAgents> patterns;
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
  /// The issuer's own accesses, which a commit does not release (TC6).
  AccessSet withheld = 0;
  Stage stage = Stage::Unissued;
  /// How many groups its queue had at the issue.
  uint8_t group = 0;
  std::array<uint8_t, 6> padding = {};

  bool isPending() const {
    return stage != Stage::Unissued && stage != Stage::Done;
  }
};

struct State {
  /// The accesses that have begun, and that no write has since replaced.
  AccessSet live = 0;
  /// The accesses of tasks that have begun, and those that have yet to end.
  AccessSet begun = 0;
  AccessSet running = 0;
  /// The reads that followed a joint store, whose twins change nothing (LN3).
  AccessSet settled = 0;
  /// The lanes that exited instead of coming to an op whose mask names them.
  uint64_t skippers = 0;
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
