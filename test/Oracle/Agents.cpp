// Runs an agent's ops in order, up to its exit.

#include "Machine.h"

namespace oracle {

using enum Opcode;

Machine::Machine(const Program &program) : program(program) {
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    learnLaunches(agent, program.launchesOverAtStart(agent));
    skipGuardedOps(agent);
  }
}

bool Machine::canStep(int actor) const {
  int task = actor - program.numAgents();
  return task < 0 ? canRun(actor) : canProgress(task);
}

bool Machine::stepsAlone(int actor) const {
  if (actor >= program.numAgents() || !isAwake(actor) ||
      !state.blocks[program.blockOf(actor)].hasStarted)
    return false;
  switch (nextOp(actor).code) {
  case ProxyFence:
  case InitFence:
  case BulkCommit:
  case CpCommit:
  case WgmmaFence:
  case WgmmaCommit:
  case Before:
  case After:
  case ReleaseFence:
  case AcquireFence:
  case Fence:
  case LaunchDependents:
    return true;
  default:
    return false;
  }
}

void Machine::step(int actor) {
  int task = actor - program.numAgents();
  if (task < 0)
    run(actor);
  else
    progress(task);
}

std::string Machine::describe(int actor) const {
  int task = actor - program.numAgents();
  if (task < 0)
    return std::to_string(actor) + ": " + nextOp(actor).text;
  const Task &info = program.tasks[task];
  const char *verb = " ends";
  if (state.tasks[task].stage == Stage::Issued)
    verb = " starts";
  else if (state.tasks[task].stage == Stage::Running && info.code == TmaStore)
    verb = " has read";
  return std::to_string(info.agent) + ": (" + info.text + verb + ")";
}

bool Machine::canRun(int agent) const {
  if (!isAwake(agent) || !leadsGroup(agent) ||
      !haveEnded(program.launchesOverAtStart(agent)))
    return false;
  const Op &op = nextOp(agent);
  switch (op.code) {
  case Wait:
  case WaitPhase:
  case WaitNext:
  case Spin:
    return passes(agent, op) || isOutOfStep(agent, op) ||
           !state.mbarriers[program.mbarrierOf(agent, op)].init;
  case ClusterWait:
    return !(state.cluster.arrived >> agent & 1);
  case BulkWait:
  case CpWait:
  case WgmmaWait:
  case WaitLoad:
  case WaitStore:
    return areCoveredTasksOver(agent, op);
  case GridWait:
    return haveEnded(program.launchOf(agent));
  default:
    return !isSpinning(agent);
  }
}

void Machine::run(int agent) {
  state.blocks[program.blockOf(agent)].hasStarted = true;
  Opcode code = nextOp(agent).code;
  if (hasMixedOrders(agent))
    return arriveApart(agent);
  meetInWarp(agent);
  if (code == Sync || code == SyncArrive)
    return arriveNamed(agent);
  forEach(withoutExited(groupOf(agent)), [&](int lane) { runOwnPart(lane); });
}

void Machine::runOwnPart(int agent) {
  const Op &op = nextOp(agent);
  AgentState &self = state.agents[agent];
  switch (op.code) {
  case Load:
  case Store:
    perform(agent, op.accesses);
    break;
  case ProxyFence:
    fenceProxy(agent, op);
    break;
  case Sync:
  case SyncArrive:
  case WarpSync:
  case Shuffle:
  case Vote:
  case LaunchDependents:
    break;
  case ClusterArrive:
    arriveCluster(agent, op);
    break;
  case ClusterWait:
    waitCluster(agent, op);
    break;
  case Init:
    initMbarrier(agent, op);
    break;
  case InitFence:
    self.view.news.handed |=
        self.view.news.seen & program.select([&](const Access &access) {
          return access.code == Init && access.agent == agent;
        });
    break;
  case Inval:
    useMbarrier(program.mbarrierOf(agent, op), self.view) = {};
    break;
  case Arrive:
  case ArriveTx:
  case Expect:
    updateMbarrier(agent, op);
    break;
  case Wait:
  case WaitPhase:
  case WaitNext:
  case Spin:
    observe(agent, op);
    break;
  case Test:
    self.answer = observe(agent, op);
    break;
  case TmaLoad:
  case PeerCopy:
  case PeerStore:
  case TmaStore:
  case CpAsync:
  case CpArrive:
  case Wgmma:
  case Mma:
  case MmaCommit:
  case TmemLoad:
  case TmemStore:
    issue(agent, op);
    break;
  case BulkCommit:
    ++self.commits[BulkQueue];
    break;
  case CpCommit:
    ++self.commits[CpQueue];
    break;
  case WgmmaCommit:
    ++self.commits[WgmmaQueue];
    break;
  case BulkWait:
  case CpWait:
  case WgmmaWait:
  case WaitLoad:
  case WaitStore:
    learnCoveredTasks(agent, op);
    break;
  case WgmmaFence:
    self.hasFencedRegisters = true;
    break;
  case AccRead:
    readAccumulator(agent);
    break;
  case Before:
    fenceBefore(agent);
    break;
  case After:
    self.view.usable |= self.view.news.handed;
    break;
  case Dealloc:
    freeTmem(agent);
    break;
  case Signal:
  case Take:
  case Set:
  case Add:
  case Red:
  case Get:
  case Await:
  case Lock:
  case TryLock:
    runAtomic(agent, op);
    break;
  case ReleaseFence:
  case AcquireFence:
  case Fence:
    fence(agent, op);
    break;
  case GridWait:
    learnLaunches(agent, program.launchOf(agent));
    break;
  case Exit:
    return exitAgent(agent);
  }
  advance(agent);
}

void Machine::advance(int agent) {
  ++state.agents[agent].next;
  skipGuardedOps(agent);
}

void Machine::skipGuardedOps(int agent) {
  AgentState &self = state.agents[agent];
  while (nextOp(agent).guard == (self.answer ? Guard::IfNo : Guard::IfYes))
    ++self.next;
}

void Machine::exitAgent(int agent) {
  state.agents[agent].hasExited = true;
  int block = program.blockOf(agent);
  for (int id = 0; id < namedBarriersPerBlock; ++id)
    settleNamed(block, id);
  settleCluster();
  if (hasExited(block))
    checkBlockExit(block);
}

bool Machine::hasExited(int block) const {
  for (int i = 0; i < program.blockSize; ++i)
    if (!state.agents[block * program.blockSize + i].hasExited)
      return false;
  return true;
}

bool Machine::haveAllExited() const {
  for (int block = 0; block < program.blocks; ++block)
    if (!hasExited(block))
      return false;
  return true;
}

/// CL2, CL4.
void Machine::requireAlive(int block) {
  if (!state.blocks[block].hasStarted || hasExited(block))
    fail("lifetime");
}

} // namespace oracle
