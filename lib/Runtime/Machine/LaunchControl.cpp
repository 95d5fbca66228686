//===- LaunchControl.cpp - A block's requests for more work ---------------===//

#include "Machine/LaunchControl.h"

#include "Machine/BarrierOps.h"
#include "Machine/Cluster.h"
#include "Machine/Movement.h"
#include "Memory/Footprint.h"

#include <cstring>

using namespace mgpu::rt;

namespace {
struct Response {
  std::array<int32_t, 3> firstBlock = {};
  int32_t state = failure;

  // Neither is what unwritten memory holds.
  static constexpr int32_t success = 1;
  static constexpr int32_t failure = 2;

  static Response read(const void *tile) {
    Response response;
    std::memcpy(&response, tile, sizeof(response));
    return response;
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

void mgpui_clc_try_cancel(MgpuiContext *context, int64_t site,
                          MgpuiRef targetRef, MgpuiRef barriers, int64_t slot,
                          int64_t multicast) {
  Agent &agent = Agent::enter(context, site);
  agent.require(&Target::isBlackwell, "cluster launch control");
  View target = agent.getView(targetRef);
  checkLocal(agent, target);
  constexpr int64_t bytes = sizeof(Response);
  int64_t address = target.addressOf(target.firstOffset());
  if (checkBounds(agent, target) && (!isDense(target) || address % bytes != 0))
    agent.report(Check::ResponseAlignment, "a response takes ", bytes,
                 " contiguous, aligned bytes, but this view of '",
                 target.buffer->name, "' is at byte ", address);

  if (agent.cluster.kernel.countClusters() > 1)
    agent.journal.choices.add(agent.site, Reach::Sampled, [] {
      return "this try_cancel can fail, or take any cluster that has not "
             "started";
    });
  Response response;
  if (std::optional<int64_t> stolen = agent.cluster.launch.steal()) {
    response.state = Response::success;
    std::ranges::transform(agent.cluster.kernel.getFirstBlock(*stolen),
                           response.firstBlock.begin(),
                           [](int64_t i) { return static_cast<int32_t>(i); });
  }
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
  int32_t state = Response::read(response).state;
  if (state == Response::failure)
    agent.block.launchControl.noteFailureSeen(agent);
  return state == Response::success;
}

int64_t mgpui_clc_first_block_id(MgpuiContext *context, int64_t site,
                                 const void *tile, int64_t axis) {
  Agent &agent = Agent::enter(context, site);
  Response response = Response::read(tile);
  if (response.state != Response::success)
    agent.report(Check::UseOfFailure, agent.id,
                 " takes a block id from a response that is no success");
  return response.firstBlock[axis];
}
