// Dependent launches (HB5).
//
// The start of one makes no memory visible, so its atomics may get any value
// that the earlier launches have passed through. That is as if it could start
// at any time, except before the end of what its predecessor has waited for.

#include "Machine.h"

namespace oracle {

/// A block lets the next launch start when any of its agents triggers that, or
/// all have exited. Tells whether it has run a `grid_wait` by then.
static bool waitsFirst(const Program &program, int block) {
  bool waits = false;
  for (int i = 0; i < program.blockSize; ++i) {
    for (const Op &op : program.agents[block * program.blockSize + i]) {
      if (op.code == Opcode::LaunchDependents)
        return false;
      if (op.code == Opcode::GridWait && op.guard == Guard::Always) {
        waits = true;
        break;
      }
    }
  }
  return waits;
}

int Program::launchesOverAtStart(int agent) const {
  for (int block = launchOf(agent) * launchSize - 1; block >= 0; --block)
    if (waitsFirst(*this, block))
      return block / launchSize;
  return 0;
}

/// A dependent launch may start early, but need not.
bool Machine::isOwedProgress(int actor) const {
  return actor >= program.numAgents() ||
         state.blocks[program.blockOf(actor)].hasStarted ||
         haveEnded(program.launchOf(actor));
}

/// Asks about the first so many launches.
bool Machine::haveEnded(int launches) const {
  if (launches == 0)
    return true;
  for (int agent = 0; program.launchOf(agent) < launches; ++agent)
    if (!state.agents[agent].hasExited)
      return false;
  for (int task = 0; task < std::ssize(program.tasks); ++task)
    if (program.launchOf(program.tasks[task].agent) < launches &&
        state.tasks[task].isPending())
      return false;
  return true;
}

/// The end of a launch also bridges the proxies (PTX 8.9.4).
void Machine::learnLaunches(int agent, int launches) {
  AccessSet over = program.select([&](const Access &access) {
    return program.launchOf(access.agent) < launches;
  });
  state.agents[agent].view.news |= {.seen = over, .fenced = over};
}

} // namespace oracle
