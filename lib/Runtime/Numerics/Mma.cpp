//===- Mma.cpp - The arithmetic of a tensor core --------------------------===//
//
// Every type runs on one f32 GEMM. Operands convert to f32 exactly, and so do
// sums of up to 256 products of 8-bit integers.
//
//===----------------------------------------------------------------------===//

#include "Numerics/Mma.h"

#include "Numerics/Items.h"
#include "Numerics/Simd.h"

#include <algorithm>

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

/// A nibble holds two positions, in quarters of its chunk. A chunk of two has
/// one element, which takes both.
static Pool::Lease unpackSparse(const MmaOperand &a, int64_t m, int64_t k,
                                Pool &scratch) {
  Pool::Lease stored = unpackRows(a, m, k / 2, k / 2, scratch);
  Pool::Lease full = leaseFloats(scratch, m * k);
  std::fill_n(full.as<float>(), m * k, 0.0F);
  int64_t kept = a.chunk / 2;
  int64_t perPosition = std::max<int64_t>(a.chunk / 4, 1);
  for (int64_t chunk = 0; chunk < m * k / a.chunk; ++chunk) {
    auto nibble = static_cast<int64_t>(a.metadata[chunk]);
    for (int64_t i = 0; i < kept; ++i) {
      int64_t position = (nibble >> (2 * (i / perPosition))) & 3;
      full.as<float>()[(chunk * a.chunk) + (position * a.chunk / 4) +
                       (i % perPosition)] =
          stored.as<float>()[(chunk * kept) + i];
    }
  }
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

/// Adds one row of partial sums to the result.
static void addRow(const Mma &mma, int64_t row, const float *sums) {
  if (mma.resultType == ElementType::F32) {
    float *result =
        reinterpret_cast<float *>(mma.result) + (row * mma.resultStride);
    for (int64_t i = 0; i < mma.n; ++i)
      result[i] += sums[i];
  } else if (mma.resultType == ElementType::F16) {
    auto *result =
        reinterpret_cast<uint16_t *>(mma.result) + (row * mma.resultStride);
    for (int64_t i = 0; i < mma.n; ++i)
      result[i] = encodeFloat(ElementType::F16,
                              decode(ElementType::F16, result[i]) + sums[i]);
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

void mgpu::rt::compute(const Mma &mma, Pool &scratch) {
  int64_t paddedN = padColumns(mma.n);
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
            .n = paddedN,
            .k = mma.k,
            .a = left,
            .aStride = aStride,
            .b = right,
            .bStride = bStride,
            .c = reinterpret_cast<float *>(mma.result),
            .cStride = mma.resultStride,
            .accumulate = mma.accumulate};
  if (mma.resultType == ElementType::F32 && paddedN == mma.n) {
    multiply(gemm);
    return;
  }

  const ElementInfo &result = getInfo(mma.resultType);
  for (int64_t row = 0; row < mma.m && !mma.accumulate; ++row)
    fillItems(result,
              mma.result + (row * mma.resultStride * result.itemBytes()), mma.n,
              0);
  Pool::Lease sums = leaseFloats(scratch, mma.m * paddedN);
  gemm.c = sums.as<float>();
  gemm.cStride = paddedN;
  gemm.accumulate = false;
  int64_t chunk = getChunkK(mma);
  for (int64_t k = 0; k < mma.k; k += chunk) {
    gemm.k = std::min(chunk, mma.k - k);
    gemm.a = left + k;
    gemm.b = right + (k * bStride);
    multiply(gemm);
    for (int64_t row = 0; row < mma.m; ++row)
      addRow(mma, row, gemm.c + (row * paddedN));
  }
}
