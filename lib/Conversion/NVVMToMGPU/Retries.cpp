//===- Retries.cpp - Finds loops that only wait for an mbarrier -----------===//

#include "NVVMToMGPU/Stages.h"
#include "Opcodes.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static bool isBarrierTest(Operation &op) {
  auto test = dyn_cast<PtxOp>(op);
  return test && !test.getRetried() && test.getNumResults() == 1 &&
         test.getResult(0).getType().isInteger(1) &&
         getOpcode(test).has(ptx::TestsPhase);
}

/// Returns whether running it again could neither do nor give anything new.
static bool isRepeatable(Operation &op) {
  return isMemoryEffectFree(&op) || isa<AddressOfOp>(op) ||
         getOpcode(&op).has(ptx::Repeatable);
}

namespace {
/// The values that follow from one outcome of a test.
class Outcome {
public:
  Outcome(PtxOp test, bool passes) {
    known[test.getResult(0)] = passes;
    for (Operation *op = test->getNextNode(); op; op = op->getNextNode())
      if (op->getNumResults() == 1 && op->getResult(0).getType().isInteger())
        if (std::optional<uint64_t> value = evaluate(op))
          known[op->getResult(0)] = *value;
  }

  std::optional<uint64_t> get(Value value) const {
    if (APInt number; matchPattern(value, m_ConstantInt(&number)))
      return number.tryZExtValue();
    auto found = known.find(value);
    return found == known.end() ? std::nullopt : std::optional(found->second);
  }

private:
  std::optional<uint64_t> evaluate(Operation *op) const {
    SmallVector<uint64_t> in;
    for (Value operand : op->getOperands()) {
      std::optional<uint64_t> value = get(operand);
      if (!value)
        return std::nullopt;
      in.push_back(*value);
    }
    using Result = std::optional<uint64_t>;
    return TypeSwitch<Operation *, Result>(op)
        .Case<arith::XOrIOp, LLVM::XOrOp>([&](auto) { return in[0] ^ in[1]; })
        .Case<arith::ExtUIOp, LLVM::ZExtOp>([&](auto) { return in[0]; })
        .Case<arith::SelectOp, LLVM::SelectOp>(
            [&](auto) { return in[0] ? in[1] : in[2]; })
        .Case<arith::CmpIOp, LLVM::ICmpOp>([&](auto compare) -> Result {
          using Predicate = decltype(compare.getPredicate());
          bool isEqual = compare.getPredicate() == Predicate::eq;
          if (!isEqual && compare.getPredicate() != Predicate::ne)
            return std::nullopt;
          return (in[0] == in[1]) == isEqual;
        })
        .Default([](auto) { return std::nullopt; });
  }

  DenseMap<Value, uint64_t> known;
};
} // namespace

void mgpu::foldRetries(scf::WhileOp loop) {
  Block &round = *loop.getBeforeBody();
  auto found = llvm::find_if(round, isBarrierTest);
  if (found == round.end())
    return;
  auto test = cast<PtxOp>(*found);
  auto isIdle = [&](Operation &op) { return &op == test || isRepeatable(op); };
  scf::ConditionOp condition = loop.getConditionOp();
  if (!llvm::all_of(round.getArguments(), std::mem_fn(&Value::use_empty)) ||
      !llvm::all_of(round.without_terminator(), isIdle) ||
      !llvm::all_of(loop.getAfterBody()->without_terminator(), isIdle) ||
      Outcome(test, false).get(condition.getCondition()) != 1u ||
      Outcome(test, true).get(condition.getCondition()) != 0u)
    return;

  test.setRetried(true);
  test.getResult(0).replaceAllUsesWith(WordBuilder(test).getInteger(1, 1));
  loop.replaceAllUsesWith(condition.getArgs());
  condition.erase();
  loop->getBlock()->getOperations().splice(loop->getIterator(),
                                           round.getOperations());
  loop.erase();
}
