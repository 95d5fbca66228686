//===- LibraryStreams.cpp - Streams, tasks and the driver's copies --------===//
//
// convert-gpu-to-mgpu turns tokens into words, and the ops that take them into
// these calls.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/Library.h"
#include "Launch/Transfers.h"

using namespace mgpu::rt;

static Token toToken(uint64_t word) {
  return {static_cast<StreamId>(word >> 32), static_cast<uint32_t>(word)};
}

static uint64_t toWord(Token token) {
  return uint64_t{token.stream} << 32 | token.event;
}

/// `run(Host &, Inputs)` may return one word.
template <typename Run>
static Decoder takes(size_t inputs, Run run) {
  return [=](Form &form) -> Action {
    constexpr bool returns =
        !std::is_void_v<std::invoke_result_t<Run, Host &, Inputs>>;
    form.expect(inputs, returns ? 1 : 0);
    return [run](Context &context, Operands operands) {
      Host &host = Host::enter(&context, context.site);
      if constexpr (returns)
        operands.out[0] = run(host, operands.in);
      else
        run(host, operands.in);
    };
  };
}

/// Takes a target, a number of elements, and the address and size of one.
static void fill(Host &host, Inputs in) {
  Pool::Lease room = leaseBytes(host, in[2], in[3]);
  std::span element(room.data(), in[3]);
  loadBytes(host, in[2], StateSpace::Generic, element);
  submitMemset(host, in[0], in[1], {element.begin(), element.end()});
}

static uint64_t leaveStream(Host &host, Inputs) {
  StreamId stream = std::exchange(host.stream, {}).value_or(0);
  return toWord(host.system.streams.record(stream));
}

static uint64_t endTask(Host &host, Inputs) {
  if (!host.system.streams.isInTask())
    host.halt(Check::NotModelled, "host code ends a task that it is not in");
  return toWord(host.system.streams.endTask());
}

static void addToGroup(Host &host, Inputs in) {
  if (!host.system.streams.addToGroup(toToken(in[0]).stream, toToken(in[1])))
    host.halt(Check::NotModelled,
              "a group with more members than its size is not modelled, since "
              "a wait for it could end before any one of them");
}

void mgpu::rt::addStreams(FunctionDecoders &functions) {
  functions["mgpui_stream_create"] = takes(0, [](Host &host, Inputs) {
    return toWord({host.system.streams.addStream(), 0});
  });
  // Makes the stream of one token wait for the event of another.
  functions["mgpui_stream_wait"] = takes(2, [](Host &host, Inputs in) {
    host.waitFor(toToken(in[0]).stream, toToken(in[1]));
  });
  // The work between these two goes on the stream of a token.
  functions["mgpui_stream_enter"] = takes(
      1, [](Host &host, Inputs in) { host.stream = toToken(in[0]).stream; });
  functions["mgpui_stream_leave"] = takes(0, leaveStream);
  functions["mgpui_stream_synchronize"] = takes(
      1, [](Host &host, Inputs in) { host.await(toToken(in[0]).stream); });
  functions["mgpui_synchronize"] =
      takes(0, [](Host &host, Inputs) { host.system.streams.awaitAll(); });
  functions["mgpui_task_start"] =
      takes(0, [](Host &host, Inputs) { host.system.streams.startTask(); });
  functions["mgpui_task_end"] = takes(0, endTask);
  functions["mgpui_group_create"] = takes(1, [](Host &host, Inputs in) {
    return toWord(
        {host.system.streams.addGroup(static_cast<int64_t>(in[0])), 0});
  });
  functions["mgpui_group_add"] = takes(2, addToGroup);
  functions["mgpui_device_copy"] = takes(
      3, [](Host &host, Inputs in) { submitCopy(host, in[0], in[1], in[2]); });
  // A strided copy is a call for each run of bytes, and then this.
  functions["mgpui_device_copy_end"] =
      takes(0, [](Host &host, Inputs) { host.copiedRuns = {}; });
  functions["mgpui_device_fill"] = takes(4, fill);
  functions["mgpui_device_free"] =
      takes(1, [](Host &host, Inputs in) { submitFree(host, in[0]); });
}
