//===- Coroutine.cpp - A function on a stack of its own -------------------===//

#include "Scheduler/Coroutine.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#include <array>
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
// Lanes switch every few dozen instructions. Boost's switch also swaps the
// floating-point modes, which all fibers of a thread share, and ends in a jump,
// after which the CPU mispredicts every return.
extern "C" transfer_t mgpuSwitchStacks(fcontext_t to, void *data);
extern "C" void mgpuStartStack();
asm(R"(
  .pushsection .text
  .type mgpuSwitchStacks, @function
mgpuSwitchStacks:
  .irp saved, rbp, rbx, r12, r13, r14, r15
  pushq %\saved
  .endr
  movq %rsp, %rax
  movq %rdi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
  popq %\saved
  .endr
  movq %rsi, %rdx
  ret
  .size mgpuSwitchStacks, . - mgpuSwitchStacks
  .type mgpuStartStack, @function
mgpuStartStack:
  .cfi_startproc
  .cfi_undefined rip
  movq %rax, %rdi
  call *%rbx
  ud2
  .cfi_endproc
  .size mgpuStartStack, . - mgpuStartStack
  .popsection
)");

/// Lays out what `mgpuSwitchStacks` pops. `top` is a multiple of 16.
static fcontext_t prepareStack(void *top, size_t, void (*start)(transfer_t)) {
  struct Frame {
    std::array<void *, 4> r15ToR12;
    void (*rbx)(transfer_t);
    void *rbp;
    void (*returnAddress)();
  };
  return new (static_cast<Frame *>(top) - 1)
      Frame{{}, start, nullptr, mgpuStartStack};
}
#else
static constexpr auto mgpuSwitchStacks = context::detail::jump_fcontext;
static constexpr auto prepareStack = context::detail::make_fcontext;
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
  own = prepareStack(static_cast<char *>(stack.sp) - gap, stack.size - gap,
                     start);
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
  sanitizers::startSwitch(self.callerStack);
  jump(self.caller, {&self.own, nullptr});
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
