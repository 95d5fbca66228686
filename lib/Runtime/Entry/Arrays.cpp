//===- Arrays.cpp - Arrays into and out of a run --------------------------===//

#include "mgpu/Runtime/Session.h"

#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/Accesses/GlobalMemory.h"
#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

MgpuiRef mgpu::rt::importArray(MgpuiContext *context, std::string name,
                               const Array &array) {
  auto &host = *static_cast<Context *>(context);
  if (!array.data || getInfo(array.type).bits >= 8)
    return host.getRef(
        View::whole(host.system.heap.borrow(std::move(name), array)));
  View packed = View::whole(
      allocateGlobal(host, std::move(name), array.type, array.shape));
  writeView(host, packed, {}, array.data.get());
  return host.getRef(packed);
}

MgpuiRef mgpu::rt::importUnwritten(MgpuiContext *context, std::string name,
                                   const Array &array) {
  auto &host = *static_cast<Context *>(context);
  MgpuiRef ref = importArray(context, std::move(name), array);
  Allocation &allocation = Allocation::of(host.worker.views.getBuffer(ref));
  host.system.heap.wipe(allocation, host.setting.variation);
  host.system.outputs.add(View::whole(allocation));
  return ref;
}

Array mgpu::rt::exportArray(MgpuiContext *context, MgpuiRef ref) {
  auto &host = *static_cast<Context *>(context);
  System &system = host.system;
  system.streams.awaitAll();
  View view = host.getView(ref);
  Allocation &allocation = Allocation::of(*view.buffer);
  const std::byte *memory = getMemory(host, view);
  if (!checkBounds(host, view))
    throw Halt();
  system.outputs.add(view);
  if (host.setting.variation.fill)
    system.heap.refill(allocation, std::nullopt);
  Array array{allocation.type, view.shape(), allocation.data};
  if (allocation.isHollow) {
    array.data = system.budget.allocate(array.byteSize());
    fillItems(view.element(), array.data.get(), array.size(),
              getPoison(view.element()));
  } else if (allocation.bits() < 8 || view != View::whole(allocation)) {
    array.data = system.budget.allocate(array.byteSize());
    gather(view, memory, array.data.get());
  }
  return array;
}
