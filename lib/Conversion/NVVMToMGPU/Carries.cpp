//===- Carries.cpp - Spells out arithmetic with a carry -------------------===//
//
// A GPU subtracts by adding the complement, so after a subtraction its flag is
// the opposite of the borrow. That shows only where code mixes the two.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Rewriter.h"
#include "mgpu/Ptx/Grammar.h"

#include "llvm/ADT/STLExtras.h"

namespace mgpu::ptx {

bool readsCarry(const Instruction &instruction) {
  return instruction.opcode.is(Op::Addc, Op::Subc, Op::Madc);
}

bool writesCarry(const Instruction &instruction) {
  return instruction.opcode.has("cc");
}

static bool isWellFormed(const Instruction &instruction) {
  size_t inputs = instruction.opcode.is(Op::Mad, Op::Madc) ? 3 : 2;
  return instruction.operands.size() == inputs + 1 &&
         matchForms(instruction.opcode, inputs).archs.any();
}

static void expandCarry(Rewriter &rewriter, const Instruction &instruction,
                        const Operand &carry) {
  const Opcode &opcode = instruction.opcode;
  const std::vector<Operand> &operands = instruction.operands;
  unsigned bits = opcode.has("u64") || opcode.has("s64") ? 64 : 32;
  auto compute = [&](const char *name, std::vector<Operand> sources) {
    return rewriter.compute(name + llvm::Twine(bits), bits, std::move(sources));
  };
  bool subtracts = opcode.is(Op::Sub, Op::Subc);
  Operand left = operands[1], right = operands.back();
  if (opcode.is(Op::Mad, Op::Madc)) {
    bool isSigned = opcode.has("s32") || opcode.has("s64");
    const char *high = isSigned ? "mul.hi.s" : "mul.hi.u";
    left = compute(opcode.has("hi") ? high : "mul.lo.u", {left, operands[2]});
  }
  if (subtracts)
    right = compute("not.b", {right});
  Operand partial = compute("add.u", {left, right});
  Operand sum = compute(
      "add.u",
      {partial, readsCarry(instruction) ? carry : makeInteger(subtracts)});
  if (writesCarry(instruction)) {
    auto isBelow = [&](const Operand &one, const Operand &other) {
      return rewriter.compute("setp.lt.u" + llvm::Twine(bits), 1, {one, other});
    };
    Operand wraps = rewriter.compute(
        "or.pred", 1, {isBelow(partial, left), isBelow(sum, partial)});
    rewriter.add("selp.u32", {carry, makeInteger(1), makeInteger(0), wraps});
  }
  rewriter.add("mov.b" + llvm::Twine(bits), {operands[0], sum});
}

void expandCarries(Body &body, unsigned carry) {
  auto usesCarry = [](const Instruction &instruction) {
    return (readsCarry(instruction) || writesCarry(instruction)) &&
           isWellFormed(instruction);
  };
  if (llvm::none_of(body.instructions, usesCarry))
    return;
  Rewriter rewriter(body);
  rewriter.run([&](const Instruction &instruction) {
    if (usesCarry(instruction))
      expandCarry(rewriter, instruction, makeRegister(carry));
    else
      rewriter.keep(instruction);
  });
}

} // namespace mgpu::ptx
