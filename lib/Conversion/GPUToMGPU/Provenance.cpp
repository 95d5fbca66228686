//===- Provenance.cpp - What a shared address is derived from -------------===//

#include "GPUToMGPU/Provenance.h"

#include "Opcodes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

namespace {
class Tracker {
public:
  explicit Tracker(Kernel &kernel);

  /// Returns whether it has learnt anything.
  bool sweep();

  DenseMap<Value, Derivation> known;

private:
  void learn(Value value, Derivation derivation);
  void pass(Operation *sender, ValueRange from, ValueRange to);
  void follow(Operation *op);
  Derivation derive(Operation *op) const;
  Derivation deriveMasked(arith::AndIOp op) const;

  Kernel &kernel;
  DenseMap<Value, const SharedAllocation *> allocations;
  DenseMap<Value, const SharedRegion *> views;
  bool hasLearnt = false;
};
} // namespace

/// Returns what is known of any function of the two.
static Derivation mix(const Derivation &one, const Derivation &other = {}) {
  const SharedAllocation *sole = one.kind == Derivation::Number
                                     ? other.from.allocation
                                     : one.from.allocation;
  if (other.kind != Derivation::Number && other.from.allocation != sole)
    sole = nullptr;
  return {Derivation::Unclear, {sole, sole}};
}

static Derivation merge(Derivation one, const Derivation &other) {
  if (one.kind != other.kind || one.from.allocation != other.from.allocation)
    return mix(one, other);
  if (one.from.region != other.from.region)
    one.from.region = one.from.allocation;
  one.from.isRounded |= other.from.isRounded;
  one.from.isSkewed |= other.from.isSkewed;
  return one;
}

Tracker::Tracker(Kernel &kernel) : kernel(kernel) {
  for (const SharedAllocation &allocation : kernel.shared)
    allocations[allocation.start] = &allocation;
  if (kernel.dynamic)
    allocations[kernel.dynamic->start] = &*kernel.dynamic;
  for (const SharedRegion &view : kernel.views)
    views[view.start] = &view;
}

void Tracker::learn(Value value, Derivation derivation) {
  if (!value.getType().isIntOrIndex())
    return;
  if (const SharedAllocation *allocation = allocations.lookup(value))
    derivation = {Derivation::Address, {allocation, allocation}};
  if (derivation.kind == Derivation::Address && views.contains(value))
    derivation.from.region = views.lookup(value);
  auto [entry, isNew] = known.try_emplace(value, derivation);
  Derivation merged = merge(entry->second, derivation);
  hasLearnt |= !isNew && merged != entry->second;
  entry->second = merged;
}

void Tracker::pass(Operation *sender, ValueRange from, ValueRange to) {
  for (auto [source, target] : llvm::zip(from, to)) {
    // A branch gives a zero for a register that it leaves unset.
    if (isa<scf::IfOp>(sender->getParentOp()) && isa<scf::YieldOp>(sender) &&
        matchPattern(source, m_Zero()))
      continue;
    Derivation derivation = known.lookup(source);
    Provenance &address = derivation.from;
    // The start of a view is out of reach once its block has ended.
    if (address.region && sender->hasTrait<OpTrait::IsTerminator>() &&
        address.region->start.getDefiningOp()->getBlock() == sender->getBlock())
      address.region = address.allocation;
    learn(target, derivation);
  }
}

/// A mask may round an address, or clear the rank of its block.
Derivation Tracker::deriveMasked(arith::AndIOp op) const {
  constexpr uint64_t keptBits = 0x3FC00;
  Derivation derivation = known.lookup(op.getLhs());
  APInt mask;
  if (derivation.kind != Derivation::Address ||
      !matchPattern(op.getRhs(), m_ConstantInt(&mask)) ||
      (mask.getZExtValue() & keptBits) != keptBits)
    return mix(derivation, known.lookup(op.getRhs()));
  derivation.from.isRounded |= !mask[0];
  return derivation;
}

static bool keepsAddress(Operation *op) {
  ptx::Opcode opcode = getOpcode(op);
  if (opcode.is(ptx::Op::Cvt))
    return opcode.hasOnly({"u32", "u64"}) || opcode.hasOnly({"u64", "u32"});
  if (isa<arith::TruncIOp>(op))
    return op->getResult(0).getType().isInteger(32);
  return isa<arith::ExtUIOp, arith::ExtSIOp, arith::IndexCastOp>(op) ||
         opcode.has(ptx::MapsAddress);
}

Derivation Tracker::derive(Operation *op) const {
  SmallVector<Value> derived;
  for (Value operand : op->getOperands())
    if (known.lookup(operand).kind != Derivation::Number)
      derived.push_back(operand);
  if (derived.empty() || isa<arith::CmpIOp>(op) ||
      getOpcode(op).has(ptx::Loads))
    return {};
  if (auto choice = dyn_cast<arith::SelectOp>(op))
    return merge(known.lookup(choice.getTrueValue()),
                 known.lookup(choice.getFalseValue()));
  if (auto masked = dyn_cast<arith::AndIOp>(op))
    return deriveMasked(masked);
  bool moves = isa<arith::AddIOp, arith::OrIOp, arith::XOrIOp>(op) ||
               (isa<arith::SubIOp>(op) && derived[0] == op->getOperand(0));
  if (derived.size() > 1 ||
      !(moves || (keepsAddress(op) && derived[0] == op->getOperand(0)))) {
    Derivation mixed;
    for (Value operand : derived)
      mixed = mix(mixed, known.lookup(operand));
    return mixed;
  }
  Derivation derivation = known.lookup(derived[0]);
  if (moves && derivation.kind == Derivation::Address)
    for (Value operand : op->getOperands())
      derivation.from.isSkewed |=
          getConstantIntValue(operand).value_or(0) % boxAlignment != 0;
  return derivation;
}

void Tracker::follow(Operation *op) {
  Operation *parent = op->getParentOp();
  TypeSwitch<Operation *>(op)
      .Case([&](scf::ForOp loop) {
        pass(op, loop.getLowerBound(), loop.getInductionVar());
        pass(op, loop.getInitArgs(), loop.getRegionIterArgs());
        pass(op, loop.getInitArgs(), loop.getResults());
      })
      .Case([&](scf::WhileOp loop) {
        pass(op, loop.getInits(), loop.getBeforeArguments());
      })
      .Case([&](scf::ConditionOp test) {
        pass(op, test.getArgs(), parent->getRegion(1).getArguments());
        pass(op, test.getArgs(), parent->getResults());
      })
      .Case([&](scf::YieldOp) {
        if (auto loop = dyn_cast<LoopLikeOpInterface>(parent))
          pass(op, op->getOperands(), loop.getRegionIterArgs());
        if (!isa<scf::WhileOp>(parent))
          pass(op, op->getOperands(), parent->getResults());
      })
      .Default([&](Operation *) {
        if (op->getNumRegions() > 0)
          return;
        Derivation derivation = derive(op);
        for (Value result : op->getResults())
          learn(result, derivation);
      });
}

bool Tracker::sweep() {
  hasLearnt = false;
  kernel.launch.walk<WalkOrder::PreOrder>([&](Operation *op) { follow(op); });
  return hasLearnt;
}

DenseMap<Value, Derivation> mgpu::findDerivations(Kernel &kernel) {
  Tracker tracker(kernel);
  while (tracker.sweep())
    continue;
  return std::move(tracker.known);
}
