// Semaphores and atomics. A read always gets the latest value of its word.

#include "Machine.h"

namespace oracle {

using enum Opcode;

/// GL7.
bool Machine::isSpinning(int agent) const {
  const Op &op = nextOp(agent);
  switch (op.code) {
  case Take:
    return state.words[op.args[0]].value < op.args[1];
  case Await:
    return state.words[op.args[0]].value != op.args[1];
  case Lock:
    return state.words[op.args[0]].value != 0;
  default:
    return false;
  }
}

void Machine::checkPolls() {
  for (int agent = 0; agent < program.numAgents(); ++agent) {
    if (!isAwake(agent) || !isSpinning(agent))
      continue;
    // A poll that fails only reads, and need not happen, so it leaves no trace.
    Machine poller = *this;
    poller.state.live &= program.select(
        [](const Access &access) { return access.mode == Mode::Write; });
    const Op &op = nextOp(agent);
    poller.readWord(agent, op);
    poller.perform(agent, op.accesses);
    if (poller.fault)
      fail(poller.fault);
  }
}

/// GL1.
void Machine::readWord(int agent, const Op &op) {
  const WordState &word = state.words[op.args[0]];
  AgentState &self = state.agents[agent];
  News news = word.forBlock[program.blockOf(agent)];
  if (!op.has(Modifier::Block))
    news |= word.forDevice;
  if (op.code == Take || op.has(Modifier::Acquire)) {
    self.view.news |= news;
  } else {
    self.view.news |= news.relaxed();
    self.glimpsed |= news;
    // Even a relaxed read follows the very writes that made its value (GL2).
    self.view.news.seen |= news.seen & word.chain;
  }
}

/// GL1. What earlier writers released stays in the word (GL2).
void Machine::writeWord(int agent, const Op &op, int64_t value) {
  WordState &word = state.words[op.args[0]];
  word.value = value;
  if (op.has(Modifier::Plain))
    return;
  const AgentState &self = state.agents[agent];
  bool releases = op.code == Signal || op.has(Modifier::Release);
  News news = releases ? self.view.news : self.view.news.relaxed();
  news |= self.published;
  news.seen |= op.accesses;
  word.chain |= op.accesses;
  word.forBlock[program.blockOf(agent)] |= news;
  if (!op.has(Modifier::Block))
    word.forDevice |= news;
}

void Machine::runAtomic(int agent, const Op &op) {
  AgentState &self = state.agents[agent];
  WordState &word = state.words[op.args[0]];
  int64_t old = word.value;
  int operand = op.args[1];
  // A signal is a `red`, which acquires nothing (GL2).
  if (op.code != Signal && op.code != Set)
    readWord(agent, op);
  AccessSet access = op.accesses;
  if (op.code == TryLock)
    access &= old == 0 ? access << 1 : access >> 1;
  perform(agent, access);

  switch (op.code) {
  case Signal:
    return writeWord(agent, op, old + operand);
  case Take:
    if (!op.has(Modifier::Keep))
      writeWord(agent, op, old - operand);
    return;
  case Set:
    word = {};
    return writeWord(agent, op, operand);
  case Add:
    self.answer = old == operand;
    return writeWord(agent, op, old + 1);
  case Get:
    self.answer = old == operand;
    return;
  case TryLock:
    self.answer = old == 0;
    [[fallthrough]];
  case Lock:
    if (old == 0)
      writeWord(agent, op, 1);
    return;
  default:
    return;
  }
}

} // namespace oracle
