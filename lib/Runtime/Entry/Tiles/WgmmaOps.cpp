//===- WgmmaOps.cpp - wgmma, and products of tiles ------------------------===//

#include "Units/TensorCores/Products.h"
#include "Units/TensorCores/Wgmma.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

/// Starts an op that all four warps must run alike (WG1).
static Agent &enterCollective(MgpuiContext *context, int64_t site,
                              uint64_t operands = 0) {
  Agent &agent = Agent::enter(context, site);
  agent.noteCollective(operands);
  return agent;
}

void mgpui_wgmma(MgpuiContext *context, int64_t site, MgpuiRef aRef,
                 MgpuiRef bRef, MgpuiRef accRef, int64_t accumulate,
                 int64_t satfinite) {
  uint64_t digest = 0;
  for (int64_t operand : {aRef, bRef, accRef, accumulate})
    digest = (digest ^ operand) * 0x9E3779B97F4A7C15;
  Agent &agent = enterCollective(context, site, digest);
  runWgmma(agent, agent.getView(aRef), agent.getView(bRef),
           agent.getView(accRef), accumulate != 0, satfinite != 0);
}

void mgpui_wgmma_fence(MgpuiContext *context, int64_t site) {
  fenceWgmma(enterCollective(context, site));
}

void mgpui_wgmma_commit(MgpuiContext *context, int64_t site) {
  commitWgmmas(enterCollective(context, site));
}

void mgpui_wgmma_wait(MgpuiContext *context, int64_t site, int64_t pending) {
  waitForWgmmas(enterCollective(context, site), pending);
}

void mgpui_mma(MgpuiContext *opaque, int64_t site, const void *a, int64_t aType,
               const void *b, int64_t bType, const void *acc, int64_t accType,
               int64_t m, int64_t n, int64_t k, void *result) {
  Context &context = Context::enter(opaque, site);
  chargeProduct(context, m, n, k);
  auto getOperand = [](const void *items, int64_t type) {
    return MmaOperand{static_cast<ElementType>(type),
                      static_cast<const std::byte *>(items), false};
  };
  Mma mma{.m = m,
          .n = n,
          .k = k,
          .a = getOperand(a, aType),
          .b = getOperand(b, bType),
          .resultType = static_cast<ElementType>(accType),
          .result = static_cast<std::byte *>(result),
          .resultStride = n,
          .instructionK = getInstructionK(static_cast<ElementType>(aType)),
          .accumulate = true,
          .saturate = false};
  std::copy_n(static_cast<const std::byte *>(acc),
              m * n * getInfo(mma.resultType).itemBytes(), mma.result);
  runMma(context, MmaFamily::Mma, mma);
}
