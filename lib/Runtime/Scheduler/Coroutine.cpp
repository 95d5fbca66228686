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

using context::detail::fcontext_t;
using context::detail::transfer_t;

#if defined(__x86_64__) && defined(__ELF__) && !(__CET__ & 2)
// Boost's switch is entered by a call and left by a jump, after which the CPU
// mispredicts every return. This enters it by a jump too.
extern "C" transfer_t mgpuSwitchStacks(fcontext_t to, void *data);
asm(R"(
  .pushsection .text
  .type mgpuSwitchStacks, @function
mgpuSwitchStacks:
  leaq 1f(%rip), %rax
  pushq %rax
  jmp *jump_fcontext@GOTPCREL(%rip)
1:
  ret
  .size mgpuSwitchStacks, . - mgpuSwitchStacks
  .popsection
)");
#else
static constexpr auto mgpuSwitchStacks = context::detail::jump_fcontext;
#endif

namespace {
struct Switch {
  /// Where to keep the place that it leaves.
  fcontext_t *left;
  Coroutine *target;
};
} // namespace

static Coroutine *land(transfer_t from) {
  auto &arrival = *static_cast<Switch *>(from.data);
  *arrival.left = from.fctx;
  return arrival.target;
}

static void jump(fcontext_t to, Switch departure) {
  land(mgpuSwitchStacks(to, &departure));
}

Coroutine::Coroutine(StackPool &stacks, std::function<void()> body)
    : stacks(stacks), stack(stacks.take()), body(std::move(body)) {
  // The frames of hundreds of lanes must not all fall into the same few sets of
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
  Coroutine &self = *land(from);
  sanitizers::finishSwitch(self.callerStack);
  try {
    self.body();
  } catch (...) {
    self.thrown = std::current_exception();
  }
  self.hasEnded = true;
  self.suspend();
}

void Coroutine::enter() {
  sanitizers::Stack bounds = getBounds(stack);
  sanitizers::startSwitch(bounds);
  calls.during([&] { jump(own, {&caller, this}); });
  sanitizers::finishSwitch(bounds);
}

bool Coroutine::collect() {
  if (thrown)
    std::rethrow_exception(std::exchange(thrown, nullptr));
  return hasEnded;
}

void Coroutine::suspend() {
  sanitizers::startSwitch(callerStack);
  jump(caller, {&own, nullptr});
  sanitizers::finishSwitch(callerStack);
  if (isCancelled)
    throw Cancellation();
}

void Coroutine::handOver(Coroutine &next) {
  next.caller = caller;
  jump(next.own, {&own, &next});
  if (isCancelled)
    throw Cancellation();
}
