//===- Streams.cpp - Tokens, streams and tasks ----------------------------===//
//
// A token of either dialect is a word that names a stream and an event on it.
// An `!async.value` is a token and then its value, and a group is a stream that
// waits for its members.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Flattener.h"

#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mgpu;

static Value createStream(Flattener &f) {
  return f.callExtern("mgpui_stream_create", {}, f.getI64Type()).front();
}

static void waitOnStream(Flattener &f, Value stream, Value token) {
  f.callExtern("mgpui_stream_wait", {stream, token});
}

/// Returns whether `token` only starts a stream. It says nothing of the work
/// that later joins that stream, and MLIR's canonicalizer deletes a wait for
/// it.
static bool isBare(Value token) {
  SetVector<Value> sources;
  sources.insert(token);
  for (size_t i = 0; i < sources.size(); ++i) {
    auto wait = sources[i].getDefiningOp<gpu::WaitOp>();
    if (!wait)
      return false;
    sources.insert_range(wait.getAsyncDependencies());
  }
  return true;
}

static void waitOnHost(Flattener &f, ValueRange awaited) {
  for (Value value : llvm::make_filter_range(awaited, std::not_fn(isBare)))
    f.callExtern("mgpui_stream_synchronize", f.get(value).front());
}

/// As in MLIR's lowering, an op joins the stream of the first token that it
/// takes, and only `gpu.wait` starts a new one after others.
static Value pickStream(Flattener &f, gpu::AsyncOpInterface op) {
  Scalars tokens = f.getAll(op.getAsyncDependencies());
  Value stream;
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(*op);
      launch && launch.getAsyncObject())
    stream = arith::ShLIOp::create(
        f, f.repack(f.get(launch.getAsyncObject()), f.getI64Type()).front(),
        f.integer(32));
  else if (tokens.empty() || isa<gpu::WaitOp>(*op))
    stream = createStream(f);
  else
    stream = tokens.front();
  for (Value token : tokens)
    if (token != stream)
      waitOnStream(f, stream, token);
  return stream;
}

Outcome mgpu::putOnStream(Flattener &f, Operation *any,
                          function_ref<Outcome()> body) {
  auto op = dyn_cast<gpu::AsyncOpInterface>(any);
  if (!op)
    return body();
  if (f.parallelDepth > 0 && !f.kernel)
    f.leaveOpen("this work is not compared with other iterations of its "
                "parallel loop");
  auto launch = dyn_cast<gpu::LaunchFuncOp>(any);
  if (!op.getAsyncToken() && !(launch && launch.getAsyncObject())) {
    waitOnHost(f, op.getAsyncDependencies());
    return body();
  }
  f.callExtern("mgpui_stream_enter", pickStream(f, op));
  Outcome outcome = body();
  Value token = f.callExtern("mgpui_stream_leave", {}, f.getI64Type()).front();
  if (op.getAsyncToken())
    outcome.scalars.push_back(token);
  return outcome;
}

static Outcome flattenTask(Flattener &f, async::ExecuteOp op) {
  f.callExtern("mgpui_task_start", {});
  waitOnHost(f, op->getOperands());
  Scalars arguments;
  for (Value operand : op.getBodyOperands())
    llvm::append_range(arguments, f.get(operand).drop_front());
  Outcome body = f.inlineRegion(op.getBodyRegion(), arguments);
  if (body.refusal)
    return body;
  Scalars results = f.callExtern("mgpui_task_end", {}, f.getI64Type());
  Value token = results.front();
  ArrayRef<Value> rest = body.scalars;
  for (Type type : op.getBodyResults().getTypes()) {
    size_t count = f.getTypes(type).size() - 1;
    results.push_back(token);
    llvm::append_range(results, rest.take_front(count));
    rest = rest.drop_front(count);
  }
  return results;
}

void mgpu::addStreamRules(Rules &rules) {
  // There is one device, and `putOnStream` does all that a wait needs.
  rules.add<gpu::WaitOp, gpu::SetDefaultDeviceOp>(
      [](Flattener &, Operation *) { return Outcome(); });
  rules.add<async::ExecuteOp>(flattenTask);
  rules.add<async::AwaitOp, async::AwaitAllOp>([](Flattener &f, Operation *op) {
    waitOnHost(f, op->getOperands());
    return f.get(op->getOperand(0)).drop_front();
  });
  rules.add<async::CreateGroupOp>([](Flattener &f, async::CreateGroupOp op) {
    return f.callExtern("mgpui_group_create", f.getOne(op.getSize()),
                        f.getI64Type());
  });
  rules.add<async::AddToGroupOp>([](Flattener &f, async::AddToGroupOp op) {
    if (!op->use_empty())
      return Outcome::refuse("when its rank is used");
    f.callExtern("mgpui_group_add",
                 {f.getOne(op.getGroup()), f.get(op.getOperand()).front()});
    return Outcome(f.integer(0));
  });
}
