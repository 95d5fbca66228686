//===- LibraryCounters.cpp - Waits on counters in global memory -----------===//

#include "Entry/Instructions/Library.h"
#include "Units/Atomics/FlagAccesses.h"
#include "Units/Atomics/Semaphores.h"

using namespace mgpu::rt;

/// Takes an address and an amount. The text is the compare-and-swap of the loop
/// that it stands for, which has the order and the scope.
static Action decodeTakeCount(Form &form) {
  form.expect(2, 0);
  Signature signature{.name = form.signature.text};
  Form swap(signature);
  Semantics semantics{swap.takeOrder().value_or(0),
                      swap.takeScope().value_or(MgpuiScopeDevice)};
  if (!swap.opcode.is(Op::Atom) || !swap.take("global") || !swap.take("cas") ||
      !swap.take("b32") || (semantics.order & ~MgpuiOrderAcquire))
    form.refuse("it needs an atom.global.cas.b32 that does not release");
  swap.expect(0, 0);
  swap.finish();
  return inLane([semantics](Agent &lane, Operands operands) {
    constexpr int64_t bytes = sizeof(int32_t);
    Pointer start = resolve(lane, operands.in[0], StateSpace::Global);
    checkAlignment(lane, start, bytes);
    int64_t index = start.offset / bytes;
    View counter = takeElement(
        lane.start(),
        View::whole(reinterpret(lane, *start.buffer, ElementType::I32)),
        &index);
    auto amount = static_cast<int32_t>(operands.in[1]);
    waitOnSemaphore(lane, counter, amount, semantics, /*keep=*/false,
                    /*isUnsigned=*/true);
  });
}

void mgpu::rt::addCounters(FunctionDecoders &functions) {
  functions["mgpui_take_count"] = decodeTakeCount;
}
