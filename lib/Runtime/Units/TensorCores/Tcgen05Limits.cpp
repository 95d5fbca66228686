//===- Tcgen05Limits.cpp - What hardware allows a tcgen05 MMA -------------===//

#include "Units/TensorCores/Tcgen05Limits.h"

#include "Units/TensorCores/MmaOperands.h"
#include "Units/TensorMemory/TmemAccesses.h"

using namespace mgpu::rt;
using enum ElementType;

int mgpu::rt::getSparseChunk(ElementType type, int storageBits) {
  if (type == F32)
    return 2;
  return storageBits == 4 ? 8 : 4;
}

namespace {
/// A `.kind` of PTX. A and B may be any of `operands`, in any pairing.
struct MmaKind {
  std::vector<ElementType> operands;
  /// The room that an element of an operand takes.
  int storageBits;
  std::vector<ElementType> accumulators;
  /// The type and the run length of each legal scaling; none for a plain MMA.
  std::vector<std::pair<ElementType, int64_t>> scalings;
};
} // namespace

static const MmaKind *findKind(const Tcgen05Mma &mma) {
  static const std::vector narrow = {F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN,
                                     F4E2M1FN};
  static const std::array<MmaKind, 7> kinds = {{
      {{F16}, 16, {F32, F16}, {}},
      {{BF16}, 16, {F32}, {}},
      {{F32}, 32, {F32}, {}},
      {{I8, U8}, 8, {I32}, {}},
      {narrow, 8, {F32, F16}, {}},
      {narrow, 8, {F32}, {{F8E8M0FNU, 32}}},
      {{F4E2M1FN},
       4,
       {F32},
       {{F8E8M0FNU, 32}, {F8E8M0FNU, 16}, {F8E4M3FN, 16}}},
  }};
  for (const MmaKind &kind : kinds) {
    auto takes = [&](const Buffer &operand) {
      return std::ranges::count(kind.operands, operand.type) > 0 &&
             operand.bits() == kind.storageBits;
    };
    if (takes(*mma.a.buffer) && takes(*mma.b.buffer) &&
        std::ranges::count(kind.accumulators, mma.acc.buffer->type) > 0 &&
        kind.scalings.empty() != mma.aScales.has_value())
      return &kind;
  }
  return nullptr;
}

static std::string describeOperand(const Buffer &operand) {
  const ElementInfo &info = getInfo(operand.type);
  if (operand.bits() == 32 && operand.isPadded())
    return concat("unpacked ", info.name);
  if (info.bits == 4)
    return concat(operand.isPadded() ? "padded " : "packed ", info.name);
  return std::string(info.name);
}

static void checkTypes(Context &context, const Tcgen05Mma &mma) {
  const MmaKind *kind = findKind(mma);
  if (!kind) {
    context.report(
        mma.aScales ? Check::ScaleLimit : Check::MmaLimit,
        mma.aScales ? "a scaled MMA takes fp8, fp6 and padded fp4, or packed "
                      "fp4 alone, into f32"
                    : "an MMA takes f16, fp8, fp6 or padded fp4 into f32 or "
                      "f16, bf16 or tf32 into f32, and 8-bit integers into i32",
        "; found ", describeOperand(*mma.a.buffer), " and ",
        describeOperand(*mma.b.buffer), " into ", mma.acc.element().name);
    if (!isComputable(mma.a.buffer->type, mma.b.buffer->type,
                      mma.acc.buffer->type))
      throw Halt();
    return;
  }
  if (!mma.aScales)
    return;
  // A scale covers as many stored elements of a sparse A as of a dense one.
  int64_t run = mma.a[1].extent / (*mma.aScales)[1].extent;
  if (std::ranges::count(kind->scalings,
                         std::pair(mma.aScales->buffer->type, run)) == 0)
    context.report(Check::ScaleLimit,
                   "scales are f8E8M0FNU for each 32 elements of A, or with "
                   "packed fp4 also f8E8M0FNU or f8E4M3FN for each 16; found ",
                   mma.aScales->element().name, " for each ", run);
}

bool mgpu::rt::checkMmaRows(Context &context, int64_t rows) {
  if (rows == 64 || rows == 128)
    return true;
  context.report(Check::MmaLimit,
                 "an MMA takes 64 or 128 rows in each block, found ", rows);
  return false;
}

void mgpu::rt::checkStationaryShape(Context &context, int64_t m, int64_t n,
                                    bool isSparse) {
  if ((m != 32 && m != 64 && m != 128) ||
      (n != 64 && n != 128 && (n != maxTcgen05N || isSparse)))
    context.halt(Check::MmaLimit,
                 "a weight-stationary MMA has an M of 32, 64 or 128, and an N "
                 "of 64, 128 or, if it is dense, 256; found ",
                 m, " and ", n);
}

static void checkShape(Context &context, const Tcgen05Mma &mma) {
  int64_t rows = mma.acc[0].extent;
  int64_t n = mma.acc[1].extent;
  int64_t blocks = mma.paired ? 2 : 1;
  bool isInteger = mma.acc.element().kind != NumberKind::Float;
  bool transposesBytes = mma.b[0].stride != 1 && mma.b.buffer->bits() == 8;
  int64_t unitN =
      blocks *
      (transposesBytes || (isInteger && (mma.paired || n > 32)) ? 16 : 8);
  if (!mma.isStationary && !checkMmaRows(context, rows))
    return;
  if (n > maxTcgen05N || n % unitN != 0)
    context.report(Check::MmaLimit, "this MMA needs N to be a multiple of ",
                   unitN, " up to ", maxTcgen05N, ", found ", n);
  else if (!mma.isInstruction && mma.getK() % mma.getInstructionK() != 0)
    context.report(Check::MmaLimit, "this MMA needs K to be a multiple of ",
                   mma.getInstructionK(), ", found ", mma.getK());
  else if (mma.aScales && rows != 128 && (!mma.paired || mma.metadata))
    context.report(Check::ScaleLimit,
                   "this scaled MMA needs 128 rows in each block, found ",
                   rows);
}

static void checkTensorLayouts(Agent &agent, const Tcgen05Mma &mma) {
  const View &acc = mma.acc;
  const BufferName &name = acc.buffer->name;
  // Its instruction has laid all out from the shape.
  if (mma.countParts() > 1)
    return;
  bool needsSplit = mma.paired && !mma.metadata && acc[0].extent == 64;
  bool isSplit = acc[1].hasWholeTiles() && acc[1].tile * 2 == acc[1].extent;
  bool isHalf = acc[0].hasWholeTiles() && !acc.buffer->isReplicated;
  if (acc.buffer->bits() != 32)
    agent.report(Check::MmaLayout,
                 "an accumulator takes a whole cell for each element, so '",
                 name, "' must be 'unpacked'");
  else if (needsSplit && !isSplit)
    agent.report(Check::MmaLayout,
                 "a dense paired MMA of 64 rows in each block needs all of an "
                 "accumulator with the 'split' layout, but '",
                 name, "' is not that");
  else if (!needsSplit && (acc[1].tile != 0 || acc.buffer->isReplicated ||
                           (acc[0].extent == 64 && !isHalf)))
    agent.report(Check::MmaLayout,
                 "this MMA needs all rows of an accumulator with the default "
                 "layout, but this view of '",
                 name, "' is not that");

  std::optional<View> a;
  if (mma.a.buffer->space == Space::Tensor)
    a = mma.a;
  for (const std::optional<View> &side : {a, mma.metadata})
    if (side && !needsSplit && !side->overhangs() &&
        (side->buffer->isReplicated || (*side)[0].tile != acc[0].tile ||
         (*side)[1].tile != 0 || getFirstLane(*side) != getFirstLane(acc)))
      agent.report(Check::MmaLayout, "'", side->buffer->name,
                   "' must lie in the same lanes as the accumulator '", name,
                   "'");
  for (const std::optional<View> &scales : {mma.aScales, mma.bScales})
    if (scales && !scales->buffer->isReplicated)
      agent.report(Check::ScaleLayout, "'", scales->buffer->name,
                   "' must have the 'scales' layout, which repeats it in every "
                   "quarter of the lanes");
}

/// Stops the run if split scales are used as anything else than they can be.
static void checkSplitScales(Agent &agent, const Tcgen05Mma &mma) {
  auto isSplit = [](const View &view) {
    return view.buffer->splitScalesColumn.has_value();
  };
  auto refuse = [&](const View &view) {
    agent.halt(Check::ScaleLayout, "'", view.buffer->name,
               "' has the 'split_scales' layout, which is only for B's scales "
               "in a paired MMA of 64 rows in each block");
  };
  for (const View *operand : {&mma.a, &mma.acc})
    if (isSplit(*operand))
      refuse(*operand);
  if (mma.aScales && isSplit(*mma.aScales))
    refuse(*mma.aScales);
  if (!mma.bScales || !isSplit(*mma.bScales))
    return;
  const View &scales = *mma.bScales;
  if (!mma.paired || mma.acc[0].extent != 64)
    refuse(scales);
  if (scales.overhangs())
    throw Halt();
  if (int64_t row = scales.offset / scales[0].stride; row != 0)
    agent.halt(Check::ScaleLayout,
               "an MMA takes split scales from row 0, but "
               "this slice of '",
               scales.buffer->name, "' starts at row ", row);
}

void mgpu::rt::checkTcgen05Transposition(Context &context, const View &operand,
                                         int kDim) {
  int bits = operand.element().bits;
  if (operand[kDim].stride != 1 && bits != 8 && bits != 16)
    context.report(Check::MmaLayout,
                   "with these swizzles an MMA can transpose only 8- and "
                   "16-bit operands, so '",
                   operand.buffer->name, "' of ", operand.element().name,
                   " must be contiguous along K");
}

static void checkSharedLayout(Agent &agent, const View &operand, int kDim) {
  if (operand.buffer->space == Space::Shared && !operand.overhangs() &&
      checkOperandLayout(agent, operand, kDim, "tcgen05.mma"))
    checkTcgen05Transposition(agent, operand, kDim);
}

void mgpu::rt::checkTcgen05Compiles(Context &context, const Tcgen05Mma &mma) {
  checkTypes(context, mma);
  checkShape(context, mma);
  if (mma.metadata &&
      (*mma.metadata)[1].extent * mma.getSparseChunk() != mma.getK())
    context.halt(
        Check::BadMetadata, "a sparse ", describeOperand(*mma.a.buffer),
        " operand needs a nibble for each ", mma.getSparseChunk(), " of its ",
        mma.getK(), " columns, found ", (*mma.metadata)[1].extent);
}

void mgpu::rt::checkTcgen05Mma(Agent &agent, const Tcgen05Mma &mma) {
  checkTcgen05Compiles(agent, mma);
  checkSplitScales(agent, mma);
  if (!mma.acc.overhangs())
    checkTensorLayouts(agent, mma);
  checkSharedLayout(agent, mma.a, 1);
  checkSharedLayout(agent, mma.b, 0);
}

void mgpu::rt::checkMetadata(Agent &agent, const Tcgen05Mma &mma,
                             std::span<const std::byte> nibbles) {
  Shape valid =
      mma.getSparseChunk() == 2 ? Shape{4, 14} : Shape{4, 6, 8, 9, 12, 13, 14};
  auto bad = std::ranges::find_if(nibbles, [&](std::byte nibble) {
    return std::ranges::count(valid, static_cast<int64_t>(nibble)) == 0;
  });
  if (bad == nibbles.end())
    return;
  int64_t columns = (*mma.metadata)[1].extent;
  int64_t index = bad - nibbles.begin();
  agent.report(Check::BadMetadata, "metadata takes the values ",
               join(valid, ", "), ", but this view of '",
               mma.metadata->buffer->name, "' has ", static_cast<int>(*bad),
               " at [", index / columns, ", ", index % columns, "]");
}
