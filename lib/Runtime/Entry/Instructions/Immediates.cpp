//===- Immediates.cpp - What an instruction needs to compile --------------===//

#include "Entry/Instructions/Immediates.h"

#include "Entry/Instructions/Form.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Tcgen05Limits.h"
#include "Units/TensorCores/WgmmaLimits.h"

using namespace mgpu::rt;

/// An instruction that has a rule of its own for its forms is reported by that.
static Check getCheckOfForm(const Opcode &opcode) {
  static constexpr std::array<std::pair<const char *, Check>, 6> byStart = {
      {{"red.async", Check::AsyncReductionType},
       {"red", Check::AtomicType},
       {"atom", Check::AtomicType},
       {"cp.reduce", Check::ReductionType},
       {"multimem", Check::MultimemType},
       {"tcgen05.mma", Check::MmaLimit}}};
  for (auto [start, check] : byStart)
    if (opcode.is(start))
      return check;
  if (!opcode.is("wgmma.mma_async"))
    return Check::MissingFeature;
  return opcode.flaw.find(".m64") != std::string::npos ? Check::WgmmaShape
                                                       : Check::WgmmaTypes;
}

static void checkOpcode(Context &context, const Opcode &opcode) {
  if (opcode.archs[static_cast<size_t>(context.options.arch)])
    return;
  std::string what = concat("the instruction '", opcode.text, "'");
  if (!opcode.flaw.empty())
    context.report(getCheckOfForm(opcode), "no target has ", what, ": ",
                   opcode.flaw);
  else if (opcode.is("wgmma"))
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
  InputLimits(const Opcode &opcode,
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

  void addBarriers();
  void addCopies();
  void addProduct();
  void addWgmma();
  void addTcgen05();

  const Opcode &opcode;
  const std::function<Immediate(size_t)> &getInput;
  std::vector<Demand> demands;
};
} // namespace

void InputLimits::needImmediate(size_t input, const char *what) {
  if (input < opcode.inputs && getInput(input).varies)
    demands.emplace_back([what, &text = opcode.text](Context &context) {
      context.report(Check::MissingFeature, "the ", what, " of '", text,
                     "' must be a constant");
    });
}

void InputLimits::needOneOf(size_t input, const char *what,
                            const Shape &allowed) {
  needImmediate(input, what);
  ifConstant(input, [=, &text = opcode.text](Context &context, int64_t value) {
    if (std::ranges::count(allowed, value) == 0)
      context.report(Check::MissingFeature, "the ", what, " of '", text,
                     "' must be ", join(allowed, " or "), ", found ", value);
  });
}

void InputLimits::addBarriers() {
  if (opcode.is("mbarrier") && opcode.has("parity"))
    ifConstant(1, &checkConstantParity);
  if ((opcode.is("mbarrier.arrive") || opcode.is("mbarrier.arrive_drop")) &&
      !opcode.has("expect_tx"))
    ifConstant(1, [](Context &context, int64_t count) {
      if (count == 0)
        context.report(Check::BarrierRange, "an arrival cannot count for 0");
    });
  if ((!opcode.is("bar") && !opcode.is("barrier")) || opcode.has("warp"))
    return;
  ifConstant(0, &checkBarrierId);
  if (opcode.inputs > (opcode.has("red") ? 2 : 1))
    ifConstant(
        1, [waits = !opcode.has("arrive")](Context &context, int64_t threads) {
          // That much compiles.
          if (threads != 0 || !waits)
            checkBarrierThreads(context, threads, std::nullopt);
        });
}

void InputLimits::addCopies() {
  if (opcode.has("bulk")) {
    if (!opcode.has("tensor") && !opcode.has("wait_group"))
      ifConstant(opcode.has("prefetch") ? 1 : 2, &checkBulkSize);
    return;
  }
  if (!opcode.has("global"))
    return;
  needImmediate(2, "size");
  bool isPartial = opcode.inputs > (opcode.has("L2::cache_hint") ? 4 : 3);
  std::optional<int64_t> taken = isPartial ? getInput(3).value : std::nullopt;
  ifConstant(2, [=, isCg = opcode.has("cg")](Context &context, int64_t bytes) {
    checkCpAsyncSizes(context, bytes, taken.value_or(0), isCg);
  });
}

/// Returns the shape of an MMA, and the types of D, A and B. Single bits count
/// as bytes, whose limits they have.
static WgmmaForm readProduct(const Opcode &opcode) {
  Signature signature{opcode.text};
  Form form(signature, 1);
  auto [m, n, k] = form.takeShape().value_or(std::array{0, INT32_MAX, 0});
  std::array<ElementType, 3> types;
  for (ElementType &type : types)
    type = form.takeType().value_or(ElementType::U8);
  if (opcode.has("b1"))
    types[1] = types[2] = ElementType::U8;
  return {types[1], types[2], types[0], m, n, k};
}

void InputLimits::addProduct() {
  if (!opcode.has("sp") && !opcode.has("sp::ordered_metadata"))
    return;
  WgmmaForm form = readProduct(opcode);
  int chunk = getSparseChunk(form.a, getInfo(form.a).bits);
  needImmediate(opcode.inputs - 1, "sparsity selector");
  ifConstant(opcode.inputs - 1, [=](Context &context, int64_t selector) {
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
  if (getInput(input - 1).value)
    needOneOf(input - 1, "scale-d", {0, 1});
  for (; signs > 0; --signs)
    needOneOf(input++, "sign of an operand", {1, -1});
  for (; transposes > 0; --transposes)
    needOneOf(input++, "transposition of an operand", {0, 1});
}

void InputLimits::addTcgen05() {
  if (opcode.has("alloc"))
    ifConstant(1, &checkTmemColumns);
  if (opcode.has("dealloc"))
    ifConstant(1, &checkFreedColumns);
  if (opcode.has("16x32bx2"))
    needImmediate(1, "offset of the second half");
  if (!opcode.has("mma") || opcode.has("ws") || opcode.has("block_scale"))
    return;
  // The masks of disabled lanes come in fours.
  size_t fixed = opcode.has("sp") ? 6 : 5;
  if (opcode.inputs > fixed && (opcode.inputs - fixed) % 4 == 1) {
    needImmediate(opcode.inputs - 1, "scale-input-d");
    ifConstant(opcode.inputs - 1, &checkInputShift);
  }
}

std::vector<Demand> InputLimits::find() {
  if (opcode.is("cp"))
    addCopies();
  else if (opcode.is("mma"))
    addProduct();
  else if (opcode.is("wgmma.mma_async"))
    addWgmma();
  else if (opcode.is("tcgen05"))
    addTcgen05();
  else if (opcode.is("fence.proxy.tensormap::generic") ||
           opcode.is("applypriority") || opcode.is("discard"))
    needOneOf(1, "size", {128});
  else if (opcode.is("tensormap.cp_fenceproxy"))
    needOneOf(2, "size", {128});
  else if (opcode.is("lop3"))
    needImmediate(3, "table");
  else
    addBarriers();

  if (opcode.is("setmaxnreg")) {
    needImmediate(0, "count");
    ifConstant(0, &checkRegisterCount);
  } else if (opcode.is("st.bulk")) {
    ifConstant(1, [](Context &context, int64_t bytes) {
      checkZeroFill(context, bytes, 0);
    });
    ifConstant(2, [](Context &context, int64_t value) {
      checkZeroFill(context, 0, value);
    });
  } else if (opcode.inputs == 1 && opcode.has("wait_group")) {
    needImmediate(0, "count");
  }
  return std::move(demands);
}

std::vector<Demand>
mgpu::rt::findDemands(const Opcode &opcode,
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
