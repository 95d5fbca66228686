//===- Runner.cpp - The libraries that MLIR's lowerings call --------------===//
//
// After `gpu-to-llvm`, host code calls MLIR's wrappers of CUDA's driver. Each
// means what the op of the `gpu` dialect did. A stream is its number, and an
// event is memory that holds a token.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

static Value toToken(Flattener &f, Value stream) {
  return arith::ShLIOp::create(f, stream, f.integer(32));
}

/// Returns the token of the work that `submit` puts on the stream.
static Value onStream(Flattener &f, Value stream, function_ref<void()> submit) {
  f.callExtern("mgpui_stream_enter", toToken(f, stream));
  submit();
  return f.callExtern("mgpui_stream_leave", {}, f.getI64Type()).front();
}

Value mgpu::loadWord(Flattener &f, Value address, int64_t offset) {
  return load(f, {f.add(address, f.integer(offset)), GenericSpace, 8},
              f.getI64Type())
      .front();
}

void mgpu::storeWord(Flattener &f, Value address, Value word) {
  store(f, {address, GenericSpace, 8}, word.getType(), word);
}

static Scalars createEvent(Flattener &f, ValueRange) {
  Value event = allocateOnHost(f, "event", f.integer(8), nullptr);
  Value idle = f.callExtern("mgpui_stream_create", {}, f.getI64Type()).front();
  storeWord(f, event, idle);
  return {event};
}

/// MLIR 22 can pass a stream here. Its wrapper then complains, and goes on.
static Scalars withEvent(Flattener &f, Value event,
                         function_ref<Scalars()> use) {
  Value isStream =
      f.compare(arith::CmpIPredicate::ule, event, f.integer(UINT32_MAX));
  f.when(isStream, [&] {
    f.leaveOpen("this takes a stream for an event, so the driver does nothing");
    return Scalars();
  });
  return f.when(arith::XOrIOp::create(f, isStream, f.integer(1, 1)), use);
}

static Scalars allocateForDevice(Flattener &f, ValueRange in) {
  Value address =
      f.callExtern("malloc", in[0], f.getI64Type(),
                   f.getStringAttr(nameAllocation(f.getLoc(), "buffer")))
          .front();
  Value isShared = f.compare(arith::CmpIPredicate::ne, in[2], f.integer(0));
  f.callExtern("mgpui_mark",
               {address, f.select(isShared, f.integer(0), f.integer(1))}, {},
               f.getStringAttr("device"));
  return {address};
}

template <unsigned Bits>
static Scalars fillOnDevice(Flattener &f, ValueRange in) {
  Value element = allocateOnHost(f, "memset value", f.integer(8), nullptr);
  storeWord(f, element, in[1]);
  onStream(f, in[3], [&] {
    f.callExtern("mgpui_device_fill",
                 {in[0], in[2], element, f.integer(Bits / 8)});
  });
  return f.callExtern("free", element);
}

template <bool Holds>
static Scalars registerMemRef(Flattener &f, ValueRange in) {
  markMemory(f, loadWord(f, in[1]), "registered", Holds);
  return {};
}

/// Takes the bytes of an element, and the addresses of two unranked memrefs.
static Scalars copyUnranked(Flattener &f, ValueRange in) {
  constexpr int64_t aligned = 8, offset = 16, sizes = 24;
  Value rank = loadWord(f, in[1]), one = f.integer(1);
  std::array<Value, 2> memrefs = {loadWord(f, in[1], 8), loadWord(f, in[2], 8)};
  auto getField = [&](Value memref, Value index) {
    return loadWord(f, f.add(memref, f.multiply(index, f.integer(8))), sizes);
  };
  auto foldAxes = [&](ValueRange start, auto step) -> ValueRange {
    return scf::ForOp::create(
               f, f.integer(0), rank, one, start,
               [&](OpBuilder &, Location, Value back, ValueRange carried) {
                 Value axis = arith::SubIOp::create(f, rank, f.add(back, one));
                 scf::YieldOp::create(f, step(axis, carried));
               })
        .getResults();
  };
  Value count = foldAxes(one, [&](Value axis, ValueRange product) {
    return Scalars{f.multiply(product[0], getField(memrefs[0], axis))};
  })[0];
  Scalars starts = {loadWord(f, memrefs[0], offset),
                    loadWord(f, memrefs[1], offset)};
  f.forEachIndex(count, [&](ValueRange element) {
    ValueRange offsets = foldAxes(
        {starts[0], starts[1], element[0]}, [&](Value axis, ValueRange sums) {
          Value size = getField(memrefs[0], axis);
          Value index = arith::RemUIOp::create(f, sums[2], size);
          Scalars next;
          for (auto [memref, sum] : llvm::zip(memrefs, sums))
            next.push_back(f.add(
                sum, f.multiply(index, getField(memref, f.add(rank, axis)))));
          next.push_back(arith::DivUIOp::create(f, sums[2], size));
          return next;
        });
    auto locate = [&](size_t side) {
      return f.add(loadWord(f, memrefs[side], aligned),
                   f.multiply(offsets[side], in[0]));
    };
    callOnBytes(f, "memcpy", locate(1), locate(0), in[0]);
  });
  return {};
}

namespace {
struct RunnerFunction {
  size_t inputs;
  /// It takes each input as an i64.
  Scalars (*call)(Flattener &, ValueRange);
};
} // namespace

static const llvm::StringMap<RunnerFunction> &getRunnerFunctions() {
  using In = ValueRange;
  auto nothing = [](Flattener &, In) { return Scalars(); };
  static const llvm::StringMap<RunnerFunction> functions = {
      {"mgpuSetDefaultDevice", {1, nothing}},
      {"mgpuStreamCreate",
       {0,
        [](Flattener &f, In) {
          Scalars token =
              f.callExtern("mgpui_stream_create", {}, f.getI64Type());
          return Scalars{arith::ShRUIOp::create(f, token[0], f.integer(32))};
        }}},
      {"mgpuStreamDestroy", {1, nothing}},
      {"mgpuStreamSynchronize",
       {1,
        [](Flattener &f, In in) {
          return f.callExtern("mgpui_stream_synchronize", toToken(f, in[0]));
        }}},
      {"mgpuStreamWaitEvent",
       {2,
        [](Flattener &f, In in) {
          return withEvent(f, in[1], [&] {
            return f.callExtern("mgpui_stream_wait",
                                {toToken(f, in[0]), loadWord(f, in[1])});
          });
        }}},
      {"mgpuEventCreate", {0, createEvent}},
      {"mgpuEventDestroy",
       {1,
        [](Flattener &f, In in) {
          return withEvent(f, in[0], [&] { return f.callExtern("free", in); });
        }}},
      {"mgpuEventRecord",
       {2,
        [](Flattener &f, In in) {
          // A stream of its own keeps the host from waiting for later work.
          Scalars own = f.callExtern("mgpui_stream_create", {}, f.getI64Type());
          f.callExtern("mgpui_stream_wait",
                       {own[0], onStream(f, in[1], [] {})});
          Value stream = arith::ShRUIOp::create(f, own[0], f.integer(32));
          storeWord(f, in[0], onStream(f, stream, [] {}));
          return Scalars();
        }}},
      {"mgpuEventSynchronize",
       {1,
        [](Flattener &f, In in) {
          return withEvent(f, in[0], [&] {
            return f.callExtern("mgpui_stream_synchronize", loadWord(f, in[0]));
          });
        }}},
      {"mgpuMemAlloc", {3, allocateForDevice}},
      {"mgpuMemFree",
       {2,
        [](Flattener &f, In in) {
          onStream(f, in[1], [&] { f.callExtern("mgpui_device_free", in[0]); });
          return Scalars();
        }}},
      {"mgpuMemcpy",
       {4,
        [](Flattener &f, In in) {
          onStream(f, in[3], [&] {
            f.callExtern("mgpui_device_copy", in.drop_back());
            f.callExtern("mgpui_device_copy_end", {});
          });
          return Scalars();
        }}},
      {"mgpuMemset16", {4, fillOnDevice<16>}},
      {"mgpuMemset32", {4, fillOnDevice<32>}},
      {"mgpuMemHostRegisterMemRef", {3, registerMemRef<true>}},
      {"mgpuMemHostUnregisterMemRef", {3, registerMemRef<false>}},
      {"memrefCopy", {3, copyUnranked}},
      {"aligned_alloc",
       {2,
        [](Flattener &f, In in) {
          return Scalars{allocateOnHost(f, nameAllocation(f.getLoc(), "buffer"),
                                        in[1], nullptr)};
        }}},
      // A failed `cf.assert` comes to these two.
      {"puts",
       {1,
        [](Flattener &f, In in) {
          f.callExtern("printString", in);
          return f.callExtern("printNewline", {});
        }}},
      {"abort", {0, [](Flattener &f, In) {
                   f.require(f.integer(0, 1), "the program calls 'abort'");
                   return Scalars();
                 }}}};
  return functions;
}

std::optional<Outcome> mgpu::callRunner(Flattener &f, StringRef name,
                                        ValueRange arguments, TypeRange types) {
  if (f.kernel)
    return std::nullopt;
  // A C interface takes the address of the two words of an unranked memref.
  if (name.starts_with("_mlir_ciface_printMemref") && arguments.size() == 1 &&
      arguments[0].getType().isInteger(64))
    return f.callExtern(
        name.split("ciface_").second,
        {loadWord(f, arguments[0]), loadWord(f, arguments[0], 8)}, types);
  auto found = getRunnerFunctions().find(name);
  if (found == getRunnerFunctions().end() && !name.starts_with("mlirAsync"))
    return std::nullopt;
  Scalars words;
  for (Value argument : arguments)
    words.push_back(f.repack(argument, f.getI64Type()).front());
  if (found == getRunnerFunctions().end())
    return callAsyncRuntime(f, name, words);
  if (arguments.size() != found->second.inputs)
    return Outcome::refuse("with these arguments of '" + name + "'");
  return found->second.call(f, words);
}
