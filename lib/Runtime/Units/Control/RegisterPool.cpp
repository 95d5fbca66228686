//===- RegisterPool.cpp - A block's register budgets ----------------------===//

#include "Units/Control/RegisterPool.h"

#include "Model/Occupancy.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

void mgpu::rt::setRegisters(Agent &agent, bool increase, int64_t count) {
  agent.noteCollective(0);
  agent.block.get<RegisterPool>().change(agent, increase, count);
}

RegisterPool::RegisterPool(const Block &block) {
  const Kernel &kernel = block.cluster.kernel;
  const Target &target = block.cluster.setting.system.device.target;
  int64_t budget =
      kernel.registers > 0
          ? roundUpRegisters(std::min(kernel.registers, mostRegisters))
          : target.registersPerBlock / kernel.getThreads();
  warps.assign(kernel.warpgroups * warpsPerWarpgroup,
               {std::min(budget / registerUnit * registerUnit, mostRegisters),
                kernel.registers > 0});
}

/// While no decrease waits for an increase, all increases are served in the
/// end, in whatever order they come.
void RegisterPool::noteTransfer(Agent &agent, int64_t taken) {
  const Timeline &timeline = agent.getTimeline();
  auto isPast = [&](const Event &increase) {
    return timeline.isAfter(increase.stamp, Executed);
  };
  bool isContended = false;
  if (taken > 0 &&
      std::ranges::count(increases, agent.id, &Event::agent) == 0) {
    increases.push_back(timeline.now());
    isContended = true;
  }
  if (taken < 0 && std::ranges::any_of(increases, isPast)) {
    lateDecrease = agent.site;
    isContended = !std::ranges::all_of(increases, isPast);
  }
  if (lateDecrease != noSite &&
      (isContended ||
       std::ranges::any_of(increases, [&](const Event &increase) {
         return increase.agent.warpgroup != increases.front().agent.warpgroup;
       })))
    agent.journal.choices.add(lateDecrease, Reach::Sampled, [] {
      return "this decrease follows an increase, and several warps "
             "compete for the registers";
    });
}

bool RegisterPool::followsFellows(Agent &agent) {
  if (agent.id.isWarpgroup())
    return true;
  const Timeline &timeline = agent.getTimeline();
  auto &[count, latest] = changes[getIndex(agent.id)];
  bool follows = true;
  for (int warp = 0; count > 0 && warp < warpsPerWarpgroup; ++warp) {
    const auto &[theirCount, theirs] =
        changes[(agent.id.warpgroup * warpsPerWarpgroup) + warp];
    follows &= agent.warpgroup.goneWarps[warp] ||
               (theirCount >= count &&
                timeline.isAfter(theirs[(count - 1) % 2], Executed));
  }
  latest[count++ % 2] = timeline.now().stamp;
  return follows;
}

/// ptxas starts a kernel with the largest count that it names, if that fits.
void RegisterPool::checkGuess(Agent &agent, bool increase, int64_t count) {
  const Warp &own = warps[getIndex(agent.id)];
  largest = std::max(largest, count);
  if (!own.isKnown) {
    agent.journal.findings.report(
        {Check::GuessedRegisters, agent.cluster.kernel.site},
        [&](Finding &finding) {
          finding.message =
              concat("this launch does not say how many registers a "
                     "thread starts with, and is taken to have up to ",
                     own.budget);
          finding.fix =
              "give it a count of registers, or its kernel 'nvvm.maxnreg'";
        });
    if (increase && count < own.budget &&
        (!leastIncrease || count < leastIncrease->first))
      leastIncrease = {count, agent.site};
  }
  if (leastIncrease && leastIncrease->first < largest)
    agent.journal.findings.report(
        {Check::RegisterBudget, leastIncrease->second}, [&](Finding &finding) {
          finding.message =
              concat("setmaxnreg inc cannot lower a budget to ",
                     leastIncrease->first, ", and a kernel that asks for ",
                     largest, " registers starts with more");
          finding.fix = "use dec";
        });
}

void RegisterPool::change(Agent &agent, bool increase, int64_t count) {
  if (!checkRegisterCount(agent, count))
    return;
  std::span own =
      std::span(warps).subspan(getIndex(agent.id), agent.id.numWarps());
  const Warp before = own.front();
  bool wrongWay = increase ? count < before.budget && before.isKnown
                           : count > before.budget;
  if (wrongWay) {
    agent.report(Check::RegisterBudget, "setmaxnreg ",
                 increase ? "inc cannot lower" : "dec cannot raise",
                 " the budget of ", agent.id, " from ", before.budget, " to ",
                 count);
    return;
  }
  checkGuess(agent, increase, count);
  bool hasNoBarrier = agent.id.firstWarp() == 0 &&
                      std::exchange(agent.warpgroup.budgetJustChanged, true);
  if (!followsFellows(agent) || hasNoBarrier)
    agent.report(Check::UnsyncedBudgetChange, agent.id,
                 " runs setmaxnreg twice with no barrier between");

  int64_t needed = (count - before.budget) * agent.id.numWarps();
  while (needed > spare) {
    waiters.await(agent, [&] {
      return concat("for ", needed * threadsPerWarp,
                    " more registers, but its block's pool has ",
                    spare * threadsPerWarp);
    });
  }
  noteTransfer(agent, needed);
  spare -= needed;
  std::ranges::fill(own, Warp{count, true});
  if (needed < 0)
    waiters.wakeAll();
}
