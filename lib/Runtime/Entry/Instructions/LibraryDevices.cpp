//===- LibraryDevices.cpp - Addresses on other devices --------------------===//
//
// A buffer that lanes reach across devices is an allocation on each of them, so
// an address that strays from one copy does not land in the next.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/Library.h"

#include <set>

using namespace mgpu::rt;

static Allocation &takeNewCopy(Context &host, uint64_t address) {
  Pointer start = resolve(host, address, StateSpace::Global);
  if (start.offset != 0 || !start.buffer->copies.empty())
    host.halt(Check::BadView, "only all of '", start.buffer->name,
              "' can be given to a device, and only once");
  return Allocation::of(*start.buffer);
}

static Allocation &addMultimem(Context &host,
                               const std::vector<Buffer *> &copies) {
  const Buffer &first = *copies.front();
  Allocation &all = host.system.heap.allocate(
      first.name, first.type, first.shape, host.setting.variation);
  all.copies = copies;
  all.device = everyDevice;
  return all;
}

/// Takes the address of a buffer's copy on each device. With the text
/// "multimem", they also get a multimem address.
static Action decodeSpread(Form &form) {
  size_t count = form.signature.inputs.size();
  bool hasMultimem = form.signature.text == "multimem";
  if (count == 0 || (!hasMultimem && !form.signature.text.empty()))
    form.refuse("it takes an address for each device, and no text but "
                "\"multimem\"");
  form.expect(count, 0);
  return [=](Context &host, Operands operands) {
    if (host.agent)
      host.halt(Check::NotModelled, "only host code can spread a buffer");
    std::vector<Buffer *> copies;
    std::set<Buffer *> seen;
    for (int64_t i = 0; std::cmp_less(i, count); ++i) {
      Buffer *copy = copies.emplace_back(&takeNewCopy(host, operands.in[i]));
      if (!seen.insert(copy).second ||
          copy->byteSize() != copies.front()->byteSize())
        host.halt(Check::BadView, "each device needs its own copy of '",
                  copies.front()->name, "', and all of one size");
    }
    Allocation *multimem = hasMultimem ? &addMultimem(host, copies) : nullptr;
    for (int device = 0; Buffer *copy : copies) {
      copy->copies = copies;
      // With one device there is no owner to tell.
      copy->device = count > 1 ? device++ : noDevice;
      Allocation::of(*copy).multimem = multimem;
    }
  };
}

static Pointer findCopy(Context &context, uint64_t address) {
  Pointer place = resolve(context, address, StateSpace::Global);
  if (place.buffer->copies.empty())
    context.halt(Check::BadView, context.who(), " asks for '",
                 place.buffer->name,
                 "' on other devices, but it is not spread over them");
  return place;
}

/// Takes an address and a device, and gives the same place in its copy.
static Action decodePeerAddress(Form &form) {
  form.expect(2, 1);
  return [](Context &context, Operands operands) {
    Pointer place = findCopy(context, operands.in[0]);
    const std::vector<Buffer *> &copies = place.buffer->copies;
    auto device = static_cast<int32_t>(operands.in[1]);
    if (device < 0 || device >= std::ssize(copies))
      context.halt(Check::Bounds, context.who(), " takes the part of '",
                   place.buffer->name, "' on device ", device,
                   ", but the mesh has size ", copies.size());
    operands.out[0] =
        getAddress(context, *copies[device], /*readOnly=*/true) + place.offset;
  };
}

static Action decodeMultimemAddress(Form &form) {
  form.expect(1, 1);
  return [](Context &context, Operands operands) {
    Pointer place = findCopy(context, operands.in[0]);
    Allocation *all = Allocation::of(*place.buffer).multimem;
    if (!all)
      context.halt(Check::MultimemMisuse, "'", place.buffer->name,
                   "' was spread without a multimem address");
    operands.out[0] =
        getAddress(context, *all, /*readOnly=*/true) + place.offset;
  };
}

void mgpu::rt::addDevices(FunctionDecoders &functions) {
  functions["mgpui_spread"] = decodeSpread;
  functions["mgpui_peer_address"] = decodePeerAddress;
  functions["mgpui_multimem_address"] = decodeMultimemAddress;
  functions["mgpui_device_id"] = [](Form &form) {
    form.expect(0, 1);
    return inLane([](Agent &lane, Operands operands) {
      operands.out[0] = lane.cluster.device;
    });
  };
}
