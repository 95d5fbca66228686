//===- Coroutines.cpp - The async dialect, once it is lowered -------------===//
//
// A coroutine is a task, which runs as soon as it starts and never suspends. A
// token, a value and a group are each memory that starts with a token of
// mgpu's. That of the first two is set when their task gives them.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mgpu;

static constexpr int64_t notGiven = -1, headerBytes = 64;

static Value createCell(Flattener &f, Value token, Value bytes) {
  Value cell = allocateOnHost(f, "async value",
                              f.add(bytes, f.integer(headerBytes)), nullptr);
  storeWord(f, cell, token);
  return cell;
}

static void awaitCell(Flattener &f, Value cell) {
  Value token = loadWord(f, cell);
  f.when(f.compare(arith::CmpIPredicate::eq, token, f.integer(notGiven)), [&] {
    f.refuse("a wait for what a later task gives is not modelled");
    return Scalars();
  });
  f.callExtern("mgpui_stream_synchronize", token);
}

/// Ends the task, and lets another go on from there.
static void giveCell(Flattener &f, Value cell) {
  Value token = f.callExtern("mgpui_task_end", {}, f.getI64Type()).front();
  storeWord(f, cell, token);
  f.callExtern("mgpui_task_start", {});
  f.callExtern("mgpui_stream_synchronize", token);
}

std::optional<Outcome> mgpu::callAsyncRuntime(Flattener &f, StringRef name,
                                              ValueRange words) {
  if (!name.consume_front("mlirAsyncRuntime"))
    return std::nullopt;
  Value first = words.empty() ? f.integer(0) : words.front();
  if (name == "CreateToken" || name == "CreateValue")
    return createCell(f, f.integer(notGiven), first);
  if (name == "CreateGroup")
    return createCell(
        f, f.callExtern("mgpui_group_create", first, f.getI64Type()).front(),
        f.integer(0));
  if (name == "GetValueStorage")
    return f.add(first, f.integer(headerBytes));
  if (name == "AddTokenToGroup" && words.size() == 2)
    f.callExtern("mgpui_group_add",
                 {loadWord(f, words[1]), loadWord(f, first)});
  else if (name.starts_with("Await"))
    awaitCell(f, first);
  else if (name.starts_with("Emplace"))
    giveCell(f, first);
  else if (name == "SetTokenError" || name == "SetValueError")
    f.require(f.integer(0, 1), "an assertion of a task has failed");
  else if (!llvm::is_contained({"AddRef", "DropRef", "Execute", "IsGroupError",
                                "IsTokenError", "IsValueError"},
                               name))
    return std::nullopt;
  return Outcome();
}

void mgpu::addCoroutineRules(Rules &rules) {
  // A result that a rule leaves out is zero, which for `suspend` means to go
  // on.
  rules.add<LLVM::CoroIdOp, LLVM::CoroSaveOp, LLVM::CoroSuspendOp,
            LLVM::NoneTokenOp>(
      [](Flattener &, Operation *) { return Outcome(); });
  rules.add<LLVM::CoroSizeOp, LLVM::CoroAlignOp>(
      [](Flattener &f, Operation *) { return f.integer(8); });
  rules.add<LLVM::CoroFreeOp>([](Flattener &f, LLVM::CoroFreeOp op) {
    return f.getOne(op.getHandle());
  });
  rules.add<LLVM::CoroBeginOp>([](Flattener &f, LLVM::CoroBeginOp op) {
    bool isTask = false;
    for (Operation *user : op->getUsers())
      if (auto call = dyn_cast<LLVM::CallOp>(user))
        isTask |= call.getCallee() == "mlirAsyncRuntimeExecute";
    if (f.kernel || !isTask)
      return Outcome::refuse("except for an 'async.execute'");
    f.callExtern("mgpui_task_start", {});
    return Outcome(f.getOne(op.getMem()));
  });
  rules.add<LLVM::CoroEndOp>([](Flattener &f, Operation *) {
    f.callExtern("mgpui_task_end", {}, f.getI64Type());
    return Outcome();
  });
  rules.add<LLVM::CoroResumeOp>([](Flattener &, Operation *) {
    return Outcome::refuse("outside MLIR's async runtime");
  });
}
