//===- Turns.cpp - Agents that wait until nothing else can run ------------===//

#include "Launch/Turns.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

void Turns::await(Agent &agent, Step step, int rank,
                  const Condition &condition) {
  if (agent.looksAhead())
    return;
  step.ticket = tickets++;
  // Without a chooser, several waiters may be woken at once.
  do {
    waiters.insert({chooser ? 0 : rank, {&agent, step, &condition}});
    agent.sleep(condition.describe);
    if (agent.looksAhead())
      return;
  } while (!condition.holds());
  if (chooser)
    agent.spins.noteAnswer(agent);
}

void Turns::sleepWhileOthersRun(Agent &agent) {
  sleepers.push_back(&agent);
  agent.sleep(nullptr);
  std::erase(sleepers, &agent);
}

Turns::Waiters::iterator Turns::pick() {
  std::vector<Waiters::iterator> ready;
  std::vector<const Step *> steps;
  for (auto waiter = waiters.begin(); waiter != waiters.end(); ++waiter) {
    if (!waiter->second.condition->holds())
      continue;
    if (!chooser)
      return waiter;
    ready.push_back(waiter);
    steps.push_back(&waiter->second.step);
  }
  if (ready.empty())
    return waiters.end();
  auto picked = ready[chooser->pick(steps)];
  picked->second.agent->journal.otherSteps += std::ssize(waiters);
  return picked;
}

Agent *Turns::resume() {
  Agent *agent = nullptr;
  if (auto picked = pick(); picked != waiters.end()) {
    agent = picked->second.agent;
    waiters.erase(picked);
  } else if (!sleepers.empty()) {
    chooser->noteInfeasible();
    agent = sleepers.front();
  } else {
    return nullptr;
  }
  agent->wake();
  return agent;
}
