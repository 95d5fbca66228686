//===- Immediates.cpp - What an instruction needs to compile --------------===//

#include "Entry/Instructions/Immediates.h"

#include "Entry/Instructions/Form.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Tcgen05Limits.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

/// An instruction that has a rule of its own for its forms is reported by that.
static Check getCheckOfForm(const MatchedOpcode &opcode) {
  if (opcode.is(Op::RedAsync))
    return Check::AsyncReductionType;
  if (opcode.is(Op::Red, Op::Atom))
    return Check::AtomicType;
  if (opcode.is(Op::BulkReduce, Op::TensorReduce))
    return Check::ReductionType;
  if (opcode.has(mgpu::ptx::Multimem))
    return Check::MultimemType;
  if (opcode.is(Op::Tcgen05Mma))
    return Check::MmaLimit;
  if (!opcode.is(Op::WgmmaMma))
    return Check::MissingFeature;
  return opcode.flaw.find(".m64") != std::string::npos ? Check::WgmmaShape
                                                       : Check::WgmmaTypes;
}

static void checkOpcode(Context &context, const MatchedOpcode &opcode) {
  if (opcode.archs[static_cast<size_t>(context.options.arch)])
    return;
  bool isRegister = opcode.getText().starts_with('%');
  std::string what = concat(isRegister ? "the register '" : "the instruction '",
                            opcode.getText(), "'");
  if (!opcode.flaw.empty())
    context.report(getCheckOfForm(opcode), "no target has ", what, ": ",
                   opcode.flaw);
  else if (opcode.has(mgpu::ptx::Wgmma))
    requireWgmma(context);
  else if (opcode.archs.none())
    context.report(Check::MissingFeature, what, " does not exist on ",
                   context.getTarget().name);
  else
    reportMissing(context, what,
                  targets[std::countr_zero(opcode.archs.to_ulong())]);
}

namespace {
/// Finds the limits on the inputs of an instruction whose opcode is right.
class InputLimits {
public:
  InputLimits(const MatchedOpcode &opcode,
              const std::function<Immediate(size_t)> &getInput)
      : opcode(opcode), getInput(getInput) {}

  std::vector<Demand> find();

private:
  /// Adds `check(context, value)` if the input is there, and is a constant.
  template <typename CheckValue>
  void ifConstant(size_t input, const CheckValue &check) {
    if (input < opcode.inputs)
      if (std::optional<int64_t> value = getInput(input).value)
        demands.emplace_back([=](Context &context) { check(context, *value); });
  }

  void needImmediate(size_t input, const char *what);
  void needOneOf(size_t input, const char *what, const Shape &allowed);

  void addNamedBarrier();
  void addCpAsync();
  void addProduct();
  void addSparsitySelector(size_t input);
  void addWgmma();
  void addTcgen05Mma();

  const MatchedOpcode &opcode;
  const std::function<Immediate(size_t)> &getInput;
  std::vector<Demand> demands;
};
} // namespace

void InputLimits::needImmediate(size_t input, const char *what) {
  if (input < opcode.inputs && getInput(input).varies)
    demands.emplace_back([what, &text = opcode.getText()](Context &context) {
      context.report(Check::MissingFeature, "the ", what, " of '", text,
                     "' must be a constant");
    });
}

void InputLimits::needOneOf(size_t input, const char *what,
                            const Shape &allowed) {
  needImmediate(input, what);
  ifConstant(input, [=, &text = opcode.getText()](Context &context,
                                                  int64_t value) {
    if (std::ranges::count(allowed, value) == 0)
      context.report(Check::MissingFeature, "the ", what, " of '", text,
                     "' must be ", join(allowed, " or "), ", found ", value);
  });
}

void InputLimits::addNamedBarrier() {
  ifConstant(0, &checkBarrierId);
  if (opcode.inputs > (opcode.has("red") ? 2 : 1))
    ifConstant(
        1, [waits = !opcode.has("arrive")](Context &context, int64_t threads) {
          // That much compiles.
          if (threads != 0 || !waits)
            checkBarrierThreads(context, threads, std::nullopt);
        });
}

void InputLimits::addCpAsync() {
  needImmediate(2, "size");
  bool isPartial = opcode.inputs > (opcode.has("L2::cache_hint") ? 4 : 3);
  std::optional<int64_t> taken = isPartial ? getInput(3).value : std::nullopt;
  ifConstant(2, [=, isCg = opcode.has("cg")](Context &context, int64_t bytes) {
    checkCpAsyncSizes(context, bytes, taken.value_or(0), isCg);
  });
}

/// Returns the shape of an MMA, and the types of D, A and B. Single bits count
/// as bytes, whose limits they have.
static WgmmaForm readProduct(const MatchedOpcode &opcode) {
  Signature signature{{}, opcode.getText()};
  Form form(signature);
  auto [m, n, k] = form.takeShape().value_or(std::array{0, INT32_MAX, 0});
  std::array<ElementType, 3> types;
  for (ElementType &type : types)
    type = form.takeType().value_or(ElementType::U8);
  if (opcode.has("b1"))
    types[1] = types[2] = ElementType::U8;
  return {types[1], types[2], types[0], m, n, k};
}

void InputLimits::addProduct() {
  // Each operand's scales have a register and two selectors.
  constexpr size_t scaleInputs = 6;
  size_t end = opcode.inputs - (opcode.has("block_scale") ? scaleInputs : 0);
  if (opcode.has("sp") || opcode.has("sp::ordered_metadata"))
    addSparsitySelector(end - 1);
  if (end >= opcode.inputs)
    return;
  int count = opcode.has("scale_vec::4X")    ? 4
              : opcode.has("kind::mxf8f6f4") ? 1
                                             : 2;
  for (bool isA : {true, false}) {
    size_t first = end + (isA ? 0 : scaleInputs / 2);
    ifConstant(first + 1, [=](Context &context, int64_t byte) {
      checkScaleSelectors(context, isA, count, byte, 0);
    });
    ifConstant(first + 2, [=](Context &context, int64_t lane) {
      checkScaleSelectors(context, isA, count, 0, lane);
    });
  }
}

void InputLimits::addSparsitySelector(size_t input) {
  WgmmaForm form = readProduct(opcode);
  bool isPadded = opcode.has("kind::f8f6f4") || opcode.has("kind::mxf8f6f4");
  int chunk = getSparseChunk(form.a, isPadded ? 8 : getInfo(form.a).bits);
  needImmediate(input, "sparsity selector");
  ifConstant(input, [=](Context &context, int64_t selector) {
    checkSparsitySelector(context, selector, static_cast<int>(form.k) / chunk);
  });
}

void InputLimits::addWgmma() {
  WgmmaForm form = readProduct(opcode);
  form.k = getInstructionK(form.a);
  demands.emplace_back(
      [form](Context &context) { checkWgmmaCompiles(context, form); });
  // The accumulator, two descriptors or A's registers and one, and scale-d.
  int64_t sums =
      wgmmaM * form.n * getInfo(form.acc).bits / 32 / threadsPerWarpgroup;
  int64_t rest =
      static_cast<int64_t>(opcode.inputs) - sums - (opcode.has("sp") ? 2 : 0);
  int64_t signs = form.acc == ElementType::I32 ? 0 : 2;
  int64_t transposes = getInfo(form.a).bits == 16 ? 2 : 0;
  if (rest != 3 + signs + transposes) {
    transposes /= 2;
    if (rest != 6 + signs + transposes)
      return;
  }
  size_t input = opcode.inputs - signs - transposes;
  if (opcode.has("sp"))
    addSparsitySelector(input - 2);
  if (getInput(input - 1).value)
    needOneOf(input - 1, "scale-d", {0, 1});
  for (; signs > 0; --signs)
    needOneOf(input++, "sign of an operand", {1, -1});
  for (; transposes > 0; --transposes)
    needOneOf(input++, "transposition of an operand", {0, 1});
}

void InputLimits::addTcgen05Mma() {
  if (opcode.has("ws") || opcode.has("block_scale"))
    return;
  // The masks of disabled lanes come in fours.
  size_t fixed = opcode.has("sp") ? 6 : 5;
  if (opcode.inputs > fixed && (opcode.inputs - fixed) % 4 == 1) {
    needImmediate(opcode.inputs - 1, "scale-input-d");
    ifConstant(opcode.inputs - 1, &checkInputShift);
  }
}

std::vector<Demand> InputLimits::find() {
  switch (opcode.getOp()) {
  case Op::Bar:
  case Op::Barrier:
    addNamedBarrier();
    break;
  case Op::MbarrierTestWait:
  case Op::MbarrierTryWait:
    if (opcode.has("parity"))
      ifConstant(1, &checkConstantParity);
    break;
  case Op::MbarrierArrive:
  case Op::MbarrierArriveDrop:
    if (!opcode.has("expect_tx"))
      ifConstant(1, [](Context &context, int64_t count) {
        if (count == 0)
          context.report(Check::BarrierRange, "an arrival cannot count for 0");
      });
    break;
  case Op::CpAsync:
    addCpAsync();
    break;
  case Op::BulkCopy:
  case Op::BulkReduce:
  case Op::MultimemCopy:
  case Op::MultimemReduce:
    ifConstant(2, &checkBulkSize);
    break;
  case Op::BulkPrefetch:
    ifConstant(1, &checkBulkSize);
    break;
  case Op::CpAsyncWait:
  case Op::BulkWait:
  case Op::WgmmaWait:
    if (opcode.inputs == 1)
      needImmediate(0, "count");
    break;
  case Op::Mma:
    addProduct();
    break;
  case Op::WgmmaMma:
    addWgmma();
    break;
  case Op::Tcgen05Alloc:
    ifConstant(1, &checkTmemColumns);
    break;
  case Op::Tcgen05Dealloc:
    ifConstant(1, &checkFreedColumns);
    break;
  case Op::Tcgen05Ld:
  case Op::Tcgen05St:
    if (opcode.has("16x32bx2"))
      needImmediate(1, "offset of the second half");
    break;
  case Op::Tcgen05Mma:
    addTcgen05Mma();
    break;
  case Op::FenceProxyTensormap:
  case Op::Applypriority:
  case Op::Discard:
    needOneOf(1, "size", {128});
    break;
  case Op::TensormapPublish:
    needOneOf(2, "size", {128});
    break;
  case Op::Pmevent:
    needImmediate(0, "event");
    ifConstant(0, [limit = opcode.has("mask") ? 1 << 16 : 16](Context &context,
                                                              int64_t event) {
      if (event < 0 || event >= limit)
        context.report(Check::MissingFeature, "this pmevent takes 0 to ",
                       limit - 1, ", found ", event);
    });
    break;
  case Op::Lop3:
    needImmediate(3, "table");
    break;
  case Op::Setmaxnreg:
    needImmediate(0, "count");
    ifConstant(0, &checkRegisterCount);
    break;
  case Op::StBulk:
    ifConstant(1, [](Context &context, int64_t bytes) {
      checkZeroFill(context, bytes, 0);
    });
    ifConstant(2, [](Context &context, int64_t value) {
      checkZeroFill(context, 0, value);
    });
    break;
  default:
    break;
  }
  return std::move(demands);
}

std::vector<Demand>
mgpu::rt::findDemands(const MatchedOpcode &opcode,
                      const std::function<Immediate(size_t)> &getInput) {
  std::vector<Demand> demands;
  if (opcode.archs.any())
    demands = InputLimits(opcode, getInput).find();
  if (opcode.isKnown && !opcode.archs.all())
    demands.insert(demands.begin(), [&opcode](Context &context) {
      checkOpcode(context, opcode);
    });
  return demands;
}
