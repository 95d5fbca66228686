//===- MatrixDescriptor.cpp - MMA operands in shared memory ---------------===//
//
// A matrix is made of atoms of eight rows, each as wide as the swizzle. The
// descriptor says how far apart the atoms are.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/MatrixDescriptor.h"

#include "Model/Block.h"
#include "Units/Accesses/Addresses.h"

using namespace mgpu::rt;

static constexpr int64_t atomRows = 8;
static constexpr int64_t descriptorUnit = 16;

static int64_t getByteField(uint64_t bits, int shift) {
  return static_cast<int64_t>(bits >> shift & 0x3FFF) * descriptorUnit;
}

MatrixDescriptor::MatrixDescriptor(uint64_t bits, int64_t swizzle)
    : start(getByteField(bits, 0)), leadingOffset(getByteField(bits, 16)),
      strideOffset(getByteField(bits, 32)), swizzle(swizzle),
      baseOffset(static_cast<int64_t>(bits >> 49 & 7)) {}

static int getBits(const MatrixFormat &format) {
  return format.storageBits ? format.storageBits : getInfo(format.type).bits;
}

bool MatrixDescriptor::isContinuedBy(Agent &agent, const MatrixDescriptor &next,
                                     MatrixFormat &format) const {
  constexpr int64_t stepBytes = 32;
  auto findBuffer = [&, block = uint64_t{1} * agent.block.rank](int64_t byte) {
    return resolve(agent, block << rankShift | byte, StateSpace::Shared).buffer;
  };
  if (findBuffer(start) != findBuffer(next.start))
    return false;
  MatrixDescriptor expected = *this;
  int64_t taken = format.k * getBits(format) / 8;
  if (!format.isKMajor) {
    expected.start +=
        format.k / atomRows * (swizzle != 0 ? strideOffset : leadingOffset);
  } else if (swizzle == 0) {
    expected.start += taken / descriptorUnit * leadingOffset;
  } else if ((start % swizzle) + taken + stepBytes <= swizzle) {
    expected.start += taken;
  } else {
    int64_t stride = taken == swizzle ? next.start - start : format.rowStride;
    expected.start += (taken / swizzle * stride) + (taken % swizzle);
    if (start % swizzle != 0 || stride <= 0 ||
        stride % (atomRows * swizzle) != 0 || expected != next)
      return false;
    format.rowStride = stride;
  }
  return expected == next;
}

/// Takes the strides within an atom and between two.
static Dim spanAtoms(int64_t size, int64_t within, int64_t atom,
                     int64_t between) {
  if (size <= atom)
    return {size, 0, size, within};
  return {size, 0, size, within, atom, between};
}

/// Returns the dimensions along M or N, and along K.
static std::array<Dim, 2> layOutMatrix(const MatrixDescriptor &descriptor,
                                       const MatrixFormat &format) {
  int bits = getBits(format);
  int64_t width = std::max(descriptor.swizzle, descriptorUnit) * 8 / bits;
  int64_t leading = descriptor.leadingOffset * 8 / bits;
  int64_t stride = descriptor.strideOffset * 8 / bits;
  bool isSwizzled = descriptor.swizzle != 0;
  if (format.isKMajor)
    return {spanAtoms(format.rows, width, atomRows, stride),
            spanAtoms(format.k, 1, width,
                      isSwizzled ? format.rowStride * 8 / bits : leading)};
  return {spanAtoms(format.rows, 1, width, isSwizzled ? leading : stride),
          spanAtoms(format.k, width, atomRows, isSwizzled ? stride : leading)};
}

static View viewAtoms(Agent &agent, const MatrixDescriptor &descriptor,
                      const MatrixFormat &format, std::optional<int> rank,
                      const std::array<Dim, 2> &dims) {
  // A view's pattern is tied to the address. It has one phase for each 128
  // bytes of an atom, so a base offset that is a multiple of those does
  // nothing.
  int64_t phases = descriptor.swizzle / descriptorUnit;
  if (phases != 0 && descriptor.baseOffset % phases != 0)
    agent.halt(Check::NotModelled, "a matrix descriptor with a base offset of ",
               descriptor.baseOffset, " is not modelled");
  int64_t width = descriptor.swizzle, rowBytes = format.k * getBits(format) / 8;
  if (width != 0 && format.isKMajor && format.rowStride == 0 &&
      (descriptor.start % width) + rowBytes > width)
    agent.halt(Check::NotModelled, "an operand that takes ", rowBytes,
               " bytes along K from byte ", descriptor.start % width,
               " of a swizzled row of ", width,
               " is not modelled: PTX does not say where it goes on");
  uint64_t block = rank.value_or(agent.block.rank);
  Pointer start = resolve(agent, block << rankShift | descriptor.start,
                          StateSpace::Cluster);
  return viewAt(agent, start, format.type, dims, descriptor.swizzle,
                format.storageBits);
}

View mgpu::rt::viewMatrixA(Agent &agent, const MatrixDescriptor &descriptor,
                           const MatrixFormat &format,
                           std::optional<int> rank) {
  return viewAtoms(agent, descriptor, format, rank,
                   layOutMatrix(descriptor, format));
}

View mgpu::rt::viewMatrixB(Agent &agent, const MatrixDescriptor &descriptor,
                           const MatrixFormat &format,
                           std::optional<int> rank) {
  auto [n, k] = layOutMatrix(descriptor, format);
  return viewAtoms(agent, descriptor, format, rank, {k, n});
}
