//===- GlobalMemory.cpp - Allocations and their scopes --------------------===//

#include "Units/Accesses/GlobalMemory.h"

#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

void mgpu::rt::checkShape(Context &context, std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    context.halt(Check::Bounds, context.who(), " asks for the shape ",
                 join(shape, "x"), ", which has a negative size");
  if (!countElements(shape))
    context.halt(Check::RunLimit, "cannot simulate the shape ",
                 join(shape, "x"), ", which has more than ", maxElements,
                 " elements");
}

Allocation &mgpu::rt::allocateGlobal(Context &host, std::string name,
                                     ElementType type, Shape shape) {
  checkShape(host, shape);
  Allocation &buffer = host.system.heap.allocate(
      std::move(name), type, std::move(shape), host.setting.variation);
  // A buffer's record is kept to the end, which an endless loop must pay for.
  constexpr int64_t stepsPerBuffer = 100;
  host.charge(stepsPerBuffer);
  host.chargeBytes(buffer.byteSize());
  host.system.outputs.noteWriter(buffer, host.site);
  return buffer;
}

void mgpu::rt::freeGlobal(Context &host, Buffer &buffer, Engine engine) {
  Allocation &allocation = Allocation::of(buffer);
  if (!allocation.data)
    return host.report(Check::UseAfterFree, "'", buffer.name,
                       "' is freed twice");
  if (!host.system.streams.isIdle())
    tellStreams(host, allocation, {{0, allocation.byteSize()}}, engine,
                Effect::Write);
  Heap::free(allocation);
}
