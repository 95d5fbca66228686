//===- Fences.cpp - Memory and proxy fences -------------------------------===//

#include "Instructions/Form.h"

using namespace mgpu::rt;

static Action makeMemoryFence(int order, MgpuiScope scope) {
  return inLane([=](Agent &lane, Operands) {
    mgpui_fence(&lane, lane.site, order, scope);
  });
}

static Action makeProxyFence(int spaces) {
  return inLane([spaces](Agent &lane, Operands) {
    mgpui_fence_proxy_async(&lane, lane.site, spaces);
  });
}

static Action decodeFence(Form &form) {
  form.expect(0, 0);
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

/// Each half of the pair counts as a whole fence of the memory that it names.
static Action decodeOneWayFence(Form &form) {
  form.expect(0, 0);
  form.require(form.takeOneOf({"acquire", "release"}), "a direction");
  form.require(form.takeScope(), "a scope");
  int space = form.require(form.takeOneOf({"sync_restrict::shared::cta",
                                           "sync_restrict::shared::cluster"}),
                           ".sync_restrict");
  return makeProxyFence(MgpuiFenceSmem | (space == 1 ? MgpuiFencePeerSmem : 0));
}

/// Only host code makes tensor maps, and a launch orders those by itself.
static Action decodeTensorMapFence(Form &form) {
  bool acquires =
      form.require(form.takeOneOf({"release", "acquire"}), "a direction") == 1;
  form.require(form.takeScope(), "a scope");
  form.expect(acquires ? 2 : 0, 0);
  return inLane([](Agent &, Operands) {});
}

void mgpu::rt::addFences(Decoders &instructions) {
  instructions["fence"] = decodeFence;
  instructions["membar"] = decodeMembar;
  instructions["fence.proxy.async"] = decodeAsyncFence;
  instructions["fence.proxy.async::generic"] = decodeOneWayFence;
  instructions["fence.proxy.tensormap::generic"] = decodeTensorMapFence;
  instructions["fence.proxy.alias"] =
      instructions["membar.proxy.alias"] = [](Form &form) {
        form.expect(0, 0);
        return inLane([](Agent &lane, Operands) {
          mgpui_fence_proxy_alias(&lane, lane.site);
        });
      };
  instructions["fence.mbarrier_init.release.cluster"] = [](Form &form) {
    form.expect(0, 0);
    return inLane([](Agent &lane, Operands) {
      mgpui_fence_mbarrier_init(&lane, lane.site);
    });
  };
}
