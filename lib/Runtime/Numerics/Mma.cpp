//===- Mma.cpp - The arithmetic of a tensor core --------------------------===//
//
// Every type is unpacked to f32. Operands convert exactly, and so do sums of up
// to 256 products of 8-bit integers.
//
//===----------------------------------------------------------------------===//

#include "Numerics/Mma.h"

#include "Numerics/Items.h"
#include "Numerics/Simd.h"

#include <algorithm>
#include <cmath>

using namespace mgpu::rt;

static constexpr int64_t exactIntegerK = 256;

static Pool::Lease leaseFloats(Pool &scratch, int64_t count) {
  return scratch.lease(count * static_cast<int64_t>(sizeof(float)));
}

static int64_t padColumns(int64_t columns) {
  return (columns + gemmColumnUnit - 1) / gemmColumnUnit * gemmColumnUnit;
}

/// Converts an operand to row-major floats, `stride` to a row.
static Pool::Lease unpackRows(const MmaOperand &operand, int64_t rows,
                              int64_t columns, int64_t stride, Pool &scratch) {
  Pool::Lease lease = leaseFloats(scratch, rows * stride);
  auto *values = lease.as<float>();
  if (operand.transposed) {
    // A few columns at a time stay in the first-level cache.
    constexpr int64_t narrow = 16;
    int64_t itemBytes = getInfo(operand.type).itemBytes();
    int64_t width = itemBytes > 1 ? narrow : columns;
    Pool::Lease byColumn = leaseFloats(scratch, rows * width);
    for (int64_t column = 0; column < columns; column += width) {
      int64_t count = std::min(width, columns - column);
      decodeOperands(operand.type, operand.items + (column * rows * itemBytes),
                     byColumn.as<float>(), rows * count);
      // NOLINTNEXTLINE(readability-suspicious-call-argument)
      transposeFloats(byColumn.as<float>(), count, rows, values + column,
                      stride);
    }
  } else if (getInfo(operand.type).itemBytes() > 1 && stride != columns) {
    int64_t rowBytes = columns * getInfo(operand.type).itemBytes();
    for (int64_t row = 0; row < rows; ++row)
      decodeOperands(operand.type, operand.items + (row * rowBytes),
                     values + (row * stride), columns);
  } else {
    // One call, since a byte-sized type may build a table for each.
    decodeOperands(operand.type, operand.items, values, rows * columns);
    for (int64_t row = rows - 1; row > 0 && stride != columns; --row)
      std::memmove(values + (row * stride), values + (row * columns),
                   columns * sizeof(float));
  }
  int64_t readColumns = std::min(padColumns(columns), stride);
  for (int64_t row = 0; row < rows && readColumns > columns; ++row)
    std::fill_n(values + (row * stride) + columns, readColumns - columns, 0.0F);
  return lease;
}

/// A power of two would put a whole panel of B in a few cache sets.
static int64_t getUnpackedStride(int64_t columns) {
  int64_t padded = padColumns(columns);
  return padded + (padded % 128 == 0 ? gemmColumnUnit : 0);
}

Pool::Lease mgpu::rt::unpack(const MmaOperand &operand, int64_t rows,
                             int64_t columns, Pool &scratch) {
  return unpackRows(operand, rows, columns, getUnpackedStride(columns),
                    scratch);
}

/// Returns where along K, counted through all rows, a stored element of a
/// sparse A belongs. A nibble holds two positions, in quarters of its chunk. A
/// chunk of two has one element, which takes both.
static int64_t placeSparse(const MmaOperand &a, int64_t chunk, int64_t i) {
  int64_t perPosition = std::max<int64_t>(a.chunk / 4, 1);
  auto nibble = static_cast<int64_t>(a.metadata[chunk]);
  int64_t position = (nibble >> (2 * (i / perPosition))) & 3;
  return (chunk * a.chunk) + (position * a.chunk / 4) + (i % perPosition);
}

static Pool::Lease unpackSparse(const MmaOperand &a, int64_t m, int64_t k,
                                Pool &scratch) {
  Pool::Lease stored = unpackRows(a, m, k / 2, k / 2, scratch);
  Pool::Lease full = leaseFloats(scratch, m * k);
  std::fill_n(full.as<float>(), m * k, 0.0F);
  int64_t kept = a.chunk / 2;
  for (int64_t chunk = 0; chunk < m * k / a.chunk; ++chunk)
    for (int64_t i = 0; i < kept; ++i)
      full.as<float>()[placeSparse(a, chunk, i)] =
          stored.as<float>()[(chunk * kept) + i];
  return full;
}

static void applyScales(const Mma &mma, float *a, float *b, int64_t bStride) {
  int64_t run = mma.a.scaleRun;
  int64_t runs = mma.k / run;
  for (int64_t index = 0; index < mma.m * runs; ++index)
    for (int64_t i = 0; i < run; ++i)
      a[(index * run) + i] *= mma.a.scales[index];
  for (int64_t k = 0; k < mma.k; ++k) {
    const float *scales = mma.b.scales + (k / run);
    for (int64_t column = 0; column < mma.n; ++column)
      b[(k * bStride) + column] *= scales[column * runs];
  }
}

bool mgpu::rt::isComputable(ElementType a, ElementType b, ElementType result) {
  auto convertsExactly = [](const ElementInfo &info) {
    return info.bits <= (info.kind == NumberKind::Float ? 32 : 8);
  };
  return convertsExactly(getInfo(a)) && convertsExactly(getInfo(b)) &&
         (result == ElementType::F32 || result == ElementType::F16 ||
          result == ElementType::I32);
}

static uint16_t encodeHalf(double value) {
  return std::isnan(value) ? INT16_MAX : encodeFloat(ElementType::F16, value);
}

/// Adds one row of partial sums to the result.
static void addRow(const Mma &mma, int64_t row, const float *sums) {
  if (mma.resultType == ElementType::F32) {
    float *result =
        reinterpret_cast<float *>(mma.result) + (row * mma.resultStride);
    for (int64_t i = 0; i < mma.n; ++i)
      result[i] = makeNaNCanonical(result[i] + sums[i]);
  } else if (mma.resultType == ElementType::F16) {
    auto *result =
        reinterpret_cast<uint16_t *>(mma.result) + (row * mma.resultStride);
    for (int64_t i = 0; i < mma.n; ++i)
      result[i] = encodeHalf(decode(ElementType::F16, result[i]) + sums[i]);
  } else {
    auto *result =
        reinterpret_cast<int32_t *>(mma.result) + (row * mma.resultStride);
    for (int64_t i = 0; i < mma.n; ++i) {
      int64_t sum = int64_t{result[i]} + static_cast<int32_t>(sums[i]);
      result[i] = static_cast<int32_t>(
          mma.saturate ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

static int64_t getChunkK(const Mma &mma) {
  if (mma.resultType == ElementType::F16 || mma.saturate)
    return mma.instructionK;
  return mma.resultType == ElementType::I32 ? exactIntegerK : mma.k;
}

/// Returns the part of a product that takes `count` of K, from `first` on.
static Gemm sliceK(Gemm gemm, int64_t first, int64_t count) {
  gemm.k = std::min(count, gemm.k - first);
  gemm.a += first;
  gemm.b += first * gemm.bStride;
  return gemm;
}

/// Sums each `chunk` of K from zero, with `sum`, and then adds it to the
/// result.
template <typename Sum>
static void addChunks(const Mma &mma, Gemm gemm, int64_t chunk, Pool &scratch,
                      Sum sum) {
  const ElementInfo &result = getInfo(mma.resultType);
  for (int64_t row = 0; row < mma.m && !mma.accumulate; ++row)
    fillItems(result,
              mma.result + (row * mma.resultStride * result.itemBytes()), mma.n,
              0);
  Pool::Lease sums = leaseFloats(scratch, mma.m * gemm.n);
  gemm.c = sums.as<float>();
  gemm.cStride = gemm.n;
  gemm.accumulate = false;
  for (int64_t k = 0; k < mma.k; k += chunk) {
    sum(sliceK(gemm, k, chunk));
    for (int64_t row = 0; row < mma.m; ++row)
      addRow(mma, row, gemm.c + (row * gemm.n));
  }
}

/// Takes the even pairs along K first, and then the odd ones.
static void multiplyByPairs(Gemm gemm, const Summation &summation,
                            Pool &scratch) {
  Pool::Lease a = leaseFloats(scratch, gemm.m * gemm.k);
  Pool::Lease b = leaseFloats(scratch, gemm.k * gemm.n);
  int64_t next = 0;
  for (int64_t parity : {0, 1})
    for (int64_t k = 0; k < gemm.k; ++k) {
      if (k / 2 % 2 != parity)
        continue;
      for (int64_t row = 0; row < gemm.m; ++row)
        a.as<float>()[(row * gemm.k) + next] = gemm.a[(row * gemm.aStride) + k];
      std::copy_n(gemm.b + (k * gemm.bStride), gemm.n,
                  b.as<float>() + (next++ * gemm.n));
    }
  gemm.a = a.as<float>();
  gemm.aStride = gemm.k;
  gemm.b = b.as<float>();
  gemm.bStride = gemm.n;
  multiplyFused(gemm, summation, scratch);
}

/// For a result that is not whole vectors of f32 as it lies.
static void multiplyFusedInCopy(const Mma &mma, Gemm gemm,
                                const Summation &summation, Pool &scratch) {
  Pool::Lease sums = leaseFloats(scratch, mma.m * gemm.n);
  gemm.c = sums.as<float>();
  gemm.cStride = gemm.n;
  std::fill_n(gemm.c, mma.m * gemm.n, 0.0F);
  bool isHalf = mma.resultType == ElementType::F16;
  int64_t rowBytes = mma.resultStride * getInfo(mma.resultType).itemBytes();
  for (int64_t row = 0; row < mma.m; ++row) {
    const std::byte *items = mma.result + (row * rowBytes);
    if (isHalf)
      decodeOperands(ElementType::F16, items, gemm.c + (row * gemm.n), mma.n);
    else
      std::memcpy(gemm.c + (row * gemm.n), items, mma.n * sizeof(float));
  }
  multiplyFused(gemm, summation, scratch);
  for (int64_t row = 0; row < mma.m; ++row) {
    std::byte *items = mma.result + (row * rowBytes);
    const float *values = gemm.c + (row * gemm.n);
    if (isHalf)
      std::transform(values, values + mma.n,
                     reinterpret_cast<uint16_t *>(items), encodeHalf);
    else
      std::memcpy(items, values, mma.n * sizeof(float));
  }
}

/// `gemm` has the factors, and this gives it a result.
static void multiplyUnpacked(const Mma &mma, Gemm gemm,
                             const std::optional<MmaModel> &model,
                             Pool &scratch) {
  gemm.c = reinterpret_cast<float *>(mma.result);
  gemm.cStride = mma.resultStride;
  bool isInPlace = mma.resultType == ElementType::F32 && gemm.n == mma.n;
  if (!model && isInPlace)
    multiply(gemm);
  else if (!model)
    addChunks(mma, gemm, getChunkK(mma), scratch, multiply);
  else if (model->isEmulated)
    addChunks(mma, gemm, mma.instructionK, scratch, [&](const Gemm &part) {
      multiplyByPairs(part, model->summation, scratch);
    });
  else if (isInPlace)
    multiplyFused(gemm, model->summation, scratch);
  else
    multiplyFusedInCopy(mma, gemm, model->summation, scratch);
}

static bool isFiniteB(const Gemm &gemm) {
  bool isFinite = true;
  for (int64_t k = 0; k < gemm.k; ++k)
    for (int64_t column = 0; column < gemm.n; ++column)
      isFinite &= std::isfinite(gemm.b[(k * gemm.bStride) + column]);
  return isFinite;
}

/// An element that a sparse A leaves out is no zero, which would make a NaN of
/// an infinity. So here each row gets only the rows of B that it picks.
static void multiplyPickedRows(const Mma &mma, const Gemm &gemm,
                               const std::optional<MmaModel> &model,
                               Pool &scratch) {
  Pool::Lease picked = leaseFloats(scratch, gemm.k * gemm.bStride);
  int64_t chunks = mma.k / mma.a.chunk;
  Mma one = mma;
  Gemm part = gemm;
  one.m = part.m = 1;
  part.b = picked.as<float>();
  for (int64_t row = 0; row < mma.m; ++row) {
    std::fill_n(picked.as<float>(), gemm.k * gemm.bStride, 0.0F);
    for (int64_t chunk = row * chunks; chunk < (row + 1) * chunks; ++chunk)
      for (int64_t i = 0; i < mma.a.chunk / 2; ++i) {
        int64_t start = placeSparse(mma.a, chunk, i) % mma.k * gemm.bStride;
        std::copy_n(gemm.b + start, gemm.n, picked.as<float>() + start);
      }
    multiplyUnpacked(one, part, model, scratch);
    part.a += gemm.aStride;
    one.result += mma.resultStride * getInfo(mma.resultType).itemBytes();
  }
}

void mgpu::rt::compute(const Mma &mma, const std::optional<MmaModel> &model,
                       Pool &scratch) {
  int64_t aStride = mma.a.unpacked ? getUnpackedStride(mma.k) : mma.k;
  int64_t bStride = getUnpackedStride(mma.n);
  Pool::Lease a, b;
  if (mma.a.metadata)
    a = unpackSparse(mma.a, mma.m, mma.k, scratch);
  else if (!mma.a.unpacked)
    a = unpackRows(mma.a, mma.m, mma.k, aStride, scratch);
  if (!mma.b.unpacked)
    b = unpack(mma.b, mma.k, mma.n, scratch);
  const float *left = mma.a.unpacked ? mma.a.unpacked : a.as<float>();
  const float *right = mma.b.unpacked ? mma.b.unpacked : b.as<float>();
  if (mma.a.scales)
    applyScales(mma, a.as<float>(), b.as<float>(), bStride);
  if (mma.negate) {
    // A may be shared with other MMAs.
    Pool::Lease negated = leaseFloats(scratch, mma.m * aStride);
    for (int64_t row = 0; row < mma.m; ++row)
      std::transform(left + (row * aStride), left + (row * aStride) + mma.k,
                     negated.as<float>() + (row * aStride), std::negate());
    a = std::move(negated);
    left = a.as<float>();
  }
  Gemm gemm{.m = mma.m,
            .n = padColumns(mma.n),
            .k = mma.k,
            .a = left,
            .aStride = aStride,
            .b = right,
            .bStride = bStride,
            .accumulate = mma.accumulate};
  if (mma.a.metadata && !isFiniteB(gemm))
    multiplyPickedRows(mma, gemm, model, scratch);
  else
    multiplyUnpacked(mma, gemm, model, scratch);
}
