//===- Coroutine.cpp - A function on a stack of its own -------------------===//

#include "Scheduler/Coroutine.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#include <utility>

using namespace mgpu::rt;
namespace context = boost::context;

static sanitizers::Stack getBounds(const context::stack_context &stack) {
  return {static_cast<const char *>(stack.sp) - stack.size, stack.size};
}

StackPool::~StackPool() {
  for (context::stack_context &stack : stacks)
    context::protected_fixedsize_stack(stackBytes).deallocate(stack);
}

context::stack_context StackPool::take() {
  if (stacks.empty())
    stacks.push_back(context::protected_fixedsize_stack(stackBytes).allocate());
  ++inUse;
  context::stack_context stack = stacks.back();
  stacks.pop_back();
  return stack;
}

void StackPool::give(const context::stack_context &stack) {
  // The outermost frames never return, and so never clear their marks.
  sanitizers::allow(getBounds(stack).bottom, stack.size);
  --inUse;
  stacks.push_back(stack);
}

using context::detail::jump_fcontext;
using context::detail::transfer_t;

Coroutine::Coroutine(StackPool &stacks, std::function<void()> body)
    : stacks(stacks), stack(stacks.take()), body(std::move(body)) {
  // The frames of dozens of warps must not all fall into the same few sets of
  // the cache.
  constexpr size_t step = 1280, colours = 25, prime = 1021, page = 4096;
  size_t gap =
      reinterpret_cast<uintptr_t>(stack.sp) / page % prime % colours * step;
  own = context::detail::make_fcontext(static_cast<char *>(stack.sp) - gap,
                                       stack.size - gap, start);
}

Coroutine::~Coroutine() {
  isCancelled = true;
  if (caller && !hasEnded)
    enter();
  stacks.give(stack);
}

void Coroutine::start(transfer_t from) noexcept {
  auto &self = *static_cast<Coroutine *>(from.data);
  self.caller = from.fctx;
  sanitizers::finishSwitch(self.callerStack);
  try {
    self.body();
  } catch (...) {
    self.thrown = std::current_exception();
  }
  self.hasEnded = true;
  sanitizers::startSwitch(self.callerStack);
  jump_fcontext(self.caller, nullptr);
}

void Coroutine::enter() {
  sanitizers::Stack bounds = getBounds(stack);
  sanitizers::startSwitch(bounds);
  calls.during([&] { own = jump_fcontext(own, this).fctx; });
  sanitizers::finishSwitch(bounds);
}

bool Coroutine::resume() {
  enter();
  if (thrown)
    std::rethrow_exception(std::exchange(thrown, nullptr));
  return hasEnded;
}

void Coroutine::suspend() {
  sanitizers::startSwitch(callerStack);
  caller = jump_fcontext(caller, nullptr).fctx;
  sanitizers::finishSwitch(callerStack);
  if (isCancelled)
    throw Cancellation();
}
