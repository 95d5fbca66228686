//===- WgmmaLimits.cpp - What hardware allows a wgmma ---------------------===//

#include "Units/TensorCores/WgmmaLimits.h"

#include "Units/Control/RegisterPool.h"
#include "Units/TensorCores/MmaOperands.h"

using namespace mgpu::rt;

namespace {
/// A and B may be either operand type, in any pairing.
struct TypeRow {
  std::array<ElementType, 2> operands;
  std::array<ElementType, 2> accumulators;
};
} // namespace

static bool isHardwareTyping(ElementType a, ElementType b, ElementType acc) {
  using enum ElementType;
  static constexpr std::array<TypeRow, 5> rows = {{
      {{F16, F16}, {F32, F16}},
      {{BF16, BF16}, {F32, F32}},
      {{F32, F32}, {F32, F32}},
      {{F8E4M3FN, F8E5M2}, {F32, F16}},
      {{I8, U8}, {I32, I32}},
  }};
  return std::ranges::any_of(rows, [&](const TypeRow &row) {
    return std::ranges::count(row.operands, a) > 0 &&
           std::ranges::count(row.operands, b) > 0 &&
           std::ranges::count(row.accumulators, acc) > 0;
  });
}

static void checkTypes(Context &context, ElementType a, ElementType b,
                       ElementType acc) {
  if (isHardwareTyping(a, b, acc))
    return;
  context.report(Check::WgmmaTypes,
                 "wgmma takes f16 or fp8 into f32 or f16, bf16 "
                 "or tf32 into f32, and 8-bit integers into i32; found ",
                 getInfo(a).name, " and ", getInfo(b).name, " into ",
                 getInfo(acc).name);
  if (!isComputable(a, b, acc) || getInfo(a).bits < 8)
    throw Halt();
}

/// Returns false after a finding.
static bool checkWgmmaShape(Context &context, const WgmmaForm &form) {
  constexpr int64_t maxN = 256;
  auto [a, b, acc, m, n, k] = form;
  int64_t unitK = getInstructionK(a);
  bool isInteger = getInfo(acc).kind != NumberKind::Float;
  int64_t unitN = isInteger && n > 32 ? 16 : 8;
  if (m % wgmmaM != 0)
    context.report(Check::WgmmaShape, "wgmma needs M to be a multiple of ",
                   wgmmaM, ", found ", m);
  else if (n > maxN || n % unitN != 0)
    context.report(Check::WgmmaShape, "wgmma needs N to be a multiple of ",
                   unitN, " up to ", maxN, ", found ", n);
  else if (k % unitK != 0)
    context.report(Check::WgmmaShape, "wgmma on ", getInfo(a).name,
                   " needs K to be a multiple of ", unitK, ", found ", k);
  else
    return true;
  return false;
}

void mgpu::rt::checkWgmmaTransposition(Context &context, const View &operand,
                                       int kDim) {
  if (operand[kDim].stride != 1 && operand.buffer->bits() != 16)
    context.report(Check::WgmmaTranspose,
                   "wgmma can transpose only 16-bit operands, so '",
                   operand.buffer->name, "' of ", operand.element().name,
                   " must be contiguous along K");
}

void mgpu::rt::checkWgmmaOperand(Agent &agent, const View &operand, int kDim) {
  if (operand.buffer->space == Space::Shared && !operand.overhangs() &&
      checkOperandLayout(agent, operand, kDim, "wgmma"))
    checkWgmmaTransposition(agent, operand, kDim);
}

/// Only at these places does a slice give each thread whole fragments.
static void checkRegisterStart(Agent &agent, const View &view) {
  constexpr int64_t fragmentColumns = 8;
  if (view.buffer->space != Space::Registers || view.overhangs())
    return;
  RegisterBox box(view);
  if (box.row % wgmmaM != 0 || box.column % fragmentColumns != 0)
    agent.report(
        Check::WgmmaShape, "wgmma needs registers to start at a multiple of ",
        wgmmaM, " rows and ", fragmentColumns, " columns, but this slice of '",
        view.buffer->name, "' starts at [", box.row, ", ", box.column, "]");
}

void mgpu::rt::requireWgmma(Context &context) {
  const Target &target = context.getTarget();
  if (!target.hasWgmma)
    context.report(Check::WgmmaTarget, "wgmma exists only on sm_90a, not on ",
                   target.name);
}

bool mgpu::rt::checkWgmmaCompiles(Context &context, const WgmmaForm &form) {
  requireWgmma(context);
  checkTypes(context, form.a, form.b, form.acc);
  return checkWgmmaShape(context, form);
}

void mgpu::rt::checkWgmmaForm(Agent &agent, const WgmmaForm &form) {
  if (!checkWgmmaCompiles(agent, form))
    return;
  int64_t registers =
      wgmmaM * form.n * getInfo(form.acc).bits / 32 / threadsPerWarpgroup;
  int64_t budget = agent.block.get<RegisterPool>().getBudget(agent.id);
  if (registers > budget)
    agent.report(Check::RegisterBudget, "the accumulator of one wgmma takes ",
                 registers, " registers in each thread, but ", agent.id,
                 " has a budget of ", budget);
}

void mgpu::rt::checkWgmma(Agent &agent, const View &a, const View &b,
                          const View &acc) {
  checkWgmmaForm(agent, {a.buffer->type, b.buffer->type, acc.buffer->type,
                         acc[0].extent, acc[1].extent, a[1].extent});
  checkRegisterStart(agent, acc);
  checkRegisterStart(agent, a);
  checkWgmmaOperand(agent, a, 1);
  checkWgmmaOperand(agent, b, 0);
}
