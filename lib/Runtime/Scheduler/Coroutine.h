//===- Coroutine.h - A function on a stack of its own -----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SCHEDULER_COROUTINE_H
#define MGPU_LIB_RUNTIME_SCHEDULER_COROUTINE_H

#include "Support/Sanitizers.h"
#include "mgpu/Runtime/Options.h"

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/stack_context.hpp>

#include <exception>
#include <functional>
#include <vector>

namespace mgpu::rt {

/// Keeps guarded stacks for reuse, since mapping one costs more than a short
/// block takes to run.
class StackPool {
public:
  /// Each takes two of the 65,530 mappings that Linux allows a process.
  static constexpr int64_t maxStacks = 24000;

  explicit StackPool(size_t stackBytes = Options::defaultMaxStack)
      : stackBytes(stackBytes) {}
  StackPool(const StackPool &) = delete;
  StackPool &operator=(const StackPool &) = delete;
  ~StackPool();

  boost::context::stack_context take();
  void give(const boost::context::stack_context &stack);
  bool isExhausted() const { return inUse >= maxStacks; }

private:
  size_t stackBytes;
  int64_t inUse = 0;
  std::vector<boost::context::stack_context> stacks;
};

class Coroutine {
public:
  Coroutine(StackPool &stacks, std::function<void()> body);
  Coroutine(const Coroutine &) = delete;
  Coroutine &operator=(const Coroutine &) = delete;
  /// Unwinds a body that is suspended.
  ~Coroutine();

  /// Runs the body until it suspends or ends, and throws what it throws.
  /// Returns whether it has ended.
  bool resume();

  /// Makes `resume` return. Only the body calls it.
  void suspend();

private:
  using Place = boost::context::detail::fcontext_t;
  struct Cancellation {};

  static void start(boost::context::detail::transfer_t from) noexcept;
  void enter();

  Place own, caller = nullptr;
  bool isCancelled = false, hasEnded = false;
  StackPool &stacks;
  boost::context::stack_context stack;
  std::function<void()> body;
  sanitizers::Stack callerStack;
  sanitizers::CallRecord calls;
  std::exception_ptr thrown;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SCHEDULER_COROUTINE_H
