//===- LaunchControl.cpp - A block's requests for more work ---------------===//

#include "Units/Control/LaunchControl.h"

#include "Memory/Footprint.h"
#include "Model/Occupancy.h"
#include "Units/Accesses/Movement.h"
#include "Units/TensorMemory/TensorMemory.h"

#include <cstring>

using namespace mgpu::rt;

namespace {
struct Response {
  std::array<int32_t, 3> firstBlock = {};
  int32_t state = failure;

  // Neither is what unwritten memory holds.
  static constexpr int32_t success = 1;
  static constexpr int32_t failure = 2;

  /// Hides its fields, or shows them again.
  Response scramble(const Agent &agent) const {
    auto key = static_cast<int32_t>(agent.getOpaqueKey());
    return {{firstBlock[0] ^ key, firstBlock[1] ^ key, firstBlock[2] ^ key},
            state ^ key};
  }

  static Response read(const Agent &agent, const void *tile) {
    Response response;
    std::memcpy(&response, tile, sizeof(response));
    return response.scramble(agent);
  }
};

/// Checks that a block asks no more once it has seen a failure (CLC3).
class LaunchControl : public UnitState {
public:
  void noteRequest(Agent &agent);
  void noteFailureSeen(Agent &agent);

private:
  std::optional<Event> failureSeen;
  std::vector<Event> requests;
};
} // namespace

static void reportLateRequest(Agent &agent, const Event &request,
                              const Event &failure) {
  agent.journal.findings.report(
      {Check::UseOfFailure, request.site, failure.site}, [&](Finding &finding) {
        finding.message = concat(
            request.agent,
            " asks for more work when its block may have seen a failure");
        finding.notes = {
            {failure.site, concat(failure.agent, " sees the failure")}};
      });
}

void LaunchControl::noteRequest(Agent &agent) {
  Event request = agent.getTimeline().now();
  if (failureSeen)
    reportLateRequest(agent, request, *failureSeen);
  else
    keepLatest(requests, request);
}

void LaunchControl::noteFailureSeen(Agent &agent) {
  failureSeen = agent.getTimeline().now().ofLastLane();
  if (std::optional<Event> request =
          agent.getTimeline().findUnordered(requests))
    reportLateRequest(agent, *request, *failureSeen);
}

static void addChoice(Agent &agent) {
  const Kernel &kernel = agent.cluster.kernel;
  if (kernel.countClusters() == 1)
    return;
  bool allFit =
      kernel.countClusters() <= getCapacity(agent.system.device, kernel);
  agent.journal.choices.add(
      agent.site, allFit ? Reach::None : Reach::Sampled, [&] {
        return allFit
                   ? concat("this try_cancel found nothing to steal, since all "
                            "clusters start at once; lower ",
                            Term::Sms, " to check a success")
                   : "this try_cancel competes with those of other clusters";
      });
}

void mgpu::rt::tryCancel(Agent &agent, View target, const BarrierSlot &slot,
                         bool multicasts) {
  checkLocal(agent, target);
  constexpr int64_t bytes = sizeof(Response);
  int64_t address = target.addressOf(target.firstOffset());
  if (checkBounds(agent, target) && (!isDense(target) || address % bytes != 0))
    agent.report(Check::ResponseAlignment, "a response takes ", bytes,
                 " contiguous, aligned bytes, but this view of '",
                 target.buffer->name, "' is at byte ", address);

  addChoice(agent);
  Response response;
  if (std::optional<int64_t> stolen = agent.policy.steal(agent)) {
    response.state = Response::success;
    std::ranges::transform(agent.cluster.kernel.getFirstBlock(*stolen),
                           response.firstBlock.begin(),
                           [](int64_t i) { return static_cast<int32_t>(i); });
  }
  response = response.scramble(agent);
  agent.assumes(Premise::OpaqueBits);
  agent.block.get<LaunchControl>().noteRequest(agent);
  Signal signal{slot, (int64_t{1} << agent.cluster.blocks.size()) - 1,
                multicasts ? MgpuiSignalMulticast : 0};
  for (auto [peer, barrier] : getDeliveries(agent, target, signal)) {
    target.peer = peer;
    writeView(agent, target, {Engine::Clc, barrier->checker.getCopyStamp()},
              reinterpret_cast<const std::byte *>(&response));
    barrier->deliver(agent, bytes);
  }
}

bool mgpu::rt::isCanceled(Agent &agent, const void *response) {
  int32_t state = Response::read(agent, response).state;
  if (state == Response::failure)
    agent.block.get<LaunchControl>().noteFailureSeen(agent);
  else if (state != Response::success)
    return agent.takeUndefined("a response that no try_cancel has written") & 1;
  return state == Response::success;
}

int32_t mgpu::rt::getFirstBlockId(Agent &agent, const void *tile,
                                  int64_t axis) {
  Response response = Response::read(agent, tile);
  if (response.state != Response::success)
    agent.report(Check::UseOfFailure, agent.id,
                 " takes a block id from a response that is no success");
  return response.firstBlock[axis];
}

void mgpu::rt::launchDependents(Agent &agent) {
  if (!agent.block.get<TensorMemory>().followsAllocations(agent))
    agent.policy.noteLateAllocation();
  // The first of a block's threads to get here speaks for it.
  ClusterNumber completed = agent.getTimeline().getHistory().completedBelow;
  agent.block.completedAtTrigger =
      std::min(agent.block.completedAtTrigger.value_or(completed), completed);
}

void mgpu::rt::waitForLaunchBefore(Agent &agent) {
  agent.observer().act(Activity::Wait,
                       [] { return "wait for the launch before"; });
  agent.policy.awaitLaunchBefore(agent);
}
