//===- Policy.cpp - What a cluster can ask of its launch ------------------===//

#include "Model/Policy.h"

#include "Model/Cluster.h"

using namespace mgpu::rt;

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep it.
void Policy::awaitCondition(Agent &agent, Step, const Condition &) {
  agent.halt(Check::NotModelled,
             "the launch did not declare that its clusters communicate");
}

void Policy::noteFailedTest(Agent &agent) { agent.passTurn(); }
