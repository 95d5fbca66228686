//===- Tcgen05Mma.cpp - tcgen05.mma and its instruction descriptor --------===//

#include "Entry/Instructions/Tcgen05.h"

#include "Entry/Instructions/Tcgen05Collectors.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Tcgen05.h"
#include "Units/TensorMemory/TmemAccesses.h"

#include <bit>

using namespace mgpu::rt;
using enum ElementType;

namespace {
/// By their codes in an instruction descriptor.
using TypeCodes = std::array<std::optional<ElementType>, 8>;

struct InstructionKind {
  const char *name;
  TypeCodes operands;
  /// The room that an element of A or B takes.
  int storageBits;
  uint32_t reservedBits;
  /// The least and the most elements of A that one scale may cover. Zero for a
  /// kind without scales.
  int leastBlock = 0, mostBlock = 0;

  bool isScaled() const { return mostBlock != 0; }
};

/// What the opcode says, and where each input is.
struct MmaOpcode {
  const InstructionKind *kind;
  bool paired, isSparse, isStationary, shiftsA, readsTmemA = false;
  /// The elements of A that one scale covers.
  int block = 0;

  static constexpr size_t acc = 0, a = 1, b = 2, metadata = 3;
  size_t descriptor = 0;
  /// Those of the scales, or the masks of disabled lanes.
  size_t extras = 0, extraCount = 0;
  size_t accumulates = 0;
  std::optional<size_t> inputShift = {}, columnMask = {};
  /// Those of one instruction in a chain.
  int64_t inputs = 0;
};

/// The fields of an instruction descriptor.
struct InstructionDescriptor {
  InstructionDescriptor(Agent &agent, const MmaOpcode &opcode, uint32_t bits);

  ElementType aType, bType, accType = F32, scaleType = F8E8M0FNU;
  /// `rows` counts those of one block.
  int64_t rows, n, k;
  bool transposesA, transposesB, negates, saturates;
  int64_t selector = 0, aScaleId = 0, bScaleId = 0;
};
} // namespace

template <typename... Positions>
static constexpr uint32_t maskOf(Positions... positions) {
  return ((uint32_t{1} << positions) | ...);
}

static constexpr TypeCodes narrowFloatCodes = {F8E4M3FN, F8E5M2,   std::nullopt,
                                               F6E2M3FN, F6E3M2FN, F4E2M1FN};
static constexpr uint32_t reservedInFp4 =
    maskOf(0, 1, 3, 6, 12, 15, 16, 24, 25, 26);

static constexpr std::array<InstructionKind, 7> instructionKinds = {{
    {"kind::f16", {F16, BF16}, 16, maskOf(3, 6, 23, 29)},
    {"kind::tf32", {std::nullopt, std::nullopt, F32}, 32, maskOf(3, 6, 23, 29)},
    {"kind::f8f6f4", narrowFloatCodes, 8, maskOf(3, 6, 23, 29)},
    {"kind::i8", {U8, I8}, 8, maskOf(6, 13, 14, 23, 29)},
    {"kind::mxf8f6f4", narrowFloatCodes, 8, maskOf(0, 1, 3, 6, 24, 25, 26, 31),
     32, 32},
    {"kind::mxf4", {std::nullopt, F4E2M1FN}, 4, reservedInFp4, 32, 32},
    {"kind::mxf4nvf4", {std::nullopt, F4E2M1FN}, 4, reservedInFp4, 16, 32},
}};

/// An instruction takes 32 bytes of each row of A.
static int countStoredK(const InstructionKind &kind) {
  return 256 / kind.storageBits;
}

InstructionDescriptor::InstructionDescriptor(Agent &agent,
                                             const MmaOpcode &opcode,
                                             uint32_t bits) {
  const InstructionKind &kind = *opcode.kind;
  auto field = [&](int first, int width = 1) -> int64_t {
    return bits >> first & ((1U << width) - 1);
  };
  auto reject = [&](const auto &...what) {
    agent.halt(Check::MmaLimit, "the instruction descriptor of this .",
               kind.name, " MMA ", what...);
  };
  auto decodeType = [&](const TypeCodes &codes, int64_t code,
                        const char *matrix) {
    if (!codes[code])
      reject("gives ", matrix, " the type ", code, ", which has no meaning");
    return codes[code].value_or(F32);
  };
  if ((bits & kind.reservedBits) != 0)
    reject("sets bit ", std::countr_zero(bits & kind.reservedBits),
           ", which must be zero");
  if ((field(2) != 0) != opcode.isSparse)
    reject("says that A is ", opcode.isSparse ? "dense" : "sparse",
           ", unlike the opcode");
  aType = decodeType(kind.operands, field(7, 3), "A");
  bType = decodeType(kind.operands, field(10, 3), "B");
  saturates = field(3) != 0;
  negates = field(13) != field(14);
  transposesA = field(15) != 0;
  transposesB = field(16) != 0;
  if (transposesA && opcode.readsTmemA)
    agent.halt(Check::MmaLayout,
               "an MMA cannot transpose an A in tensor memory");
  n = field(17, 6) * 8;
  if (n == 0)
    reject("has an N of 0");
  k = int64_t{countStoredK(kind)} * (opcode.isSparse ? 2 : 1);
  rows = field(24, 5) * 16 / (opcode.paired ? 2 : 1);
  if (opcode.isStationary)
    checkStationaryShape(agent, rows, n, opcode.isSparse);
  else if (!checkMmaRows(agent, rows))
    throw Halt();

  if (!kind.isScaled()) {
    accType = decodeType({F16, F32, I32}, field(4, 2), "D");
    selector = field(0, 2);
    return;
  }
  scaleType = field(23) != 0 ? F8E8M0FNU : F8E4M3FN;
  aScaleId = field(29, 2);
  bScaleId = field(4, 2);
  if (field(31) != 0) {
    requireFeature(agent, &Target::hasLoadReduce, "an MMA with a K of 96");
    if (opcode.isSparse)
      reject("has a K of 96, which needs a dense A");
    if (rows != tmemLanes)
      reject("has a K of 96, which needs 128 rows in each block");
    k = 96;
  }
}

/// Returns the scales of `rows` rows of A or columns of B. Each has `count`,
/// from the byte `id` of a cell on.
static View viewScales(Agent &agent, const char *name, uint64_t operand,
                       TmemFormat format, int64_t id) {
  int64_t rows = format.rows, count = format.columns;
  int64_t unit = count & -count;
  if (id % unit != 0)
    agent.halt(Check::ScaleLayout, "with ", count,
               " scales in a row, the ID of '", name, "' is a multiple of ",
               unit, ", found ", id);
  bool spills = id + count > tmemCellBytes;
  // A further cell of each row lies as if there were a multiple of 128 rows.
  int64_t rowUnit = spills ? tmemLanes : lanesPerWarp;
  format.rows = format.layout == MgpuiTmemSplitScales
                    ? 2 * splitScalesHalf
                    : (rows + rowUnit - 1) / rowUnit * rowUnit;
  format.columns = (spills ? 2 : 1) * tmemCellBytes;
  // CUTLASS leaves the ID in the top two bits, so hardware must ignore them.
  auto address = static_cast<int64_t>(operand & 0x3FFFFFFF);
  std::array<int64_t, 2> starts = {0, id}, sizes = {rows, count};
  return viewTmemOperand(agent, name, address, format)
      .slice({starts.data(), sizes.data()}, agent.site);
}

/// A row's metadata fills two cells, or else one of the two that the selector
/// picks from.
static View viewMetadata(Agent &agent, const Tcgen05Mma &mma, int64_t address,
                         int64_t selector) {
  constexpr int64_t nibblesPerCell = 8;
  int64_t nibbles = mma.getK() / mma.getSparseChunk();
  if (nibbles > nibblesPerCell && selector != 0)
    agent.halt(Check::BadMetadata,
               "with 8-bit operands the sparsity selector must be 0, found ",
               selector);
  if (selector > 1)
    agent.halt(Check::NotModelled, "a sparsity selector of ", selector,
               " is not modelled");
  return viewTmemOperand(agent, "metadata", address + selector,
                         {U4, mma.acc[0].extent, nibbles, 4});
}

/// Takes the zero-column mask descriptor of `.ws`, for all but the shift.
static std::bitset<maxTcgen05N> maskColumns(Agent &lane, uint64_t bits,
                                            int64_t n, int64_t parts) {
  auto field = [&](int64_t first, int width) {
    return static_cast<int64_t>(bits >> first & ((1U << width) - 1));
  };
  std::bitset<maxTcgen05N> mask;
  if (field(39, 1) == 0)
    return mask;
  int64_t zeros = field(40, 8) + 1, used = field(48, 8) + 1;
  for (int64_t column = 0; column < n; ++column) {
    int64_t part = column / (n / parts);
    int64_t phase =
        (column % (n / parts) + field(8 * part, 8)) % (zeros + used);
    mask[column] = field(32 + part, 1) != 0 ? phase < zeros : phase >= used;
  }
  lane.journal.choices.add(lane.site, Reach::None, [] {
    return "PTX's table and its examples disagree on the spans of a "
           "zero-column mask: mgpu follows the examples";
  });
  return mask;
}

/// Returns how many columns of B the same descriptor skips.
static int64_t getColumnShift(Agent &lane, uint64_t bits, int64_t rows) {
  auto shift = static_cast<int64_t>(bits >> 56 & 63);
  int64_t most = rows == 32 ? 16 : 32;
  if (shift > most)
    lane.halt(Check::MmaLimit, "with an M of ", rows,
              " an MMA shifts B by at most ", most, " columns, found ", shift);
  return shift;
}

/// Reports a `.ws` for which PTX's text leaves something open.
static void noteOpenPoints(Agent &lane, const MmaOpcode &opcode,
                           const Tcgen05Mma &mma, Collector collector) {
  if (opcode.isSparse && mma.countParts() > 1)
    lane.halt(Check::NotModelled,
              "a sparse weight-stationary MMA of fewer than 128 rows is not "
              "modelled: PTX's text does not say where its metadata lies");
  if (opcode.readsTmemA && mma.countParts() == warpsPerWarpgroup)
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "PTX's text does not say where an A of 32 rows lies: mgpu takes "
             "one from each quarter of the lanes";
    });
  if (mma.columnShift != 0 && collector.usage != Collector::Discard)
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "PTX does not say which columns of a shifted B its collector "
             "buffer holds";
    });
}

/// The shift of `.ashift` counts as an op of its own, which follows the MMA.
static void shiftA(Agent &lane, const Tcgen05Mma &mma, uint32_t address) {
  if (!mma.paired && mma.acc[0].extent != tmemLanes)
    lane.halt(Check::MmaLimit,
              "an MMA with .ashift needs an M of 128 or 256, "
              "found ",
              mma.acc[0].extent);
  if (mma.metadata && mma.acc[0].extent != tmemLanes)
    lane.halt(Check::NotModelled,
              "a shift of an A that takes half of the lanes is not modelled");
  issueTcgen05Shift(lane.start(), static_cast<uint16_t>(address), mma.paired);
}

/// Returns how many of the `most` instructions at `in` make up one product, and
/// extends the formats of the first to all of them.
static int64_t joinSteps(Agent &lane, const MmaOpcode &opcode, Inputs in,
                         int64_t most, MatrixFormat &a, MatrixFormat &b) {
  constexpr int cellsPerStep = 8;
  if (opcode.inputShift || opcode.isSparse || opcode.isStationary ||
      opcode.shiftsA || opcode.kind->isScaled() ||
      getInfo(a.type).bits != a.storageBits ||
      getInfo(b.type).bits != b.storageBits)
    return 1;
  int64_t steps = 1;
  for (const int64_t k = b.k; steps < most; ++steps) {
    Inputs next = in + (steps * opcode.inputs);
    bool isAlike = next[opcode.accumulates] != 0 &&
                   next[MmaOpcode::acc] == in[MmaOpcode::acc];
    for (size_t i = opcode.descriptor; i < opcode.accumulates; ++i)
      isAlike &= next[i] == in[i];
    MatrixFormat longerA = a, longerB = b;
    auto continues = [&](size_t index, MatrixFormat &format) {
      return continuesMatrix(lane, in[index], format, next[index]);
    };
    if (!isAlike || !continues(MmaOpcode::b, longerB) ||
        !(opcode.readsTmemA
              ? next[MmaOpcode::a] == in[MmaOpcode::a] + (steps * cellsPerStep)
              : continues(MmaOpcode::a, longerA)))
      break;
    a = longerA;
    b = longerB;
    a.k = b.k += k;
  }
  return steps;
}

/// Runs up to `most` instructions as one, and returns how many.
static int64_t runSteps(Agent &lane, const MmaOpcode &opcode,
                        Collector collector, Inputs in, int64_t most) {
  auto word = [&](size_t index) { return static_cast<uint32_t>(in[index]); };
  InstructionDescriptor fields(lane, opcode, word(opcode.descriptor));
  int bits = opcode.kind->storageBits;
  MatrixFormat a{fields.aType, fields.rows,
                 opcode.isSparse ? fields.k / 2 : fields.k, !fields.transposesA,
                 bits};
  uint64_t columnMask = opcode.columnMask ? in[*opcode.columnMask] : 0;
  int64_t columnShift = getColumnShift(lane, columnMask, fields.rows);
  MatrixFormat b{fields.bType,
                 opcode.paired ? fields.n / 2 : fields.n + columnShift,
                 fields.k, !fields.transposesB, bits};
  int64_t steps = joinSteps(
      lane, opcode, in, collector.usage == Collector::Discard ? most : 1, a, b);
  int64_t storedK = a.k;
  bool isSplit = fields.rows < tmemLanes &&
                 (opcode.isStationary || (opcode.paired && !opcode.isSparse));
  static constexpr std::array<int64_t, 2> swap = {1, 0};
  uint64_t both = in[MmaOpcode::b] | (opcode.readsTmemA ? 0 : in[MmaOpcode::a]);
  if ((both & hasAbsoluteAddress) && (fields.transposesA || fields.transposesB))
    lane.halt(Check::OperandLayout,
              "an MMA with an absolute leading address takes A and B only if "
              "each is not transposed");

  Tcgen05Mma mma{
      .b = viewDescribed(lane, in[MmaOpcode::b], b).transpose(swap.data()),
      .acc = viewTmemOperand(lane, "D", word(MmaOpcode::acc),
                             {fields.accType, fields.rows, fields.n, 32,
                              isSplit ? MgpuiTmemSplit : MgpuiTmemRows}),
      .paired = opcode.paired,
      .interleaved = true,
      .saturates = fields.saturates,
      .accumulates = in[opcode.accumulates] != 0,
      .isInstruction = true,
      .steps = steps,
      .negates = fields.negates,
      .isStationary = opcode.isStationary,
      .columnShift = columnShift};
  if (opcode.isStationary) {
    mma.zeroColumns = maskColumns(lane, columnMask, fields.n, mma.countParts());
    noteOpenPoints(lane, opcode, mma, collector);
  }
  if (!opcode.readsTmemA) {
    mma.a = viewDescribed(lane, in[MmaOpcode::a], a);
  } else {
    View all = viewTmemOperand(
        lane, "A", word(MmaOpcode::a),
        {fields.aType, isSplit ? tmemLanes : fields.rows, storedK, bits});
    auto takeRows = [&](int64_t first) {
      std::array<int64_t, 2> starts = {first, 0};
      std::array<int64_t, 2> sizes = {fields.rows, storedK};
      return all.slice({starts.data(), sizes.data()}, lane.site);
    };
    mma.a = takeRows(0);
    for (int64_t row = fields.rows; isSplit && row < tmemLanes;
         row += fields.rows)
      mma.upperA.push_back(takeRows(row));
  }
  if (opcode.isSparse)
    mma.metadata =
        viewMetadata(lane, mma, word(MmaOpcode::metadata), fields.selector);
  if (opcode.kind->isScaled()) {
    int64_t count = storedK / opcode.block;
    mma.aScales =
        viewScales(lane, "scale-A", in[opcode.extras],
                   {fields.scaleType, fields.rows, count, 8, MgpuiTmemScales},
                   fields.aScaleId);
    mma.bScales = viewScales(lane, "scale-B", in[opcode.extras + 1],
                             {fields.scaleType, fields.n, count, 8,
                              isSplit ? MgpuiTmemSplitScales : MgpuiTmemScales},
                             fields.bScaleId);
  } else {
    for (size_t bit = 0; bit < opcode.extraCount * 32; ++bit)
      mma.disabledLanes[bit / tmemLanes][bit % tmemLanes] =
          word(opcode.extras + (bit / 32)) >> bit % 32 & 1;
  }
  if (opcode.inputShift) {
    checkInputShift(lane, word(*opcode.inputShift));
    mma.inputShift = static_cast<int>(word(*opcode.inputShift));
  }
  issueTcgen05Mma(lane, mma);
  collector.apply(lane, in[opcode.isStationary ? MmaOpcode::b : MmaOpcode::a],
                  mma);
  if (opcode.shiftsA)
    shiftA(lane, mma, word(MmaOpcode::a));
  return steps;
}

/// Returns how many elements of A one scale covers.
static int takeScaleBlock(Form &form, const InstructionKind &kind) {
  if (!form.take("block_scale"))
    form.refuse(concat(".", kind.name, " needs .block_scale"));
  std::optional<int> block = form.takeNumber("block");
  if (!block)
    if (std::optional<int> power =
            form.takeOneOf({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X"}))
      block = countStoredK(kind) >> *power;
  if (!block && kind.leastBlock == kind.mostBlock)
    return kind.mostBlock;
  int size = form.require(block, "a size of the scale vector");
  if (size != kind.leastBlock && size != kind.mostBlock)
    form.refuse(
        concat(".", kind.name, " has no scale for each ", size, " elements"));
  return size;
}

/// Finds the optional inputs by their count.
static void placeInputs(Form &form, MmaOpcode &opcode, int64_t steps) {
  size_t given = form.signature.inputs.size() / steps;
  size_t masks = opcode.paired ? 8 : 4;
  opcode.descriptor = opcode.isSparse ? 4 : 3;
  opcode.extras = opcode.descriptor + 1;
  if (opcode.kind->isScaled())
    opcode.extraCount = 2;
  else if (!opcode.isStationary && given > opcode.extras + masks)
    opcode.extraCount = masks;
  opcode.accumulates = opcode.extras + opcode.extraCount;
  size_t count = opcode.accumulates + 1;
  if (given > count && opcode.isStationary)
    opcode.columnMask = count++;
  else if (given > count && opcode.kind->storageBits >= 16)
    opcode.inputShift = count++;
  opcode.inputs = static_cast<int64_t>(count);
  form.expect(count * steps, 0);
  // Nothing else tells an address from a descriptor.
  opcode.readsTmemA = form.signature.inputs[MmaOpcode::a] <= 32;
}

Action mgpu::rt::decodeTcgen05Mma(Form &form) {
  const auto *kind =
      std::ranges::find_if(instructionKinds, [&](const InstructionKind &row) {
        return form.take(row.name);
      });
  if (kind == instructionKinds.end())
    form.refuse("it needs a .kind");
  MmaOpcode opcode{kind, takePairing(form), form.take("sp"), form.take("ws"),
                   form.take("ashift")};
  if (kind->isScaled())
    opcode.block = takeScaleBlock(form, *kind);
  if (opcode.isStationary &&
      (opcode.paired || opcode.shiftsA || kind->isScaled()))
    form.refuse(".ws takes no pair, no shift of A and no scales");
  Collector collector(form, opcode.isStationary);
  int64_t steps = std::max<int64_t>(
      std::min(form.signature.steps, std::ssize(form.signature.inputs)), 1);
  placeInputs(form, opcode, steps);
  if (opcode.shiftsA && !opcode.readsTmemA)
    form.refuse(".ashift needs A in tensor memory");
  return inLane([=](Agent &lane, Operands operands) {
    for (int64_t done = 0; done < steps;)
      done += runSteps(lane.start(), opcode, collector,
                       operands.in + (done * opcode.inputs), steps - done);
  });
}
