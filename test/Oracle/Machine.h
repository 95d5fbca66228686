// The steps that lead from one state to the next, and the errors that they hit.
//
// An *actor* is an agent or a task. Actors are numbered with the agents first.

#ifndef MGPU_TEST_ORACLE_MACHINE_H
#define MGPU_TEST_ORACLE_MACHINE_H

#include "State.h"

#include <bit>

namespace oracle {

/// The name of the first error of an interleaving, such as "race".
using Fault = const char *;

class Machine {
public:
  explicit Machine(const Program &program);

  int numActors() const { return program.numAgents() + program.tasks.size(); }
  bool canStep(int actor) const;
  /// Whether the actor is an agent whose next op no other actor can notice.
  bool stepsAlone(int actor) const;
  /// Whether the hardware must let the actor step in the end, if it can.
  bool isOwedProgress(int actor) const;
  void step(int actor);
  /// Names the step that the actor would take.
  std::string describe(int actor) const;

  /// Checks the reads of the agents that are spinning on a word.
  void checkPolls();
  bool haveAllExited() const;
  /// Lets go the lanes that are only assumed to wait for their warp, if any.
  bool partWarps();

  Fault getFault() const { return fault; }
  const State &getState() const { return state; }

private:
  void fail(Fault name) { fault = fault ? fault : name; }

  template <typename Action>
  void forEach(AccessSet set, Action action) const {
    for (; set; set &= set - 1)
      action(std::countr_zero(set));
  }

  // Agents.cpp
  const Op &nextOp(int agent) const {
    return program.agents[agent][state.agents[agent].next];
  }
  bool isAwake(int agent) const {
    return !state.agents[agent].isAsleep && !state.agents[agent].hasExited;
  }
  bool canRun(int agent) const;
  void run(int agent);
  void runOwnPart(int agent);
  void advance(int agent);
  void skipGuardedOps(int agent);
  void exitAgent(int agent);
  bool hasExited(int block) const;
  void requireAlive(int block);

  // Lanes.cpp
  AgentSet groupOf(int agent) const;
  AgentSet withoutExited(AgentSet agents) const;
  bool leadsGroup(int agent) const;
  void meetInWarp(int agent);
  void shareNews(AgentSet group, bool orders);
  bool hasMixedOrders(int agent) const;
  void arriveApart(int agent);

  // Launches.cpp
  bool haveEnded(int launches) const;
  void learnLaunches(int agent, int launches);

  // Patterns.cpp
  ScopedNews release(int agent, const Op &op, bool releases);
  ScopedNews acquire(int agent, const Op &op, bool acquires, ScopedNews news);
  void fence(int agent, const Op &op);

  // Memory.cpp
  void check(int access, const View &view);
  bool hasBeenRead(int index) const;
  AccessSet excuseJointStores(int access, const View &view);
  void checkTmem(int earlier, int later, const View &view);
  bool isPipelined(int earlier, int later, const View &view) const;
  bool needsLiveBlock(const Access &access) const;
  void begin(AccessSet accesses, const View &view);
  void perform(int agent, AccessSet accesses);
  void fenceProxy(int agent, const Op &op);
  void fenceBefore(int agent);
  void freeTmem(int agent);
  void checkBlockExit(int block);

  // Barriers.cpp
  void arriveNamed(int agent);
  void settleNamed(int block, int id);
  void arriveCluster(int agent, const Op &op);
  void waitCluster(int agent, const Op &op);
  void settleCluster();
  News releasedByExit(int agent) const;

  // Mbarriers.cpp
  void initMbarrier(int agent, const Op &op);
  MbarrierState &useMbarrier(int index, const View &view);
  std::optional<int> namedPhase(int agent, const Op &op) const;
  bool isOutOfStep(int agent, const Op &op) const;
  bool passes(int agent, const Op &op) const;
  bool observe(int agent, const Op &op);
  void updateMbarrier(int agent, const Op &op);
  void lowerPending(MbarrierState &mbarrier, int count);
  void settleMbarrier(int index, int actor);
  bool couldSignal(int actor, int index) const;
  bool couldPass(int actor, int index) const;

  // Tasks.cpp
  void issue(int agent, const Op &op);
  bool canProgress(int task) const;
  void progress(int task);
  void finish(int task);
  bool hasLandedElsewhere(int task) const;
  bool isCovered(int task, int agent, const Op &wait) const;
  bool isCoveredBySignal(int work, int signal) const;
  bool areCoveredTasksOver(int agent, const Op &wait) const;
  void learnCoveredTasks(int agent, const Op &wait);
  void readAccumulator(int agent);

  // Atomics.cpp
  bool isSpinning(int agent) const;
  void runAtomic(int agent, const Op &op);
  bool observes(int access) const;
  void readWord(int access, const Op &op);
  void writeWord(int access, const Op &op);

  const Program &program;
  State state;
  Fault fault = nullptr;
};

} // namespace oracle

#endif // MGPU_TEST_ORACLE_MACHINE_H
