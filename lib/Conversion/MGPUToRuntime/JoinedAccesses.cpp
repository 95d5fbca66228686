//===- JoinedAccesses.cpp - The elements of a vector as one op ------------===//
//
// A vector that is aligned only to its elements takes an instruction for each.
// Mostly its address is aligned after all, and the runtime can then check far
// fewer accesses. So they become one op, which still means what they do.
//
//===----------------------------------------------------------------------===//

#include "MGPUToRuntime/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mgpu;

/// Splits off the constants that have been added to an address.
static std::pair<Value, uint64_t> splitAddress(Value address) {
  uint64_t offset = 0;
  APInt added;
  for (arith::AddIOp sum; (sum = address.getDefiningOp<arith::AddIOp>()) &&
                          matchPattern(sum.getRhs(), m_ConstantInt(&added));
       address = sum.getLhs())
    offset += added.getSExtValue();
  return {address, offset};
}

/// Returns the bytes of a plain access to one element, or else zero.
static unsigned getElementBytes(PtxOp op) {
  StringRef rest = op.getOpcode();
  unsigned bits = 0;
  bool loads = rest.consume_front("ld");
  if (!loads && !rest.consume_front("st"))
    return 0;
  (void)(rest.consume_front(".shared") || rest.consume_front(".global"));
  bool isPlain = rest.consume_front(".b") && !rest.getAsInteger(10, bits) &&
                 op.getNumResults() == (loads ? 1 : 0) &&
                 op.getNumOperands() == (loads ? 1 : 2);
  return isPlain ? bits / 8 : 0;
}

/// Returns `first` and the accesses that continue it, a power of two in all.
static SmallVector<PtxOp> findElements(PtxOp first) {
  constexpr size_t mostElements = 8, mostBytes = 16;
  unsigned bytes = getElementBytes(first);
  SmallVector<PtxOp> elements = {first};
  if (bytes == 0)
    return elements;
  auto [base, offset] = splitAddress(first.getOperand(0));
  for (Operation *op = first->getNextNode();
       op && elements.size() < std::min(mostElements, mostBytes / bytes);
       op = op->getNextNode()) {
    if (llvm::any_of(op->getOperands(), [&](Value input) {
          return llvm::is_contained(elements, input.getDefiningOp<PtxOp>());
        }))
      break;
    if (op->getNumRegions() == 0 && isPure(op))
      continue;
    auto next = dyn_cast<PtxOp>(op);
    if (!next || next.getOpcodeAttr() != first.getOpcodeAttr() ||
        next.getLoc() != first.getLoc() || getElementBytes(next) == 0 ||
        splitAddress(next.getOperand(0)) !=
            std::pair(base, offset + (elements.size() * bytes)))
      break;
    elements.push_back(next);
  }
  elements.truncate(llvm::bit_floor(elements.size()));
  return elements;
}

static void join(ArrayRef<PtxOp> elements) {
  PtxOp first = elements.front();
  SmallVector<Value> inputs = {first.getOperand(0)}, outputs;
  for (PtxOp element : elements) {
    llvm::append_range(inputs, element.getInputs().drop_front());
    llvm::append_range(outputs, element.getResults());
  }
  OpBuilder builder(elements.back());
  std::string opcode =
      (first.getOpcode() + ".v" + Twine(elements.size()) + ".<joined>").str();
  auto joined = PtxOp::create(builder, first.getLoc(),
                              ValueRange(outputs).getTypes(), opcode, inputs);
  for (auto [output, result] : llvm::zip(outputs, joined.getResults()))
    output.replaceAllUsesWith(result);
  for (PtxOp element : elements)
    element.erase();
}

void mgpu::joinAccesses(ModuleOp module) {
  SmallVector<SmallVector<PtxOp>> vectors;
  DenseSet<Operation *> taken;
  module.walk([&](PtxOp op) {
    if (taken.contains(op) || !op->getParentOfType<LaunchLanesOp>())
      return;
    if (SmallVector<PtxOp> elements = findElements(op); elements.size() > 1)
      taken.insert_range(vectors.emplace_back(std::move(elements)));
  });
  llvm::for_each(vectors, join);
}
