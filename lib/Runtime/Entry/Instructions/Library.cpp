//===- Library.cpp - The C library, and CUDA's assertions -----------------===//

#include "Entry/Instructions/Library.h"

#include "Launch/Host.h"

using namespace mgpu::rt;

/// Returns an action that only host code can run.
template <typename Run>
static Action inHost(const Form &form, Run run) {
  return [run = std::move(run), name = form.signature.name](Context &context,
                                                            Operands operands) {
    if (context.agent)
      context.halt(Check::NotModelled, "the function '", name,
                   "' is not modelled in a kernel");
    run(Host::enter(&context, context.site), operands);
  };
}

static Action decodeMalloc(Form &form) {
  form.expect(1, 1);
  const std::string &label = form.signature.text;
  return inHost(form, [name = label.empty() ? "malloc" : label](
                          Context &host, Operands operands) {
    operands.out[0] =
        allocateBytes(host, name, static_cast<int64_t>(operands.in[0]));
  });
}

static Action decodeFree(Form &form) {
  form.expect(1, 0);
  return inHost(form, [](Context &host, Operands operands) {
    freeBytes(host, operands.in[0], Engine::HostFree);
  });
}

/// Such a function writes a range of bytes, and returns its start. `fill` gets
/// the second argument.
template <typename Fill>
static Decoder writesRange(Fill fill) {
  return [fill](Form &form) -> Action {
    bool returns = !form.signature.outputs.empty();
    form.expect(3, returns ? 1 : 0);
    return [fill, returns](Context &context, Operands operands) {
      uint64_t target = operands.in[0], size = operands.in[2];
      if (size > 0) {
        Pool::Lease room = leaseBytes(context, target, size);
        std::span bytes(room.data(), size);
        fill(context, operands.in[1], bytes);
        storeBytes(context, target, StateSpace::Generic, bytes);
      }
      if (returns)
        operands.out[0] = target;
    };
  };
}

[[noreturn]] static void failAssertion(Agent &lane, const std::string &place,
                                       const std::string &message) {
  GridPoint block = {lane.id.block[0], lane.id.block[1], lane.id.block[2]};
  GridPoint thread =
      Kernel::locate(lane.id.getThread(), lane.cluster.kernel.block);
  lane.print(concat(place, ": block: [", join(block, ","), "], thread: [",
                    join(thread, ","), "] Assertion `", message,
                    "` failed.\n"));
  lane.report(Check::Assertion, message, " (in ", lane.who(), ")");
  // As on a GPU, the lanes beside it get to say that they fail too. Each takes
  // a turn to get here, or two in lockstep.
  lane.dawdle(2 * threadsPerWarp);
  throw Halt();
}

/// It has CUDA's arguments, or else a text: the place, and on the next line the
/// message.
static Action decodeAssertFail(Form &form) {
  const std::string &text = form.signature.text;
  size_t end = text.find('\n');
  if (end != std::string::npos) {
    form.expect(0, 0);
    return inLane([&text, end](Agent &lane, Operands) {
      failAssertion(lane, text.substr(0, end), text.substr(end + 1));
    });
  }
  form.expect(5, 0);
  return inLane([](Agent &lane, Operands operands) {
    failAssertion(lane,
                  concat(loadString(lane, operands.in[1]), ":", operands.in[2],
                         ": ", loadString(lane, operands.in[3])),
                  loadString(lane, operands.in[0]));
  });
}

static void addStack(FunctionDecoders &functions) {
  functions["mgpui_alloca"] = [](Form &form) {
    form.expect(2, 1);
    return inCohort([&name = form.signature.text](Agent &lane, Operands words) {
      words.out[0] = allocateLocal(
          lane, name.c_str(), static_cast<int64_t>(words.in[0]), words.in[1]);
    });
  };
  functions["mgpui_stack_save"] = [](Form &form) {
    form.expect(0, 1);
    return inCohort([](Agent &lane, Operands operands) {
      operands.out[0] = Lane::of(lane).locals.size();
    });
  };
  functions["mgpui_stack_restore"] = [](Form &form) {
    form.expect(1, 0);
    return inCohort([](Agent &lane, Operands operands) {
      auto &locals = Lane::of(lane).locals;
      while (locals.size() > operands.in[0])
        locals.pop_back();
    });
  };
}

void mgpu::rt::addLibrary(FunctionDecoders &functions) {
  functions["malloc"] = decodeMalloc;
  functions["free"] = decodeFree;
  functions["memcpy"] = functions["memmove"] = writesRange(
      [](Context &context, uint64_t source, std::span<std::byte> bytes) {
        loadBytes(context, source, StateSpace::Generic, bytes);
      });
  functions["memset"] =
      writesRange([](Context &, uint64_t value, std::span<std::byte> bytes) {
        std::ranges::fill(bytes, static_cast<std::byte>(value));
      });
  functions["__assertfail"] = decodeAssertFail;
  addConversionChecks(functions);
  addCounters(functions);
  addDevices(functions);
  addLibdevice(functions);
  addParallelLoops(functions);
  addStack(functions);
  addStreams(functions);
  addPrinting(functions);
}
