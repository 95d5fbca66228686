// Semaphores and atomics. A read always gets the latest value of its word.

#include "Machine.h"

namespace oracle {

using enum Opcode;

static bool satisfies(const Op &poll, int64_t value) {
  if (poll.has(Modifier::AtLeast))
    return value >= poll.args[1];
  return (value == poll.args[1]) != poll.has(Modifier::Unequal);
}

/// GL7.
bool Machine::isSpinning(int agent) const {
  const Op &op = nextOp(agent);
  switch (op.code) {
  case Take:
    return state.words[op.args[0]].value < op.args[1];
  case Await:
    return !satisfies(op, state.words[op.args[0]].value);
  case Lock:
    return state.words[op.args[0]].value != 0;
  default:
    return false;
  }
}

void Machine::checkPolls() {
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    if (!isAwake(agent) || !isSpinning(agent) ||
        !haveEnded(program.launchesOverAtStart(agent)))
      continue;
    // A poll that fails only reads, and need not happen, so it leaves no trace.
    const Op &op = nextOp(agent);
    AccessSet writes = 0;
    forEach(op.accesses, [&](int access) {
      forEach(state.live & program.accesses[access].conflicts, [&](int rival) {
        writes |= program.accesses[rival].mode == Mode::Write ? only(rival) : 0;
      });
    });
    if (!writes)
      continue;
    Machine poller = *this;
    poller.state.live = writes;
    forEach(op.accesses, [&](int access) { poller.readWord(access, op); });
    poller.perform(agent, op.accesses);
    if (poller.fault)
      fail(poller.fault);
  }
}

/// Whether the access is morally strong with the write whose value it gets.
bool Machine::observes(int access) const {
  const Access &read = program.accesses[access];
  return !(read.conflicts & state.words[read.cell].lastWrite);
}

/// GL1.
void Machine::readWord(int access, const Op &op) {
  int agent = program.accesses[access].agent;
  WordState &word = state.words[program.accesses[access].cell];
  AgentState &self = state.agents[agent];
  // An acquire also ends the patterns that earlier reads of its word began.
  ScopedNews &news = word.patterns[agent].glimpsed;
  if (observes(access)) {
    news |= word.releases.readFrom(program.blockOf(agent));
    // Even a relaxed read follows the very writes that made its value (GL2).
    self.view.news.seen |= word.chain;
  }
  news = acquire(agent, op, op.code == Take || op.has(Modifier::Acquire), news);
  self.patterns.glimpsed |= news;
}

/// GL1. An update keeps what earlier writers released, and a store does not
/// (GL2).
void Machine::writeWord(int access, const Op &op) {
  int agent = program.accesses[access].agent;
  WordState &word = state.words[program.accesses[access].cell];
  if (op.code == Set || !observes(access)) {
    word.chain = 0;
    word.releases = {};
  }
  word.lastWrite = only(access);
  if (op.has(Modifier::Plain))
    return;
  // The strong writes that this one follows, itself included, are no later in
  // coherence order, so they are as good as over for its readers (PTX 8.10).
  const Access &write = program.accesses[access];
  forEach(state.agents[agent].view.news.seen & write.sameCell &
              ~write.conflicts,
          [&](int other) {
            word.chain |=
                program.accesses[other].mode == Mode::Write ? only(other) : 0;
          });
  // A release also begins a pattern that later writes of its word end.
  ScopedNews &news = word.patterns[agent].published;
  news |= release(agent, op, op.code == Signal || op.has(Modifier::Release));
  word.releases.add(program.blockOf(agent), news);
}

static int64_t valueAfter(const Op &op, int64_t old) {
  switch (op.code) {
  case Signal:
  case Red:
    return old + op.args[1];
  case Take:
    return old - op.args[1];
  case Set:
    return op.args[1];
  default:
    return old + 1;
  }
}

void Machine::runAtomic(int agent, const Op &op) {
  int64_t &value = state.words[op.args[0]].value;
  if (op.code == Add || op.code == Get || op.code == TryLock)
    state.agents[agent].answer = value == op.args[1];
  AccessSet accesses = op.accesses;
  if (op.code == TryLock)
    accesses &= value == 0 ? accesses << 1 : accesses >> 1;

  // A signal is a `red`, which acquires nothing (GL2).
  if (op.code != Signal && op.code != Red && op.code != Set)
    forEach(accesses, [&](int access) { readWord(access, op); });
  perform(agent, accesses);
  if (program.accesses[std::countr_zero(accesses)].mode == Mode::Read)
    return;
  forEach(accesses, [&](int access) { writeWord(access, op); });
  value = valueAfter(op, value);
  if (op.code == Set && op.has(Modifier::Wide))
    state.words[op.args[0] ^ 1].value = 0;
}

} // namespace oracle
