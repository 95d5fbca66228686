//===- SpinWatch.cpp - Tells a spin from a choice -------------------------===//

#include "Machine/SpinWatch.h"

#include "Machine/ResidentRun.h"

using namespace mgpu::rt;

static void addChoice(Agent &agent, Site site) {
  agent.journal.choices.add(site, Reach::All, [] {
    return "this test of an mbarrier can pass or fail";
  });
}

void SpinWatch::flush(Agent &agent) {
  if (!failed)
    return;
  addChoice(agent, failed->site);
  failed.reset();
  lastChoice = agent.cluster.getTick();
}

void SpinWatch::noteTest(Agent &agent, const Test &test, bool passes) {
  flush(agent);
  if (!passes) {
    failed = test;
    failedAt = agent.cluster.getTick();
  } else if (retried != test) {
    addChoice(agent, test.site);
  }
  retried.reset();
}

void SpinWatch::noteAnswer(Agent &agent) {
  answeredAt = agent.cluster.getTick();
  answers = agent.cluster.launch.residents->turns.noteAnswer();
}

void SpinWatch::noteRepeat(Agent &agent, int64_t since) {
  if (lastEffect >= since)
    return;
  if (failed && failedAt >= since && lastChoice < since)
    retried = std::exchange(failed, std::nullopt);
  if (answeredAt >= since &&
      answers == agent.cluster.launch.residents->turns.countAnswers())
    agent.device.steering.chooser->noteIdle();
}
