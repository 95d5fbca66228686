#include "Assumptions.h"

#include <bit>

namespace oracle {

using enum Opcode;

namespace {

enum Assumption : uint8_t {
  ClusterScope,
  MbarrierInitFence,
  Tcgen05Fences,
  TmemLoadUsed,
  SameValueStores,
  WarpWaitsTogether,
  UnwatchedBarrier,
  WarpOpOrders,
};

} // namespace

const char *getAssumptionId(size_t assumption) {
  constexpr std::array<const char *, numAssumptions> ids = {
      "cluster-scope",     "mbarrier-init-fence", "tcgen05-fences",
      "tmem-load-used",    "same-value-stores",   "warp-waits-together",
      "unwatched-barrier", "warp-op-orders"};
  return ids[assumption];
}

static AssumptionSet bearingOn(const Program &program, const Op &op) {
  bool arrives = op.code == Arrive || op.code == ArriveTx;
  AssumptionSet set;
  set[ClusterScope] = program.isCluster && op.has(Modifier::Block) &&
                      (arrives || readsMbarrier(op.code));
  set[MbarrierInitFence] =
      op.code == ClusterArrive && op.has(Modifier::Relaxed);
  set[Tcgen05Fences] = op.code == Mma || op.code == TmemLoad ||
                       op.code == TmemStore || op.code == WaitLoad ||
                       op.code == WaitStore;
  set[TmemLoadUsed] = op.code == TmemLoad && !op.has(Modifier::Unused);
  set[SameValueStores] = op.code == Store && op.has(Modifier::Joint);
  set[WarpWaitsTogether] = op.code == Wait && op.has(Modifier::Joint);
  set[UnwatchedBarrier] = op.code == Init;
  set[WarpOpOrders] = program.warpSize > 1 &&
                      (op.code == SyncArrive || op.code == ClusterArrive ||
                       op.code == ClusterWait);
  return set;
}

AssumptionSet findAssumptions(const Program &program) {
  AssumptionSet set;
  for (const std::vector<Op> &ops : program.agents)
    for (const Op &op : ops)
      set |= bearingOn(program, op);
  return set;
}

/// The mask of the lanes of the agent's warp that have a joint wait.
static unsigned findJointWaiters(const Program &program, int agent) {
  unsigned mask = 0;
  for (int lane = 0; lane < program.numAgents(); ++lane)
    for (const Op &op : program.agents[lane])
      if ((program.warpOf(agent) >> lane & 1) &&
          bearingOn(program, op)[WarpWaitsTogether])
        mask |= 1U << program.laneOf(lane);
  return mask;
}

bool hasUnevenJointWaits(const Program &program) {
  auto waitsOf = [&](int agent) {
    std::string text;
    for (const Op &op : program.agents[agent])
      text += readsMbarrier(op.code) ? op.text + ";" : "";
    return text;
  };
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    unsigned mask = findJointWaiters(program, agent);
    int lane = program.laneOf(agent);
    if ((mask >> lane & 1) &&
        waitsOf(agent) != waitsOf(agent - lane + std::countr_zero(mask)))
      return true;
  }
  return false;
}

static void appendRewritten(std::vector<Op> &ops, const Program &program,
                            int agent, size_t at, AssumptionSet assumed) {
  Op op = program.agents[agent][at];
  assumed &= bearingOn(program, op);
  auto append = [&](Opcode code, const std::string &name) -> Op & {
    Op &added = ops.emplace_back();
    added.code = code;
    added.guard = op.guard;
    added.add(Modifier::Assumed);
    added.text = "[" + name + "]";
    return added;
  };
  if (assumed[ClusterScope])
    op.remove(Modifier::Block);
  if (!assumed[SameValueStores])
    op.remove(Modifier::Joint);
  if (assumed[UnwatchedBarrier] || assumed[WarpOpOrders])
    op.add(Modifier::Assumed);
  if (assumed[MbarrierInitFence])
    append(InitFence, "init_fence");
  if (assumed[Tcgen05Fences])
    append(After, "after");
  if (assumed[WarpWaitsTogether])
    append(Vote, "vote").args[0] = findJointWaiters(program, agent);
  ops.push_back(op);
  if (assumed[TmemLoadUsed])
    append(WaitLoad, "wait_load");
  if (assumed[Tcgen05Fences])
    append(Before, "before");
  if (assumed[WarpWaitsTogether])
    append(Vote, "vote").args[0] = findJointWaiters(program, agent);
}

Program rewrite(const Program &program, AssumptionSet assumed) {
  Program result = program;
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    result.agents[agent].clear();
    for (size_t at = 0; at < program.agents[agent].size(); ++at)
      appendRewritten(result.agents[agent], program, agent, at, assumed);
  }
  return result;
}

} // namespace oracle
