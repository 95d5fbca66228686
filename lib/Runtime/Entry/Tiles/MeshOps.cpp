//===- MeshOps.cpp - Several devices --------------------------------------===//

#include "Memory/Footprint.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"
#include "Units/Accesses/Movement.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

int64_t mgpui_device_id(MgpuiContext *context, int64_t site, int64_t axis) {
  Agent &agent = Agent::enter(context, site);
  const Shape &mesh = agent.cluster.kernel.devices;
  int64_t id = agent.cluster.device;
  if (axis < 0)
    return id;
  if (axis >= std::ssize(mesh))
    agent.halt(Check::Bounds, agent.id, " asks for axis ", axis,
               " of a mesh of rank ", mesh.size());
  for (int64_t inner : std::span(mesh).subspan(axis + 1))
    id /= inner;
  return id % mesh[axis];
}

/// Returns the part of a buffer that lives on the device `owner`.
static View takePart(Agent &agent, const View &whole, int64_t meshRank,
                     int owner) {
  Buffer &buffer = *whole.buffer;
  int devices = agent.cluster.kernel.countDevices();
  Shape shape = whole.shape();
  std::span mesh = std::span(shape).first(meshRank);
  if (whole.overhangs() || (whole.size() > 0 && !isRowMajor(whole)) ||
      whole.size() != countElements(buffer.shape))
    agent.halt(Check::BadView, "only all of '", buffer.name,
               "' can be divided among devices");
  if (countElements(mesh) != devices)
    agent.halt(Check::BadView, "'", buffer.name, "' has ", join(mesh, "x"),
               " parts, but the launch has ", plural(devices, "device"));
  const Shape &launched = agent.cluster.kernel.devices;
  if (meshRank > 1 && !std::ranges::equal(mesh, launched))
    agent.halt(Check::BadView, "'", buffer.name, "' has ", join(mesh, "x"),
               " parts, but the launch has a mesh of ",
               launched.empty() ? "1" : join(launched, "x"));
  Indices starts = {}, sizes = {};
  std::ranges::copy(shape, sizes.begin());
  std::fill_n(sizes.begin(), meshRank, 1);
  View part = whole.slice({starts.data(), sizes.data(), nullptr,
                           lowBits(static_cast<int>(meshRank))},
                          agent.site);
  // With one device there is no owner to tell, and the launch may use threads.
  if (devices == 1 && owner != everyDevice)
    return part;
  if (devices > 1)
    buffer.parts = devices;
  part.device = everyDevice;
  return owner == everyDevice ? part : part.on(owner);
}

MgpuiRef mgpui_shard(MgpuiContext *context, int64_t site, MgpuiRef ref,
                     int64_t meshRank, const int64_t *indices) {
  Agent &agent = Agent::enter(context, site);
  View whole = agent.getView(ref);
  int64_t owner = indices ? 0 : agent.cluster.device;
  for (int d = 0; indices && d < meshRank; ++d) {
    if (indices[d] < 0 || indices[d] >= whole[d].extent)
      agent.halt(Check::Bounds, agent.id, " takes the part of '",
                 whole.buffer->name, "' on device ",
                 join(std::span(indices, meshRank), ", "), ", but axis ", d,
                 " of the mesh has size ", whole[d].extent);
    owner = (owner * whole[d].extent) + indices[d];
  }
  return agent.getRef(
      takePart(agent, whole, meshRank, static_cast<int>(owner)));
}

MgpuiRef mgpui_multimem(MgpuiContext *context, int64_t site, MgpuiRef ref,
                        int64_t meshRank) {
  Agent &agent = Agent::enter(context, site);
  return agent.getRef(
      takePart(agent, agent.getView(ref), meshRank, everyDevice));
}

void mgpui_multimem_load_reduce(MgpuiContext *context, int64_t site,
                                MgpuiRef ref, const int64_t *starts,
                                const int64_t *sizes, void *tile,
                                int64_t reductionCode) {
  Agent &agent = Agent::enter(context, site);
  auto reduction = static_cast<MgpuiReduction>(reductionCode);
  View view = agent.getView(ref).slice({starts, sizes}, agent.site);
  checkBounds(agent, view);
  if (view.device != everyDevice)
    agent.report(Check::MultimemMisuse,
                 "a load that reduces takes a view from ", Term::Multimem,
                 ", but "
                 "this one of '",
                 view.buffer->name, "' is an ordinary view");
  ElementType type = view.buffer->type;
  checkReduction(agent, Reducer::MultimemLoad, reduction, type);

  std::vector<std::vector<std::byte>> parts;
  int64_t bytes = view.size() * view.element().itemBytes();
  forEachPart(view, {}, [&](const View &part, Mover mover) {
    Pool::Lease read = readTile(agent, part, mover);
    parts.emplace_back(read.data(), read.data() + bytes);
  });
  reduceAcross(reduction, type, parts, static_cast<std::byte *>(tile));
}
