//===- Fences.cpp - Memory and proxy fences -------------------------------===//

#include "Units/Atomics/Fences.h"

#include "Entry/Instructions/Form.h"
#include "Units/Barriers/Signals.h"

using namespace mgpu::rt;

static Action makeMemoryFence(int order, MgpuiScope scope) {
  return inLane([=](Agent &lane, Operands) {
    fenceMemory(lane.start(), {order, scope});
  });
}

static Action makeProxyFence(int spaces) {
  return forCohorts(inLane([spaces](Agent &lane, Operands) {
                      fenceAsyncProxy(lane.start(), spaces);
                    }),
                    canFenceAsOne);
}

/// Takes the modifiers of one half of a fence with `.sync_restrict`, if it is
/// one. Returns whether that acquires.
static std::optional<bool> takeRestriction(Form &form) {
  std::optional<int> acquires = form.takeOneOf(
      {"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (acquires &&
      !(form.take(*acquires ? "acquire" : "release") && form.take("cluster")))
    form.refuse("it must release shared::cta or acquire shared::cluster, in "
                "the scope of the cluster");
  return acquires ? std::optional(*acquires == 1) : std::nullopt;
}

static Action makeHalf(void (*run)(Agent &)) {
  return inLane([run](Agent &lane, Operands) { run(lane.start()); });
}

static Action decodeFence(Form &form) {
  form.expect(0, 0);
  if (std::optional<bool> acquires = takeRestriction(form))
    return makeHalf(*acquires ? acquireShared : releaseShared);
  int order = form.takeOrder().value_or(MgpuiOrderAcquire | MgpuiOrderRelease);
  if (order == 0)
    form.refuse("it cannot be relaxed");
  return makeMemoryFence(order, form.require(form.takeScope(), "a scope"));
}

static Action decodeMembar(Form &form) {
  static constexpr std::array scopes = {MgpuiScopeBlock, MgpuiScopeDevice,
                                        MgpuiScopeSystem};
  form.expect(0, 0);
  return makeMemoryFence(
      MgpuiOrderAcquire | MgpuiOrderRelease | MgpuiOrderSequential,
      scopes[form.require(form.takeOneOf({"cta", "gl", "sys"}), "a level")]);
}

static Action decodeAsyncFence(Form &form) {
  constexpr int cluster = MgpuiFenceSmem | MgpuiFencePeerSmem;
  static constexpr std::array<int, 3> bySpace = {MgpuiFenceGmem, MgpuiFenceSmem,
                                                 cluster};
  form.expect(0, 0);
  std::optional<int> space =
      form.takeOneOf({"global", "shared::cta", "shared::cluster"});
  return makeProxyFence(space ? bySpace[*space] : cluster | MgpuiFenceGmem);
}

static Action decodeOneWayFence(Form &form) {
  form.expect(0, 0);
  if (!form.require(takeRestriction(form), ".sync_restrict"))
    return forCohorts(makeHalf(releaseToAsyncProxy));
  // Otherwise each lane would follow only its own release.
  return forCohorts(makeHalf(acquireForAsyncProxy), [](Lane &cohort) {
    return cohort.getTimeline().knowsOwnLanes();
  });
}

static Action decodeTensorMapFence(Form &form) {
  bool acquires =
      form.require(form.takeOneOf({"release", "acquire"}), "a direction") == 1;
  MgpuiScope scope = form.require(form.takeScope(), "a scope");
  form.expect(acquires ? 2 : 0, 0);
  return inLane([=](Agent &lane, Operands operands) {
    lane.start();
    if (!acquires)
      return releaseTensorMaps(lane, scope);
    if (getSpaceOf(operands.in[0]) == StateSpace::Shared)
      lane.report(Check::Bounds, lane.id,
                  " acquires a tensor map in shared memory, but this fence "
                  "takes a global address");
    acquireTensorMap(lane, operands.in[0], scope);
  });
}

void mgpu::rt::addFences(Decoders &instructions) {
  instructions[Op::Fence] = decodeFence;
  instructions[Op::Membar] = decodeMembar;
  instructions[Op::FenceProxyAsync] = decodeAsyncFence;
  instructions[Op::FenceProxyAsyncGeneric] = decodeOneWayFence;
  instructions[Op::FenceProxyTensormap] = decodeTensorMapFence;
  instructions[Op::FenceProxyAlias] =
      instructions[Op::MembarProxyAlias] = [](Form &form) {
        form.expect(0, 0);
        return forCohorts(makeHalf(fenceAliases));
      };
  instructions[Op::FenceMbarrierInit] = [](Form &form) {
    form.expect(0, 0);
    return forCohorts(makeHalf(fenceBarrierInits));
  };
}
