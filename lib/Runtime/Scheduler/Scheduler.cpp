//===- Scheduler.cpp - Runs fibers on one host thread ---------------------===//

#include "Scheduler/Scheduler.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#include <algorithm>

using namespace mgpu::rt;
namespace context = boost::context;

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
  --inUse;
  stacks.push_back(stack);
}

namespace {
struct PooledStack {
  StackPool *pool;
  context::stack_context allocate() const { return pool->take(); }
  void deallocate(context::stack_context &stack) const { pool->give(stack); }
};
} // namespace

Scheduler::Fiber &Scheduler::spawn(std::function<void()> body, bool goesFirst) {
  Fiber &fiber = fibers.emplace_back();
  fiber.position = std::prev(fibers.end());
  fiber.priority = random ? static_cast<int64_t>(random->next()) : 0;
  fiber.context =
      context::fiber(std::allocator_arg, PooledStack{&stacks},
                     [this, body = std::move(body)](context::fiber &&caller) {
                       loop = std::move(caller);
                       body();
                       return std::move(loop);
                     });
  ready.insert(goesFirst ? ready.begin() : ready.end(), &fiber);
  return fiber;
}

Scheduler::Fiber *Scheduler::takeNext() {
  auto next = random ? std::ranges::max_element(ready, {}, &Fiber::priority)
                     : ready.begin();
  Fiber *fiber = *next;
  ready.erase(next);
  return fiber;
}

bool Scheduler::run() {
  paused = false;
  while (!ready.empty() && !stopped && !paused) {
    running = takeNext();
    running->context = std::move(running->context).resume();
    if (!running->context)
      fibers.erase(running->position);
  }
  return fibers.empty() && !stopped;
}

void Scheduler::suspend() { loop = std::move(loop).resume(); }

void Scheduler::requeue(int64_t priority) {
  running->priority = priority;
  wake(*running);
  suspend();
}

void Scheduler::yield() {
  if (!ready.empty())
    requeue(--lowest);
}

void Scheduler::pause() {
  paused = true;
  requeue(--lowest);
}

void Scheduler::perturb(bool mayPause) {
  if (!random || !random->oneIn(8))
    return;
  paused = mayPause && random->oneIn(4);
  requeue(static_cast<int64_t>(random->next()));
}
