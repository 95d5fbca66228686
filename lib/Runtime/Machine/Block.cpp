//===- Block.cpp - One block of a launch ----------------------------------===//

#include "Machine/Block.h"

#include "Machine/Allocation.h"

using namespace mgpu::rt;

Block::Block(Device &device, Worker &worker, Journal &journal,
             const Kernel &kernel, GridPosition place)
    : device(device), worker(worker), journal(journal), kernel(kernel),
      memoryChecker(components, journal.findings), mbarriers(*this),
      registerPool(kernel, device.target), place(std::move(place)),
      smem(worker.pool, kernel.smemBytes), scheduler(worker.stacks) {
  AgentId id;
  std::ranges::transform(this->place.position, id.block.begin(),
                         [](int64_t i) { return static_cast<int32_t>(i); });
  for (; std::ssize(warpgroups) < kernel.warpgroups; ++id.warpgroup)
    warpgroups.emplace_back(*this, id);
}

void Block::spawn(Agent &agent, std::function<void()> body) {
  agent.fiber = &scheduler.spawn([this, &agent, body = std::move(body)] {
    if (!agent.run(body))
      scheduler.stop();
  });
}

void Block::exit(Warpgroup &warpgroup) {
  endAllocations(warpgroup, 0);
  warpgroup.hasExited = true;
  warpgroup.whole.getTimeline().release(exitClock);
  mbarriers.noteExit();
  for (NamedBarrier &barrier : namedBarriers)
    barrier.releaseIfAbandoned(*this);
}

bool Block::run() {
  for (Warpgroup &warpgroup : warpgroups)
    spawn(warpgroup.whole, [this, &warpgroup] {
      kernel.body(&warpgroup.whole, kernel.captures);
      exit(warpgroup);
    });
  if (!scheduler.run()) {
    if (!scheduler.wasStopped())
      reportDeadlock();
    return false;
  }
  mbarriers.checkExit();
  memoryChecker.checkExit(exitClock);
  return true;
}

void Block::yield() {
  if (place.isCancelled())
    throw Halt();
  scheduler.yield();
}

void Block::applyReductions() {
  place.awaitTurn();
  reductions.apply();
}

void Block::noteChange() {
  ++version;
  for (Agent *spinner : spinners)
    spinner->wake();
  spinners.clear();
}

void Block::awaitChange(Agent &agent, int64_t since) {
  if (since != version)
    return;
  spinners.push_back(&agent);
  if (agent.failedTest && agent.failedTest->version == version) {
    agent.site = agent.failedTest->site;
    agent.sleep(agent.failedTest->describe);
    return;
  }
  agent.sleep([] { return "in a loop that nothing in its block will end"; });
}

std::vector<Note> Block::describeBlockedAgents() const {
  std::vector<Note> notes;
  auto add = [&](const Agent &agent) {
    if (agent.describeWait)
      notes.push_back(
          {agent.site, concat(agent.id, " waits ", agent.describeWait())});
  };
  for (const Warpgroup &warpgroup : warpgroups) {
    add(warpgroup.whole);
    for (const std::unique_ptr<Agent> &warp : warpgroup.warps)
      add(*warp);
  }
  return notes;
}

void Block::reportDeadlock() {
  std::vector<Note> waits = describeBlockedAgents();
  Shape exited;
  for (const Warpgroup &warpgroup : warpgroups)
    if (warpgroup.hasExited)
      exited.push_back(warpgroup.whole.id.warpgroup);
  journal.findings.report(
      {Check::Deadlock, waits.front().site}, [&](Finding &finding) {
        finding.message = concat("no agent can go on: ", waits.front().message);
        if (!exited.empty())
          finding.message +=
              concat(exited.size() == 1 ? "; warpgroup " : "; warpgroups ",
                     join(exited, ", "), exited.size() == 1 ? " has" : " have",
                     " exited");
        finding.notes.assign(waits.begin() + 1, waits.end());
      });
}
