//===- Session.cpp - Arrays into and out of a run -------------------------===//

#include "mgpu/Runtime/Session.h"

#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "System/Outputs.h"
#include "Units/Accesses/Allocation.h"
#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

MgpuiRef mgpu::rt::importArray(MgpuiContext *context, std::string name,
                               const Array &array) {
  auto &host = *static_cast<Context *>(context);
  if (array.data && getInfo(array.type).bits < 8) {
    View packed = View::whole(
        allocateGlobal(host, std::move(name), array.type, array.shape));
    writeView(host, packed, {}, array.data.get());
    return host.getRef(packed);
  }
  Buffer &buffer =
      host.device.addBuffer(std::move(name), array.type, array.shape);
  buffer.isSkipped = buffer.isHollow = !array.data;
  if (buffer.isHollow)
    buffer.data = host.device.budget.allocate(1);
  else
    host.device.steering.arguments.lend(array, buffer, host.device.budget);
  return host.getRef(View::whole(buffer));
}

MgpuiRef mgpu::rt::importUnwritten(MgpuiContext *context, std::string name,
                                   const Array &array) {
  auto &host = *static_cast<Context *>(context);
  MgpuiRef ref = importArray(context, std::move(name), array);
  Buffer &buffer = host.worker.views.getBuffer(ref);
  buffer.startsUnwritten = true;
  host.device.steering.arguments.noteWrite(buffer, host.device.budget);
  host.device.fillFresh(buffer);
  host.device.steering.outputs.add(View::whole(buffer));
  return ref;
}

Array mgpu::rt::exportArray(MgpuiContext *context, MgpuiRef ref) {
  auto &host = *static_cast<Context *>(context);
  View view = host.getView(ref);
  Buffer &buffer = *view.buffer;
  const std::byte *memory = getMemory(host, view);
  if (!checkBounds(host, view))
    throw Halt();
  host.device.steering.outputs.add(view);
  host.device.restoreFill(buffer);
  Array array{buffer.type, view.shape(), buffer.data};
  if (buffer.isHollow) {
    array.data = host.device.budget.allocate(array.byteSize());
    fillItems(view.element(), array.data.get(), array.size(),
              getPoison(view.element()));
  } else if (buffer.bits() < 8 || view != View::whole(buffer)) {
    array.data = host.device.budget.allocate(array.byteSize());
    gather(view, memory, array.data.get());
  }
  return array;
}
