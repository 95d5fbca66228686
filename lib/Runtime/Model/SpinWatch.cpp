//===- SpinWatch.cpp - Tells a spin from a choice -------------------------===//

#include "Model/SpinWatch.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

static void addChoice(Agent &agent, Site site, Reach reach = Reach::All) {
  agent.journal.choices.add(
      site, reach, [] { return "this test of an mbarrier can pass or fail"; });
}

void SpinWatch::flush(Agent &agent) {
  if (!failed)
    return;
  addChoice(agent, failed->site);
  failed.reset();
  lastLesson = agent.cluster.getTick();
}

void SpinWatch::finish(Agent &agent) {
  flush(agent);
  for (const Test &test : std::exchange(shortcuts, {}))
    addChoice(agent, test.site, Reach::None);
}

void SpinWatch::noteShortcut(Agent &agent, const Test &test) {
  if (std::erase_if(shortcuts,
                    [&](const Test &old) { return old.site == test.site; }) > 0)
    addChoice(agent, test.site, Reach::None);
  shortcuts.push_back(test);
  std::erase_if(lastShortcuts,
                [&](const Test &old) { return old.site == test.site; });
  lastShortcuts.push_back(test);
}

void SpinWatch::noteFallback(Agent &agent, const PhaseChecker *barrier,
                             int64_t phase) const {
  if (std::ranges::none_of(lastShortcuts, [&](const Test &test) {
        return test.barrier == barrier && test.phase == phase;
      }))
    agent.journal.choices.add(agent.site, Reach::None, [] {
      return "this wait is skipped if a test of another phase has passed";
    });
}

void SpinWatch::noteObserved(const PhaseChecker *barrier, int64_t phase) {
  std::erase_if(shortcuts, [&](const Test &test) {
    return test.barrier == barrier && test.phase == phase;
  });
}

void SpinWatch::noteRead(Site site, int64_t tick) {
  if (std::ranges::count(reads, site, &Dated::site) == 0)
    reads.push_back({site, tick});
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

void SpinWatch::noteAnswer(Agent &agent, int64_t number) {
  answerBefore =
      std::exchange(answer, {agent.site, agent.cluster.getTick()}).tick;
  answers = number;
}

/// A run without the iteration has all its races if each of its reads was made
/// before, or is the poll that also ends the loop.
bool SpinWatch::canOnlyRepeatRaces(int64_t since) const {
  return std::ranges::all_of(reads, [&](const Dated &read) {
    return read.tick < since ||
           (read.site == answer.site && answerBefore < since);
  });
}

void SpinWatch::noteRepeat(Agent &agent, int64_t since) {
  if (lastEffect >= since)
    return;
  if (failed && failedAt >= since && lastLesson < since)
    retried = std::exchange(failed, std::nullopt);
  if (answer.tick >= since && canOnlyRepeatRaces(since))
    agent.policy.noteIdleAnswer(answers);
}
