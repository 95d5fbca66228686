//===- Tcgen05Descriptors.cpp - Blackwell's matrix descriptors ------------===//

#include "Entry/Instructions/Tcgen05.h"
#include "Units/OpLimits.h"

#include <bit>

using namespace mgpu::rt;

static int64_t decodeSwizzle(Agent &agent, uint64_t mode) {
  switch (mode) {
  case 0:
    return 0;
  case 1:
    agent.halt(Check::NotModelled,
               "the swizzle of 128 bytes with atoms of 32 is not modelled");
  case 2:
    return 128;
  case 4:
    return 64;
  case 6:
    return 32;
  default:
    agent.halt(Check::OperandLayout,
               "the swizzle in a matrix descriptor is 0, 1, 2, 4 or 6, found ",
               mode);
  }
}

/// With a K of 48 bytes a row may end before the operand does. The rest then
/// lies at the address that takes the place of the leading offset.
static View viewInTwoChunks(Agent &agent, const MatrixDescriptor &descriptor,
                            const MatrixFormat &format) {
  constexpr int64_t rowBytes = 128;
  requireFeature(agent, &Target::hasLoadReduce,
                 "a matrix descriptor with an absolute leading address");
  if (descriptor.swizzle != rowBytes || !format.isKMajor)
    agent.halt(Check::OperandLayout,
               "a matrix descriptor with an absolute leading address needs the "
               "swizzle of 128 bytes, and an operand that is not transposed");
  int bits =
      format.storageBits ? format.storageBits : getInfo(format.type).bits;
  int64_t rowLength = rowBytes * 8 / bits;
  int64_t phase = descriptor.start % rowBytes * 8 / bits;
  if (phase + format.k <= rowLength)
    return viewMatrixA(agent, descriptor, format);
  if (format.k * bits != int64_t{48} * 8)
    agent.halt(Check::OperandLayout,
               "only an operand with a K of 48 bytes may go on at an absolute "
               "leading address, found ",
               format.k * bits / 8, " bytes");

  MatrixFormat part = format;
  part.k = rowLength - phase;
  View view = viewMatrixA(agent, descriptor, part);
  MatrixDescriptor second = descriptor;
  second.start = descriptor.leadingOffset;
  part.k = format.k - part.k;
  View rest = viewMatrixA(agent, second, part);
  if (rest.buffer != view.buffer)
    agent.halt(Check::NotModelled, "an operand that starts in '",
               view.buffer->name, "' and goes on in '", rest.buffer->name,
               "' is not modelled");
  view.offset -= phase;
  view.storage[1] = {.extent = format.k,
                     .size = format.k,
                     .tile = rowLength,
                     .tileStride = rest.offset - view.offset,
                     .phase = phase};
  return view;
}

bool mgpu::rt::continuesMatrix(Agent &agent, uint64_t bits,
                               MatrixFormat &format, uint64_t next) {
  constexpr int firstModeBit = 46;
  if ((bits ^ next) >> firstModeBit != 0 || (bits & hasAbsoluteAddress))
    return false;
  int64_t swizzle = decodeSwizzle(agent, bits >> 61);
  return MatrixDescriptor(bits, swizzle)
      .isContinuedBy(agent, MatrixDescriptor(next, swizzle), format);
}

View mgpu::rt::viewDescribed(Agent &agent, uint64_t bits,
                             const MatrixFormat &format) {
  if ((bits >> 46 & 1) == 0)
    agent.report(Check::DescriptorVersion,
                 "a matrix descriptor of tcgen05 must set bit 46");
  constexpr uint64_t reserved = uint64_t{0xFF} << 53 | uint64_t{3} << 47;
  if ((bits & reserved) != 0)
    agent.halt(Check::OperandLayout,
               "a matrix descriptor sets the reserved bit ",
               std::countr_zero(bits & reserved));
  MatrixDescriptor descriptor(bits, decodeSwizzle(agent, bits >> 61));
  return bits & hasAbsoluteAddress ? viewInTwoChunks(agent, descriptor, format)
                                   : viewMatrixA(agent, descriptor, format);
}
