//===- Turns.cpp - Agents that wait until nothing else can run ------------===//

#include "Launch/Turns.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

bool Turns::await(Agent &agent, Step step, int rank,
                  const Condition &condition) {
  if (!agent.observer().hasEffect())
    return false;
  step.ticket = tickets++;
  // Without a chooser, several waiters may be woken at once.
  do {
    waiters.insert({rank, {&agent, step, &condition}});
    agent.await(condition.describe);
    if (!agent.observer().hasEffect())
      return false;
  } while (!condition.holds());
  return true;
}

void Turns::awaitOthers(Agent &agent) {
  sleepers.push_back(&agent);
  agent.await();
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
