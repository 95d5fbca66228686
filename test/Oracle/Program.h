// A small program, and what can be said about it without running it.

#ifndef MGPU_TEST_ORACLE_PROGRAM_H
#define MGPU_TEST_ORACLE_PROGRAM_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace oracle {

constexpr int maxAgents = 4;
constexpr int maxBlocks = 4;
constexpr int clusterBlocks = 2;
constexpr int maxAccesses = 64;
constexpr int maxTasks = 32;
constexpr int mbarriersPerBlock = 4;
constexpr int namedBarriersPerBlock = 3;
constexpr int numWords = 3;

/// One bit for each access of the program.
using AccessSet = uint64_t;

constexpr AccessSet only(int access) { return AccessSet{1} << access; }

/// The README says what each op does, and what its operands are.
enum class Opcode : uint8_t {
  Load,
  Store,
  ProxyFence,
  Sync,
  SyncArrive,
  ClusterArrive,
  ClusterWait,
  Init,
  InitFence,
  Inval,
  Arrive,
  ArriveTx,
  Expect,
  Wait,
  Spin,
  Test,
  WaitPhase,
  WaitNext,
  TmaLoad,
  PeerCopy,
  PeerStore,
  TmaStore,
  BulkCommit,
  BulkWait,
  CpAsync,
  CpCommit,
  CpWait,
  CpArrive,
  Wgmma,
  WgmmaFence,
  WgmmaCommit,
  WgmmaWait,
  AccRead,
  Mma,
  MmaCommit,
  TmemLoad,
  TmemStore,
  WaitLoad,
  WaitStore,
  Before,
  After,
  Dealloc,
  Signal,
  Take,
  Set,
  Add,
  Get,
  Await,
  Lock,
  TryLock,
  ReleaseFence,
  AcquireFence,
  Exit,
};

enum class Modifier : uint8_t {
  Smem,
  ClusterSmem,
  Gmem,
  Peer,
  Multicast,
  Paired,
  Wide,
  Reduce,
  Read,
  Drop,
  Keep,
  Relaxed,
  Acquire,
  Release,
  Plain,
  Opaque,
  Block,
};

/// Whether an op depends on the last answer that its agent got.
enum class Guard : uint8_t { Always, IfYes, IfNo };

struct Op {
  Opcode code = Opcode::Exit;
  Guard guard = Guard::Always;
  uint32_t modifiers = 0;
  std::array<int, 3> args = {};
  std::string text = "exit";

  /// What the agent itself does when it runs the op.
  AccessSet accesses = 0;
  /// What it leaves running.
  std::vector<int> tasks;

  bool has(Modifier modifier) const {
    return modifiers >> static_cast<int>(modifier) & 1;
  }
};

/// `None` is for events that touch no data but that others must hear of.
enum class Space : uint8_t { None, Smem, Gmem, Tmem, Word };
enum class Mode : uint8_t { Read, Write, Reduce };
/// The agents against whose atomics an access is atomic (HB2).
enum class Scope : uint8_t { Plain, Block, Device };

/// A use of one cell. No op runs twice, so no access happens twice.
struct Access {
  int agent = 0;
  Opcode code = Opcode::Exit;
  Space space = Space::None;
  /// The block whose shared or tensor memory it is.
  int block = 0;
  int cell = 0;
  Mode mode = Mode::Read;
  Scope scope = Scope::Plain;
  bool asyncProxy = false;
  /// For tensor memory, the event of issuing the op.
  AccessSet issue = 0;

  AccessSet sameCell = 0;
  AccessSet conflicts = 0;
};

/// The asynchronous part of an op. A multicast has one for each target.
struct Task {
  int agent = 0;
  Opcode code = Opcode::Exit;
  AccessSet source = 0;
  AccessSet target = 0;
  /// The mbarrier that it signals, counted over all blocks.
  std::optional<int> mbarrier;
  std::string text;
  /// The first task of its op.
  int first = 0;
};

struct Program {
  int blocks = 1;
  /// In agents.
  int blockSize = 1;
  /// The agents are warps of one warpgroup, which join before they exit.
  bool isForked = false;
  bool isCluster = false;
  bool hasTmem = false;
  /// Block by block. Each list ends with `Exit`.
  std::vector<std::vector<Op>> agents;
  std::vector<Access> accesses;
  /// Those of one agent are in program order.
  std::vector<Task> tasks;

  int numAgents() const { return blocks * blockSize; }
  int blockOf(int agent) const { return agent / blockSize; }

  /// The block that an op addresses.
  int targetBlock(int agent, const Op &op) const {
    return blockOf(agent) ^ (op.has(Modifier::Peer) ? 1 : 0);
  }

  /// The mbarrier that the first operand names, counted over all blocks.
  int mbarrierOf(int agent, const Op &op) const {
    return targetBlock(agent, op) * mbarriersPerBlock + op.args[0];
  }

  template <typename Predicate>
  AccessSet select(Predicate predicate) const {
    AccessSet set = 0;
    for (size_t i = 0; i < accesses.size(); ++i)
      if (predicate(accesses[i]))
        set |= only(i);
    return set;
  }
};

/// Gives nothing if the line is malformed.
std::optional<Program> parseProgram(const std::string &line);

/// Lists the accesses and tasks of the ops. Fails if a state cannot hold them.
bool listEffects(Program &program);

} // namespace oracle

#endif // MGPU_TEST_ORACLE_PROGRAM_H
