//===- LaunchControl.cpp - A block's requests for more work ---------------===//

#include "Units/Control/LaunchControl.h"

#include "Launch/ResidentRun.h"
#include "Memory/Footprint.h"
#include "Units/Accesses/Movement.h"
#include "Units/Barriers/BarrierOps.h"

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
  failureSeen = agent.getTimeline().now();
  if (const Event *request = agent.getTimeline().findUnordered(requests))
    reportLateRequest(agent, *request, *failureSeen);
}

static void addChoice(Agent &agent) {
  const Kernel &kernel = agent.cluster.kernel;
  if (kernel.countClusters() == 1)
    return;
  bool allFit =
      kernel.countClusters() <= ResidentRun::getCapacity(agent.device, kernel);
  agent.journal.choices.add(
      agent.site, allFit ? Reach::None : Reach::Sampled, [&] {
        return allFit ? "this try_cancel found nothing to steal, since all "
                        "clusters start at once; lower --sms to check a success"
                      : "this try_cancel competes with those of other clusters";
      });
}

/// In a steered run, the clusters of a device contend for what is left as they
/// would for a ticket.
static void awaitTurn(Agent &agent) {
  Chooser *chooser = agent.device.steering.chooser;
  if (!chooser)
    return;
  FlagName queue{INT64_MIN, agent.cluster.launch.device};
  chooser->noteContended(queue);
  agent.cluster.launch.residents->awaitTurn(
      agent, {{queue}, Step::alone, false, agent.getViewpoint(), agent.site},
      {});
}

void mgpui_clc_try_cancel(MgpuiContext *context, int64_t site,
                          MgpuiRef targetRef, MgpuiRef barriers, int64_t slot,
                          int64_t multicast) {
  Agent &agent = Agent::enter(context, site);
  View target = agent.getView(targetRef);
  checkLocal(agent, target);
  constexpr int64_t bytes = sizeof(Response);
  int64_t address = target.addressOf(target.firstOffset());
  if (checkBounds(agent, target) && (!isDense(target) || address % bytes != 0))
    agent.report(Check::ResponseAlignment, "a response takes ", bytes,
                 " contiguous, aligned bytes, but this view of '",
                 target.buffer->name, "' is at byte ", address);

  addChoice(agent);
  awaitTurn(agent);
  Response response;
  if (std::optional<int64_t> stolen = agent.cluster.launch.steal()) {
    response.state = Response::success;
    std::ranges::transform(agent.cluster.kernel.getFirstBlock(*stolen),
                           response.firstBlock.begin(),
                           [](int64_t i) { return static_cast<int32_t>(i); });
  }
  response = response.scramble(agent);
  agent.assumes(Premise::OpaqueBits);
  agent.block.launchControl.noteRequest(agent);
  Signal signal{barriers, slot, (int64_t{1} << agent.cluster.blocks.size()) - 1,
                multicast ? MgpuiSignalMulticast : 0};
  for (auto [peer, barrier] : getDeliveries(agent, target, signal)) {
    target.peer = peer;
    writeView(agent, target, {Engine::Clc, barrier->checker.getCopyStamp()},
              reinterpret_cast<const std::byte *>(&response));
    barrier->deliver(agent, bytes);
  }
}

int64_t mgpui_clc_is_canceled(MgpuiContext *context, int64_t site,
                              const void *response) {
  Agent &agent = Agent::enter(context, site);
  int32_t state = Response::read(agent, response).state;
  if (state == Response::failure)
    agent.block.launchControl.noteFailureSeen(agent);
  else if (state != Response::success)
    return static_cast<int64_t>(
        agent.takeUndefined("a response that no try_cancel has written") & 1);
  return state == Response::success;
}

int64_t mgpui_clc_first_block_id(MgpuiContext *context, int64_t site,
                                 const void *tile, int64_t axis) {
  Agent &agent = Agent::enter(context, site);
  Response response = Response::read(agent, tile);
  if (response.state != Response::success)
    agent.report(Check::UseOfFailure, agent.id,
                 " takes a block id from a response that is no success");
  return response.firstBlock[axis];
}
