//===- Wgmma.cpp - Hopper's tensor core -----------------------------------===//

#include "Units/TensorCores/Wgmma.h"

#include "Model/Cluster.h"
#include "Units/TensorCores/MmaOperands.h"
#include "Units/TensorCores/Products.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

Event mgpu::rt::issueWgmma(Agent &agent) {
  Event wgmma = agent.getTimeline().now();
  wgmma.stamp =
      agent.warpgroup.wgmmas.issue(agent.id.firstWarp(), agent.id.numWarps());
  if (!agent.id.isWarpgroup())
    agent.warpgroup.joinChecker.issue(agent.getTimeline(), wgmma.stamp.time,
                                      agent.journal.findings);
  agent.cluster.noteChange();
  return wgmma;
}

void mgpu::rt::noteOtherRows(Agent &warp, const View &a, Mover reader) {
  if (a.buffer->space == Space::Shared && !warp.assumes(Premise::OwnRows))
    noteView(warp, a, reader, Effect::Read);
}

void mgpu::rt::fenceWgmma(Agent &agent) {
  agent.warpgroup.registerChecker.fence(agent.id);
  agent.observer().fence("wgmma fence");
}

void mgpu::rt::commitWgmmas(Agent &agent) {
  agent.warpgroup.wgmmas.commit(agent.id);
}

void mgpu::rt::waitForWgmmas(Agent &agent, int64_t pending) {
  agent.warpgroup.wgmmas.wait(agent.getTimeline(), pending);
  if (!agent.id.isWarpgroup())
    agent.warpgroup.joinChecker.wait(agent.getTimeline(),
                                     agent.warpgroup.wgmmas);
  agent.observer().waitForGroups(Engine::Wgmma, "wgmma", pending);
}

void mgpu::rt::runWgmma(Agent &agent, const View &a, const View &b,
                        const View &acc, bool accumulates, bool saturates) {
  checkLocal(agent, a);
  checkLocal(agent, b);
  checkBounds(agent, a);
  checkBounds(agent, b);
  // The product is computed in place.
  if (!checkBounds(agent, acc))
    throw Halt();
  checkWgmma(agent, a, b, acc);

  Warpgroup &warpgroup = agent.warpgroup;
  Event wgmma = issueWgmma(agent);
  int64_t instructionK = getInstructionK(a.buffer->type);
  if (a.buffer->space == Space::Registers)
    warpgroup.registerChecker.useAsA(wgmma, *a.buffer);
  warpgroup.registerChecker.useAsAccumulator(wgmma, acc, instructionK);

  int64_t m = acc[0].extent;
  int64_t n = acc[1].extent;
  int64_t k = a[1].extent;
  chargeProduct(agent, m, n, k);
  Mover reader{Engine::Wgmma, wgmma.stamp};
  LoadedOperand right = loadOperand(agent, b, reader);
  if (!agent.id.isWarpgroup())
    noteOtherRows(agent, a, reader);
  // A warpgroup takes all rows at once, and a warp its quarter of every 64.
  int64_t band = agent.id.isWarpgroup() ? m : wgmmaM / warpsPerWarpgroup;
  for (int64_t row = agent.id.firstWarp() * band; row < m;
       row += std::max(band, wgmmaM)) {
    std::array<int64_t, 2> starts = {row, 0};
    std::array<int64_t, 2> sizes = {std::min(band, m - row), k};
    LoadedOperand left =
        band == m
            ? loadOperand(agent, a, reader)
            : loadOperand(agent,
                          a.slice({starts.data(), sizes.data()}, agent.site),
                          reader);
    if (acc.buffer->isSkipped)
      continue;
    runMma(agent, MmaFamily::Wgmma,
           {.m = sizes[0],
            .n = n,
            .k = k,
            .a = left.matrix,
            .b = right.matrix,
            .resultType = acc.buffer->type,
            .result = getMemory(agent, acc) +
                      acc.addressOf(acc.offset + acc[0].offsetOf(row)),
            .resultStride = acc[0].stride,
            .instructionK = instructionK,
            .accumulate = accumulates,
            .saturate = saturates});
  }
}
