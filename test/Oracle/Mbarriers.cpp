// Mbarriers: counts, phases, and the ops whose phase depends on the schedule.

#include "Machine.h"

namespace oracle {

using enum Opcode;

/// MB1, MB2, MB13.
void Machine::initMbarrier(int agent, const Op &op) {
  MbarrierState &mbarrier = state.mbarriers[program.mbarrierOf(agent, op)];
  if (mbarrier.init || op.args[1] == 0)
    fail("barrier-misuse");
  mbarrier.init = op.accesses;
  mbarrier.mindsLapses = mbarrier.mindsSlips = !op.has(Modifier::Assumed);
  mbarrier.expected = mbarrier.pending = op.args[1];
  perform(agent, op.accesses);
}

/// MB12.
MbarrierState &Machine::useMbarrier(int index, const View &view) {
  MbarrierState &mbarrier = state.mbarriers[index];
  if (!((view.news.seen | view.news.handed) & mbarrier.init))
    fail("barrier-misuse");
  return mbarrier;
}

/// The phase that a wait is for, unless it gives only a parity.
std::optional<int> Machine::namedPhase(int agent, const Op &op) const {
  if (op.code == WaitNext)
    return state.mbarriers[program.mbarrierOf(agent, op)].nextPhase[agent];
  if (op.code == WaitPhase)
    return op.args[1];
  return std::nullopt;
}

/// MB7.
bool Machine::isOutOfStep(int agent, const Op &op) const {
  std::optional<int> named = namedPhase(agent, op);
  int current = state.mbarriers[program.mbarrierOf(agent, op)].phase;
  return named && *named != current && *named != current - 1;
}

/// MB6.
bool Machine::passes(int agent, const Op &op) const {
  int parity = namedPhase(agent, op).value_or(op.args[1]) % 2;
  return state.mbarriers[program.mbarrierOf(agent, op)].phase % 2 != parity;
}

/// MB8, MB11.
bool Machine::observe(int agent, const Op &op) {
  AgentState &self = state.agents[agent];
  MbarrierState &mbarrier =
      useMbarrier(program.mbarrierOf(agent, op), self.view);
  mbarrier.mindsLapses = mbarrier.mindsSlips = true;
  if (mbarrier.hasLapsed || mbarrier.hasSlipped || isOutOfStep(agent, op))
    fail("phase");
  if (!passes(agent, op))
    return false;
  mbarrier.nextPhase[agent] = mbarrier.phase;
  mbarrier.isUnobserved = false;
  ScopedNews news = mbarrier.completed;
  // No fence can make up for a read that is too narrow to observe the write.
  if (!program.reachesFar(op))
    news.far = news.far.relaxed();
  self.patterns.glimpsed |=
      acquire(agent, op, !op.has(Modifier::Relaxed), news);
  return true;
}

/// MB3.
void Machine::updateMbarrier(int agent, const Op &op) {
  int index = program.mbarrierOf(agent, op);
  MbarrierState &mbarrier = useMbarrier(index, state.agents[agent].view);
  requireAlive(index / mbarriersPerBlock);
  // Single arrivals fill the same phases in any order, and other signals may
  // not.
  mbarrier.mindsSlips |=
      op.code != Arrive || op.args[1] != 1 || op.has(Modifier::Drop);
  if (op.code != Arrive)
    mbarrier.tx += op.args[1];
  if (op.code != Expect) {
    int count = op.code == Arrive ? op.args[1] : 1;
    if (op.has(Modifier::Drop))
      mbarrier.expected -= count;
    lowerPending(mbarrier, count);
    ScopedNews news = release(agent, op, !op.has(Modifier::Relaxed));
    if (!op.has(Modifier::Peer))
      mbarrier.gathering.near |= news.near;
    else
      mbarrier.gathering.far |=
          program.reachesFar(op) ? news.far : news.far.relaxed();
  }
  settleMbarrier(index, agent);
}

/// MB2. Dropping the expected count to 0 is no error, until someone arrives.
void Machine::lowerPending(MbarrierState &mbarrier, int count) {
  if (count < 1 || count > mbarrier.pending)
    fail("barrier-misuse");
  mbarrier.pending -= count;
}

/// Ends the phase if the actor's step has filled it (MB4).
void Machine::settleMbarrier(int index, int actor) {
  MbarrierState &mbarrier = state.mbarriers[index];
  if (mbarrier.hasSlipped && mbarrier.mindsSlips)
    fail("phase");
  if (mbarrier.pending != 0 || mbarrier.tx != 0)
    return;
  for (int other = 0; other < numActors(); ++other) {
    if (other == actor || !canStep(other))
      continue;
    if (couldPass(other, index))
      fail("phase");
    mbarrier.hasSlipped |= couldSignal(other, index);
  }
  // An early arrival only warns (MB5), but a second unobserved phase does not.
  mbarrier.hasLapsed |= mbarrier.isUnobserved;
  if ((mbarrier.hasLapsed && mbarrier.mindsLapses) ||
      (mbarrier.hasSlipped && mbarrier.mindsSlips))
    fail("phase");
  mbarrier.isUnobserved = true;
  ++mbarrier.phase;
  mbarrier.pending = mbarrier.expected;
  mbarrier.completed = mbarrier.gathering;
  mbarrier.gathering = {};
}

/// Such a signal would count for the next phase once this one ends (MB4, MB5).
bool Machine::couldSignal(int actor, int index) const {
  if (int task = actor - program.numAgents(); task >= 0)
    return program.tasks[task].mbarrier == index;
  const Op &op = nextOp(actor);
  return (op.code == Arrive || op.code == ArriveTx || op.code == Expect) &&
         program.mbarrierOf(actor, op) == index;
}

/// Such a wait would be lapped once this phase ends (MB7).
bool Machine::couldPass(int actor, int index) const {
  if (actor >= program.numAgents())
    return false;
  const Op &op = nextOp(actor);
  return readsMbarrier(op.code) && program.mbarrierOf(actor, op) == index &&
         passes(actor, op);
}

} // namespace oracle
