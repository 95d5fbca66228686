//===- Wgmma.cpp - Hopper's tensor core, warp by warp ---------------------===//
//
// Each warp computes its sixteen rows. The conversion may have joined a chain
// of wgmmas into one instruction, and given it tags; RegisterWebs.cpp says how.
//
//===----------------------------------------------------------------------===//

#include "Units/TensorCores/Wgmma.h"

#include "Entry/Instructions/Fragments.h"
#include "Entry/Instructions/MatrixDescriptor.h"
#include "Units/TensorCores/MmaOperands.h"
#include "Units/TensorCores/Products.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

static constexpr int warpRows = wgmmaM / warpsPerWarpgroup;
/// What one instruction takes of each row. That of B is twice as much if A is
/// sparse.
static constexpr int stepBytes = 32;
static constexpr int registersOfA = 4;

namespace {
/// The operands of one or more instructions that follow each other along K.
struct Steps {
  /// Where the inputs of the first start.
  int first;
  int count = 1;
  /// The descriptors. That of an A in registers is zero.
  uint64_t a = 0, b = 0;
  bool accumulates = false, negates = false;
  /// Their K is that of all.
  MatrixFormat formatOfA = {}, formatOfB = {};
};

class WgmmaChain {
public:
  explicit WgmmaChain(Form &form);
  void operator()(Agent &warp, const Meeting &lanes) const;

private:
  /// Returns how many inputs of a step give A and B. The metadata follows them.
  int countFactors() const { return (hasAInRegisters ? registersOfA : 1) + 1; }
  void checkUniform(Agent &warp, const Meeting &lanes) const;
  Steps readStep(const Meeting &lanes, int index) const;
  bool append(Agent &warp, Steps &step, const Steps &next) const;
  LoadedOperand loadA(Agent &warp, const Meeting &lanes, const Steps &step,
                      Mover reader) const;
  LoadedOperand load(Agent &warp, const View &view, Mover reader,
                     bool isShared) const;
  void multiply(Agent &warp, const Meeting &lanes, const Steps &step,
                Mover reader, std::byte *sums) const;
  void checkRegisters(Agent &warp, const Meeting &lanes,
                      const Event &wgmma) const;

  MmaType a, b, d;
  int n, k;
  bool isSparse, saturates;
  Fragment accumulator;
  bool hasAInRegisters;
  int inputsPerStep;
  int steps = 1;
  bool isTagged;
  int accumulatorTags = 0, aTags = 0;
};
} // namespace

static MatrixDescriptor decodeDescriptor(uint64_t bits) {
  static constexpr std::array<int64_t, 4> swizzles = {0, 128, 64, 32};
  return {bits, swizzles[bits >> 62]};
}

WgmmaChain::WgmmaChain(Form &form) {
  isSparse = form.take("sp");
  takeSyncAligned(form);
  auto shape = form.require(form.takeShape(), "a shape");
  saturates = form.take("satfinite");
  d = form.require(takeMmaType(form), "three types");
  a = form.require(takeMmaType(form), "three types");
  b = form.require(takeMmaType(form), "three types");
  n = shape[1];
  k = shape[2];
  // The machine reports the other limits, since it can compute in spite of
  // them.
  if (!(d.is("f16") || d.is("f32") || d.is("s32")) || a.bits != b.bits ||
      std::min(getInfo(a.element).bits, getInfo(b.element).bits) < 8 ||
      a.bits == 64 || a.is("f32") || b.is("f32") || (isSparse && a.is("b1")))
    form.refuse("it has no such types");
  if (a.is("b1") && !(form.take("and") && form.take("popc")))
    form.refuse("it needs .and.popc");
  if (shape[0] != wgmmaM || n < 8 || n > 1024 || n % 8 != 0 ||
      k != (isSparse ? 2 : 1) * stepBytes * 8 / a.bits)
    form.refuse("it has no such shape");
  accumulator = Fragment::ofAccumulator(warpRows, n, d);

  const Signature &signature = form.signature;
  isTagged = signature.steps != 0;
  if (isTagged) {
    auto [least, most] = std::minmax(
        {signature.steps, signature.accumulatorTags, signature.aTags});
    if (least < 0 || most > std::ssize(signature.inputs))
      form.refuse("it has fewer inputs than its chain and its tags need");
    steps = static_cast<int>(signature.steps);
    accumulatorTags = static_cast<int>(signature.accumulatorTags);
    aTags = static_cast<int>(signature.aTags);
  }
  hasAInRegisters = std::ssize(signature.inputs) > accumulator.registers &&
                    signature.inputs[accumulator.registers] != 64;
  int signs = d.is("s32") ? 0 : 2;
  int transposes = a.bits == 16 ? 2 - hasAInRegisters : 0;
  inputsPerStep = countFactors() + (isSparse ? 2 : 0) + 1 + signs + transposes;
  form.expect(accumulator.registers + (steps * inputsPerStep) +
                  accumulatorTags + aTags,
              accumulator.registers + isTagged);
}

/// Reports lanes that disagree on more than their registers (LN1).
void WgmmaChain::checkUniform(Agent &warp, const Meeting &lanes) const {
  for (int step = 0; step < steps; ++step)
    for (int i = hasAInRegisters ? registersOfA : 0; i < inputsPerStep; ++i)
      if (!isSparse || i != countFactors())
        lanes.getUniform(warp,
                         accumulator.registers + (step * inputsPerStep) + i);
}

Steps WgmmaChain::readStep(const Meeting &lanes, int index) const {
  Steps step{accumulator.registers + (index * inputsPerStep)};
  int next = step.first;
  auto take = [&, in = lanes.getOperands(0).in] { return in[next++]; };
  if (hasAInRegisters)
    next += registersOfA;
  else
    step.a = take();
  step.b = take();
  next += isSparse ? 2 : 0;
  step.accumulates = take() != 0;
  for (int side = 0; side < 2 && !d.is("s32"); ++side)
    step.negates ^= take() != 1;
  bool transposesA = a.bits == 16 && !hasAInRegisters && take() != 0;
  bool transposesB = a.bits == 16 && take() != 0;
  step.formatOfA = {a.element, wgmmaM, getInstructionK(a.element),
                    !transposesA};
  step.formatOfB = {b.element, n,
                    (isSparse ? 2 : 1) * getInstructionK(b.element),
                    !transposesB};
  return step;
}

/// Whole rows of a swizzle take far less time to check and to read than the
/// slices that single instructions take.
bool WgmmaChain::append(Agent &warp, Steps &step, const Steps &next) const {
  auto extend = [&](uint64_t first, MatrixFormat &format, uint64_t second,
                    const MatrixFormat &more) {
    bool follows = format.isKMajor == more.isKMajor &&
                   decodeDescriptor(first).isContinuedBy(
                       warp, decodeDescriptor(second), format);
    format.k += more.k;
    return follows;
  };
  Steps both = step;
  ++both.count;
  if (isSparse || !next.accumulates || next.negates != step.negates ||
      !(hasAInRegisters ||
        extend(step.a, both.formatOfA, next.a, next.formatOfA)) ||
      !extend(step.b, both.formatOfB, next.b, next.formatOfB))
    return false;
  step = both;
  return true;
}

/// `isShared` says that other warps take the same elements.
LoadedOperand WgmmaChain::load(Agent &warp, const View &view, Mover reader,
                               bool isShared) const {
  return loadOperand(warp, view, reader, isShared && !a.is("b1"));
}

LoadedOperand WgmmaChain::loadA(Agent &warp, const Meeting &lanes,
                                const Steps &step, Mover reader) const {
  if (!hasAInRegisters) {
    View whole = viewMatrixA(warp, decodeDescriptor(step.a), step.formatOfA);
    checkWgmmaOperand(warp, whole, 1);
    noteOtherRows(warp, whole, reader);
    std::array<int64_t, 2> starts = {int64_t{warp.id.firstWarp()} * warpRows,
                                     0};
    std::array<int64_t, 2> sizes = {warpRows, whole[1].extent};
    return load(warp, whole.slice({starts.data(), sizes.data()}, warp.site),
                reader, /*isShared=*/false);
  }
  if (warp.skipsValues)
    return {};
  Pool::Lease items =
      warp.worker.pool.lease(int64_t{warpRows} * stepBytes * step.count);
  for (int64_t i = 0; i < step.count; ++i) {
    std::array<std::byte, size_t{warpRows} * stepBytes> slice;
    Fragment{warpRows, registersOfA}.gather(
        lanes, step.first + (i * inputsPerStep), slice.data());
    for (int64_t row = 0; row < warpRows; ++row)
      std::copy_n(&slice[row * stepBytes], stepBytes,
                  items.data() + (((row * step.count) + i) * stepBytes));
  }
  return {{a.element, items.data(), false}, std::move(items)};
}

void WgmmaChain::multiply(Agent &warp, const Meeting &lanes, const Steps &step,
                          Mover reader, std::byte *sums) const {
  int64_t depth = int64_t{k} * step.count;
  chargeProduct(warp, warpRows, n, depth);
  View view = viewMatrixB(warp, decodeDescriptor(step.b), step.formatOfB);
  checkWgmmaOperand(warp, view, 0);
  LoadedOperand right = load(warp, view, reader, /*isShared=*/true);
  LoadedOperand left = loadA(warp, lanes, step, reader);
  Nibbles metadata;
  if (isSparse) {
    metadata = gatherMetadata(warp, lanes, step.first + countFactors(), a, k,
                              /*isOrdered=*/false);
    left.matrix.metadata = metadata.data();
    left.matrix.chunk = a.getChunk();
  }
  for (auto [operand, rows] : {std::pair(&left, warpRows), {&right, n}}) {
    // An operand whose values are skipped has none.
    if (!operand->matrix.items && !operand->matrix.unpacked)
      return;
    if (a.is("b1")) {
      operand->storage =
          spreadBits(warp.worker.pool, operand->matrix.items, rows * depth, 1);
      operand->matrix.items = operand->storage.data();
    }
  }
  runMma(warp, MmaFamily::Wgmma,
         {.m = warpRows,
          .n = n,
          .k = depth,
          .a = left.matrix,
          .b = right.matrix,
          .resultType = d.element,
          .result = sums,
          .resultStride = n,
          .instructionK = k,
          .accumulate = step.accumulates,
          .saturate = saturates,
          .negate = step.negates});
}

void WgmmaChain::checkRegisters(Agent &warp, const Meeting &lanes,
                                const Event &wgmma) const {
  RegisterChecker &checker = warp.warpgroup.registerChecker;
  int first = accumulator.registers + (steps * inputsPerStep);
  int count = accumulatorTags + aTags;
  // Lanes that have taken different branches bring different tags.
  for (auto [left, site, operands] : lanes.parties) {
    operands.out.setAll(accumulator.registers, left,
                        [&](int) { return RegisterChecker::getTag(wgmma); });
    while (left != 0) {
      LaneMask alike = left;
      boost::container::small_vector<uint64_t, 8> values;
      for (int i = first; i < first + count; ++i) {
        values.push_back(operands.ofLane(getFirstLane(left)).in[i]);
        alike = operands.findAlike(i, alike);
      }
      left ^= alike;
      std::span<const uint64_t> tags(values.data(), values.size());
      for (uint64_t tag : tags.last(aTags))
        checker.useAsA(wgmma, static_cast<RegisterChecker::Tag>(tag));
      checker.useAsAccumulator(wgmma, tags.first(accumulatorTags), {wgmmaM, n},
                               k);
    }
  }
}

void WgmmaChain::operator()(Agent &warp, const Meeting &lanes) const {
  checkWgmmaForm(warp, {a.element, b.element, d.element, wgmmaM, n,
                        getInstructionK(a.element)});
  Event wgmma = issueWgmma(warp);
  Mover reader{Engine::Wgmma, wgmma.stamp};
  Pool::Lease sums = warp.worker.pool.lease(accumulator.getBytes());
  if (!warp.skipsValues)
    accumulator.gather(lanes, 0, sums.data());
  checkUniform(warp, lanes);
  if (isTagged)
    checkRegisters(warp, lanes, wgmma);

  boost::container::small_vector<Steps, 4> joined;
  uint64_t digest = 0;
  for (int index = 0; index < steps; ++index) {
    Steps next = readStep(lanes, index);
    for (uint64_t operand : {next.a, next.b, uint64_t{next.accumulates}})
      digest = (digest ^ operand) * 0x9E3779B97F4A7C15;
    if (joined.empty() || !append(warp, joined.back(), next))
      joined.push_back(next);
  }
  warp.noteCollective(digest);
  for (const Steps &step : joined)
    multiply(warp, lanes, step, reader, sums.data());
  if (!warp.skipsValues)
    accumulator.scatter(lanes, 0, sums.data());
}

/// Decodes a fence, a commit or a wait.
template <typename Run>
static Decoder decodeOrdering(size_t inputs, Run run) {
  return [=](Form &form) {
    takeSyncAligned(form);
    form.expect(inputs, 0);
    return inWarp([=](Agent &warp, const Meeting &lanes) {
      uint32_t count = inputs == 0 ? 0 : lanes.getUniform(warp, 0);
      warp.noteCollective(count);
      run(warp, count);
    });
  };
}

/// The rules for registers go by warp and need no clocks, so the first of some
/// lanes stands for all.
static Event getFirstUse(const Warp &warp, LaneMask lanes) {
  AgentId first = warp.getIdOf(getFirstLane(lanes));
  return {{static_cast<Component>(warp.block.firstLane + first.getThread())},
          first,
          warp.site,
          warp.op + 1 - std::popcount(lanes)};
}

void mgpu::rt::addWgmma(Decoders &instructions) {
  instructions[Op::WgmmaMma] = [](Form &form) {
    return inWarp(WgmmaChain(form));
  };
  instructions[Op::WgmmaFence] =
      decodeOrdering(0, [](Agent &warp, int64_t) { fenceWgmma(warp); });
  instructions[Op::WgmmaCommit] =
      decodeOrdering(0, [](Agent &warp, int64_t) { commitWgmmas(warp); });
  instructions[Op::WgmmaWait] = decodeOrdering(1, waitForWgmmas);

  instructions[Op::RegistersWrite] = [](Form &form) {
    form.expect(0, 1);
    return atOnce([](Warp &warp, LaneMask lanes, Operands operands) {
      RegisterChecker::Tag tag =
          warp.warpgroup.registerChecker.write(getFirstUse(warp, lanes));
      operands.out.setAll(0, lanes, [tag](int) { return tag; });
    });
  };
  for (auto [op, use] : {std::pair(Op::RegistersRead, &RegisterChecker::read),
                         {Op::RegistersMove, &RegisterChecker::move}})
    instructions[op] = [use](Form &form) {
      form.expect(1, 0);
      return atOnce([use](Warp &warp, LaneMask lanes, Operands operands) {
        for (LaneMask left = lanes; left != 0;
             left ^= operands.findAlike(0, left))
          (warp.warpgroup.registerChecker.*
           use)(getFirstUse(warp, lanes),
                static_cast<RegisterChecker::Tag>(
                    operands.ofLane(getFirstLane(left)).in[0]));
      });
    };
}
