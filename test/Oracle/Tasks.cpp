// Asynchronous work: its issue, start and end, and the waits that cover it.

#include "Machine.h"

namespace oracle {

using enum Opcode;

static std::optional<Queue> queueOf(Opcode code) {
  if (code == TmaStore || code == BulkWait)
    return BulkQueue;
  if (code == CpAsync || code == CpWait)
    return CpQueue;
  if (code == Wgmma || code == WgmmaWait)
    return WgmmaQueue;
  return std::nullopt;
}

/// These tasks touch no data, and only arrive once others are done.
static bool isSignal(const Task &task) {
  return task.code == MmaCommit || task.code == CpArrive;
}

void Machine::issue(int agent, const Op &op) {
  AgentState &self = state.agents[agent];
  // WG2.
  if (op.code == Wgmma && !self.hasFencedRegisters)
    fail("wgmma-fence");
  // TC1.
  if ((op.code == Mma || op.code == TmemLoad || op.code == TmemStore) &&
      (!program.hasTmem || state.blocks[program.blockOf(agent)].hasFreedTmem))
    fail("lifetime");
  if (op.code == MmaCommit)
    fenceBefore(agent);
  self.view.news.seen |= op.accesses;
  std::optional<Queue> queue = queueOf(op.code);
  for (int task : op.tasks)
    state.tasks[task] = {self.view, op.code == MmaCommit ? self.unreleased : 0,
                         isSignal(program.tasks[task]) ? Stage::Running
                                                       : Stage::Issued,
                         queue ? self.commits[*queue] : uint8_t{0}};
}

/// TC6, MB14.
bool Machine::isCoveredBySignal(int work, int signal) const {
  const Task &first = program.tasks[work];
  const Task &second = program.tasks[signal];
  return work < signal && first.agent == second.agent &&
         state.tasks[work].stage != Stage::Unissued &&
         ((first.code == Mma && second.code == MmaCommit) ||
          (first.code == CpAsync && second.code == CpArrive));
}

bool Machine::canProgress(int task) const {
  const TaskState &self = state.tasks[task];
  if (!self.isPending())
    return false;
  const Task &info = program.tasks[task];
  for (int other = 0; other < std::ssize(program.tasks); ++other) {
    if (!state.tasks[other].isPending())
      continue;
    const Task &rival = program.tasks[other];
    if (isCoveredBySignal(other, task))
      return false;
    // TC6 does not say whether one agent's commits to one block keep their
    // order. Kernels wait for the last one only, so they are taken to.
    if (info.code == MmaCommit && rival.code == MmaCommit && other < task &&
        rival.agent == info.agent &&
        *rival.mbarrier / mbarriersPerBlock ==
            *info.mbarrier / mbarriersPerBlock)
      return false;
    if (info.target && rival.target &&
        isPipelined(std::countr_zero(rival.target),
                    std::countr_zero(info.target), self.view))
      return false;
  }
  return true;
}

void Machine::progress(int task) {
  const Task &info = program.tasks[task];
  TaskState &self = state.tasks[task];
  if (self.stage == Stage::Issued) {
    if ((info.code == Mma || info.code == TmemLoad || info.code == TmemStore) &&
        state.blocks[program.blockOf(info.agent)].hasFreedTmem)
      fail("lifetime");
    AccessSet fresh = (info.source | info.target) & ~state.begun;
    begin(fresh, self.view);
    state.begun |= fresh;
    state.running |= fresh;
    self.stage = Stage::Running;
  } else if (self.stage == Stage::Running && info.code == TmaStore) {
    state.running &= ~info.source;
    self.stage = Stage::SourceRead;
  } else {
    state.running &= ~(info.source | info.target);
    finish(task);
    self.stage = Stage::Done;
    self.view = {};
    self.withheld = 0;
  }
}

/// For CL2, a commit counts as having reached all its targets once it, or a
/// later one of its agent, has reached any (TC6).
bool Machine::hasLandedElsewhere(int task) const {
  const Task &info = program.tasks[task];
  for (int other = info.first; other < std::ssize(program.tasks); ++other)
    if (program.tasks[other].agent == info.agent &&
        program.tasks[other].code == MmaCommit &&
        state.tasks[other].stage == Stage::Done)
      return info.code == MmaCommit;
  return false;
}

void Machine::finish(int task) {
  const Task &info = program.tasks[task];
  if (!info.mbarrier)
    return;
  const View &view = state.tasks[task].view;
  MbarrierState &mbarrier = useMbarrier(*info.mbarrier, view);
  mbarrier.mindsSlips = true;
  int block = *info.mbarrier / mbarriersPerBlock;
  if (block != program.blockOf(info.agent) && !hasLandedElsewhere(task))
    requireAlive(block);
  // A completion publishes its own accesses, to a wait of any scope (MB9). For
  // the rest it is a relaxed arrival, but a commit passes on what it was given.
  News &published = mbarrier.gathering.near;
  published |= view.news.relaxed();
  if (info.code == MmaCommit) {
    AccessSet passed = ~state.tasks[task].withheld;
    bool isNear = block == program.blockOf(info.agent);
    (isNear ? published : mbarrier.gathering.far) |=
        {.seen = view.news.seen & passed, .fenced = view.news.fenced & passed};
  }
  if (isSignal(info)) {
    lowerPending(mbarrier, 1);
    for (int other = 0; other < task; ++other) {
      if (!isCoveredBySignal(other, task))
        continue;
      const Task &work = program.tasks[other];
      published.seen |= work.source | work.target;
      if (work.code == Mma)
        published.handed |= work.target;
    }
  } else {
    --mbarrier.tx;
    published.seen |= info.source | info.target;
  }
  settleMbarrier(*info.mbarrier, program.numAgents() + task);
}

/// TMA9, WG3, TC7.
bool Machine::isCovered(int task, int agent, const Op &wait) const {
  const Task &info = program.tasks[task];
  if (info.agent != agent || state.tasks[task].stage == Stage::Unissued)
    return false;
  std::optional<Queue> queue = queueOf(wait.code);
  if (!queue)
    return info.code == (wait.code == WaitLoad ? TmemLoad : TmemStore) &&
           !(wait.has(Modifier::Assumed) &&
             program.accesses[std::countr_zero(info.target)].isUnused);
  return queueOf(info.code) == queue &&
         state.tasks[task].group <
             state.agents[agent].commits[*queue] - wait.args[0];
}

bool Machine::areCoveredTasksOver(int agent, const Op &wait) const {
  Stage needed = wait.has(Modifier::Read) ? Stage::SourceRead : Stage::Done;
  for (int task = 0; task < std::ssize(program.tasks); ++task)
    if (isCovered(task, agent, wait) && state.tasks[task].stage < needed)
      return false;
  return true;
}

void Machine::learnCoveredTasks(int agent, const Op &wait) {
  View &view = state.agents[agent].view;
  for (int task = 0; task < std::ssize(program.tasks); ++task) {
    if (!isCovered(task, agent, wait))
      continue;
    const Task &info = program.tasks[task];
    view.news.seen |= info.source;
    // TMA10.
    if (!wait.has(Modifier::Read))
      view.news.seen |= info.target;
    // The fences of TC8 are for other threads, and an agent counts as one.
    if (wait.code == WaitLoad || wait.code == WaitStore)
      view.usable |= info.target;
    if (wait.has(Modifier::Assumed))
      view.news.handed |= info.target;
  }
}

/// WG2, WG3.
void Machine::readAccumulator(int agent) {
  for (int task = 0; task < std::ssize(program.tasks); ++task)
    if (program.tasks[task].agent == agent &&
        program.tasks[task].code == Wgmma && state.tasks[task].isPending())
      fail("race");
  state.agents[agent].hasFencedRegisters = false;
}

} // namespace oracle
