// Reads the one-line form of a program.

#include "Program.h"

#include <limits>
#include <map>
#include <sstream>

namespace oracle {
namespace {

constexpr int cell = 4;
constexpr int tmemCell = 2;
constexpr int mbarrier = mbarriersPerBlock;
constexpr int word = numWords;
constexpr int parity = 2;
constexpr int laneMask = 1 << maxAgents;
constexpr int number = std::numeric_limits<int8_t>::max();

struct Syntax {
  Opcode code;
  /// Each operand is below its bound.
  std::vector<int> bounds;
};

} // namespace

static const Syntax *findSyntax(const std::string &name) {
  using enum Opcode;
  static const std::map<std::string, Syntax> table = {
      {"load", {Load, {cell}}},
      {"store", {Store, {cell}}},
      {"proxy_fence", {ProxyFence, {}}},
      {"sync", {Sync, {namedBarriersPerBlock, number}}},
      {"sync_arrive", {SyncArrive, {namedBarriersPerBlock, number}}},
      {"warp_sync", {WarpSync, {laneMask}}},
      {"shuffle", {Shuffle, {laneMask}}},
      {"vote", {Vote, {laneMask}}},
      {"cluster_arrive", {ClusterArrive, {}}},
      {"cluster_wait", {ClusterWait, {}}},
      {"init", {Init, {mbarrier, number}}},
      {"init_fence", {InitFence, {}}},
      {"inval", {Inval, {mbarrier}}},
      {"arrive", {Arrive, {mbarrier, number}}},
      {"arrive_tx", {ArriveTx, {mbarrier, number}}},
      {"expect", {Expect, {mbarrier, number}}},
      {"wait", {Wait, {mbarrier, parity}}},
      {"spin", {Spin, {mbarrier, parity}}},
      {"test", {Test, {mbarrier, parity}}},
      {"wait_phase", {WaitPhase, {mbarrier, number}}},
      {"wait_next", {WaitNext, {mbarrier}}},
      {"peer_store", {PeerStore, {mbarrier, cell}}},
      {"tma_load", {TmaLoad, {mbarrier, cell, cell}}},
      {"peer_copy", {PeerCopy, {mbarrier, cell, cell}}},
      {"tma_store", {TmaStore, {cell, cell}}},
      {"bulk_commit", {BulkCommit, {}}},
      {"bulk_wait", {BulkWait, {number}}},
      {"cp_async", {CpAsync, {cell, cell}}},
      {"cp_commit", {CpCommit, {}}},
      {"cp_wait", {CpWait, {number}}},
      {"cp_arrive", {CpArrive, {mbarrier}}},
      {"wgmma", {Wgmma, {cell}}},
      {"wgmma_fence", {WgmmaFence, {}}},
      {"wgmma_commit", {WgmmaCommit, {}}},
      {"wgmma_wait", {WgmmaWait, {number}}},
      {"acc_read", {AccRead, {}}},
      {"mma", {Mma, {cell, tmemCell}}},
      {"mma_commit", {MmaCommit, {mbarrier}}},
      {"tmem_load", {TmemLoad, {tmemCell}}},
      {"tmem_store", {TmemStore, {tmemCell}}},
      {"wait_load", {WaitLoad, {}}},
      {"wait_store", {WaitStore, {}}},
      {"before", {Before, {}}},
      {"after", {After, {}}},
      {"dealloc", {Dealloc, {}}},
      {"signal", {Signal, {word, number}}},
      {"take", {Take, {word, number}}},
      {"set", {Set, {word, number}}},
      {"add", {Add, {word, number}}},
      {"red", {Red, {word, number}}},
      {"get", {Get, {word, number}}},
      {"await", {Await, {word, number}}},
      {"lock", {Lock, {word}}},
      {"try_lock", {TryLock, {word}}},
      {"release_fence", {ReleaseFence, {}}},
      {"acquire_fence", {AcquireFence, {}}},
      {"fence", {Fence, {}}},
      {"launch_dependents", {LaunchDependents, {}}},
      {"grid_wait", {GridWait, {}}},
  };
  auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

static bool addModifier(Op &op, const std::string &name) {
  using enum Modifier;
  static const std::map<std::string, Modifier> table = {
      {"smem", Smem},       {"cluster_smem", ClusterSmem},
      {"gmem", Gmem},       {"peer", Peer},
      {"wide", Wide},       {"multicast", Multicast},
      {"reduce", Reduce},   {"read", Read},
      {"drop", Drop},       {"keep", Keep},
      {"relaxed", Relaxed}, {"acquire", Acquire},
      {"release", Release}, {"plain", Plain},
      {"block", Block},     {"paired", Paired},
      {"opaque", Opaque},   {"at_least", AtLeast},
      {"unequal", Unequal}, {"half", Half},
      {"joint", Joint},     {"unused", Unused},
      {"cluster", Cluster},
  };
  auto found = table.find(name);
  if (found == table.end())
    return false;
  op.add(found->second);
  return true;
}

static std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> parts(1);
  for (char c : text) {
    if (c == separator)
      parts.emplace_back();
    else
      parts.back() += c;
  }
  return parts;
}

static std::optional<Op> parseOp(const std::string &text) {
  Op op;
  std::istringstream words(text);
  std::string head;
  words >> head;
  op.text = head;
  if (head.starts_with('+') || head.starts_with('-')) {
    op.guard = head[0] == '+' ? Guard::IfYes : Guard::IfNo;
    head.erase(0, 1);
  }
  std::vector<std::string> names = split(head, '.');
  const Syntax *syntax = findSyntax(names[0]);
  if (!syntax)
    return std::nullopt;
  op.code = syntax->code;
  for (size_t i = 1; i < names.size(); ++i)
    if (!addModifier(op, names[i]))
      return std::nullopt;
  for (size_t i = 0; i < syntax->bounds.size(); ++i) {
    int &arg = op.args[i];
    if (!(words >> arg) || arg < 0 || arg >= syntax->bounds[i])
      return std::nullopt;
    op.text += " " + std::to_string(arg);
  }
  if (words >> head)
    return std::nullopt;
  return op;
}

static bool parseLaunch(const std::string &text, Program &program) {
  std::istringstream words(text);
  char times = 0;
  if (!(words >> program.blocks >> times >> program.blockSize) || times != 'x')
    return false;
  for (std::string feature; words >> feature;) {
    if (feature == "cluster")
      program.isCluster = true;
    else if (feature == "tmem")
      program.hasTmem = true;
    else if (feature == "warps")
      program.isForked = true;
    else if (feature == "lanes")
      words >> program.warpSize;
    else if (feature == "dependent")
      words >> program.launchSize;
    // The rules are the same wherever the words lie.
    else if (feature != "smem_words")
      return false;
    if (!words)
      return false;
  }
  return program.warpSize >= 1 && program.launchSize >= 1 &&
         program.blocks >= 1 && program.blocks <= maxBlocks &&
         program.blockSize >= 1 &&
         program.blockSize <= maxAgents / program.blocks &&
         (!program.isCluster || program.blocks >= 2);
}

static bool needsCluster(const Op &op) {
  return op.has(Modifier::Peer) || op.has(Modifier::Multicast) ||
         op.has(Modifier::Paired) || op.code == Opcode::PeerCopy ||
         op.code == Opcode::PeerStore || op.code == Opcode::ClusterArrive ||
         op.code == Opcode::ClusterWait;
}

std::optional<Program> parseProgram(const std::string &line) {
  Program program;
  std::vector<std::string> parts = split(line, '|');
  if (!parseLaunch(parts[0], program) ||
      std::ssize(parts) != program.numAgents() + 1)
    return std::nullopt;
  for (size_t i = 1; i < parts.size(); ++i) {
    std::vector<Op> &ops = program.agents.emplace_back();
    for (const std::string &text : split(parts[i], ';')) {
      if (text.find_first_not_of(' ') == std::string::npos)
        continue;
      std::optional<Op> op = parseOp(text);
      if (!op || (needsCluster(*op) && !program.isCluster))
        return std::nullopt;
      ops.push_back(*op);
    }
    ops.emplace_back();
  }
  return program;
}

} // namespace oracle
