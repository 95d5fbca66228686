// Runs an agent's ops in order, up to its exit.

#include "Machine.h"

namespace oracle {

using enum Opcode;

Machine::Machine(const Program &program) : program(program) {
  for (int agent = 0; agent < program.numAgents(); ++agent)
    skipGuardedOps(agent);
}

bool Machine::canStep(int actor) const {
  int task = actor - program.numAgents();
  return task < 0 ? canRun(actor) : canProgress(task);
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
  if (!isAwake(agent))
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
  default:
    return !isSpinning(agent);
  }
}

void Machine::run(int agent) {
  const Op &op = nextOp(agent);
  AgentState &self = state.agents[agent];
  state.blocks[program.blockOf(agent)].hasStarted = true;
  switch (op.code) {
  case Load:
  case Store:
    perform(agent, op.accesses);
    break;
  case ProxyFence:
    fenceProxy(agent, op);
    break;
  case Sync:
    self.isAsleep = true;
    return arriveNamed(agent, op);
  case SyncArrive:
    arriveNamed(agent, op);
    break;
  case ClusterArrive:
    arriveCluster(agent, op);
    break;
  case ClusterWait:
    waitCluster(agent);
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
  case Get:
  case Await:
  case Lock:
  case TryLock:
    runAtomic(agent, op);
    break;
  case ReleaseFence:
    self.published |= self.view.news;
    break;
  case AcquireFence:
    self.view.news |= self.glimpsed;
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
