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

namespace {
struct PooledStack {
  StackPool *pool;
  void deallocate(context::stack_context &stack) const { pool->give(stack); }
};
} // namespace

Coroutine::Coroutine(StackPool &stacks, std::function<void()> body)
    : body(std::move(body)) {
  context::stack_context stack = stacks.take();
  ownStack = getBounds(stack);
  // The frames of hundreds of lanes must not all fall into the same few sets of
  // the cache.
  constexpr size_t step = 1280, colours = 25;
  size_t gap = reinterpret_cast<uintptr_t>(stack.sp) / 4096 % 1021 % colours * step;
  calls.during([&] {
    own = context::fiber(std::allocator_arg,
                         context::preallocated(static_cast<char *>(stack.sp) - gap, stack.size - gap, stack),
                         PooledStack{&stacks}, [this](context::fiber &&from) {
                           caller = std::move(from);
                           runBody();
                           return std::move(caller);
                         });
  });
}

// Boost would unwind it too, but by a jump that no sanitizer is told of.
Coroutine::~Coroutine() {
  isCancelled = true;
  if (own)
    enter();
}

void Coroutine::runBody() {
  sanitizers::finishSwitch(callerStack);
  try {
    if (!isCancelled)
      body();
  } catch (...) {
    thrown = std::current_exception();
  }
  sanitizers::startSwitch(callerStack);
}

void Coroutine::enter() {
  sanitizers::startSwitch(ownStack);
  calls.during([&] { own = std::move(own).resume(); });
  sanitizers::finishSwitch(ownStack);
}

bool Coroutine::resume() {
  enter();
  if (thrown)
    std::rethrow_exception(std::exchange(thrown, nullptr));
  return !own;
}

void Coroutine::suspend() {
  sanitizers::startSwitch(callerStack);
  caller = std::move(caller).resume();
  sanitizers::finishSwitch(callerStack);
  if (isCancelled)
    throw Cancellation();
}
