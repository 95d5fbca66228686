//===- Products.cpp - Computes an MMA as the run's options ask ------------===//

#include "Units/TensorCores/Products.h"

#include "Units/Accesses/FiniteValues.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

static int findNotFinite(const MmaOperand &operand, int64_t count) {
  return findNotFinite(operand.type, operand.items,
                       operand.metadata ? count / 2 : count);
}

/// Returns the result as a dense tile.
static Pool::Lease copyResult(Pool &pool, const Mma &mma) {
  int64_t itemBytes = getInfo(mma.resultType).itemBytes();
  Pool::Lease tile = pool.lease(mma.m * mma.n * itemBytes);
  for (int64_t row = 0; row < mma.m; ++row)
    std::copy_n(mma.result + (row * mma.resultStride * itemBytes),
                mma.n * itemBytes, tile.data() + (row * mma.n * itemBytes));
  return tile;
}

void mgpu::rt::noteUnknownBits(Context &context, std::string_view what) {
  if (context.options.numerics == Numerics::Exact)
    context.report(Check::InexactBits, "the bits of ", what,
                   " are not exact: mgpu has no confirmed model of them");
}

static std::optional<MmaModel> chooseModel(Context &context, MmaFamily family,
                                           const Mma &mma) {
  std::optional<MmaModel> model = findModel(context.options.arch, family, mma);
  if (context.options.numerics == Numerics::Fast)
    // Sums in f32 would hide what narrower ones lose.
    return model && model->summation.alignedBits < 23 ? model : std::nullopt;
  if (const char *unknown = findUnknownBits(context.options.arch, family, mma))
    noteUnknownBits(context, unknown);
  return model;
}

void mgpu::rt::runMma(Context &context, MmaFamily family, const Mma &mma) {
  Pool &pool = context.worker.pool;
  std::optional<MmaModel> model = chooseModel(context, family, mma);
  if (context.skipsValues)
    return;
  if (!context.options.stopsAtNaN)
    return compute(mma, model, pool);
  int operands = ::findNotFinite(mma.a, mma.m * mma.k) |
                 ::findNotFinite(mma.b, mma.k * mma.n);
  if (mma.accumulate)
    operands |= findNotFinite(mma.resultType, copyResult(pool, mma).data(),
                              mma.m * mma.n);
  compute(mma, model, pool);
  // A NaN in an operand has come from memory, and is first seen here.
  expectFinite(context,
               operands & HasNaN ? "an MMA on a NaN from memory" : "an MMA",
               mma.resultType, copyResult(pool, mma).data(),
               std::array{mma.m, mma.n}, operands & HasInfinity);
}

void mgpu::rt::chargeProduct(Context &context, int64_t m, int64_t n,
                             int64_t k) {
  // Sixteen multiplications take about as long as moving a byte.
  context.chargeBytes(m * n / 16 * std::min<int64_t>(k, 1 << 20));
}
