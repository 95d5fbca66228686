//===- Libdevice.cpp - Calls of libdevice and libm ------------------------===//
//
// A function becomes an op of `math` or `arith` if there is one, or else the
// instructions that CUDA documents for it. The runtime computes the rest.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Flattener.h"
#include "mgpu/Runtime/Signature.h"

#include "llvm/ADT/StringExtras.h"

#include <numbers>

using namespace mlir;
using namespace mgpu;

namespace {
/// A call of a function that has one result. `name` lacks `__nv_`. Only the
/// widths of its types count, since PTX passes a float as its bits.
struct MathCall {
  /// These return null for a function that is not theirs.
  Value asOp();
  Value asInstruction();
  Value asConversion();
  Value asApproximation();
  Value asMove();
  Value inRuntime();

  /// Takes the width of the result, and then those of the arguments.
  bool hasWidths(ArrayRef<unsigned> widths) const;
  Value run(const Twine &opcode, ValueRange inputs) {
    return f.ptx(opcode, inputs, type).front();
  }

  Flattener &f;
  StringRef name;
  ValueRange arguments;
  Type type;
};
} // namespace

bool MathCall::hasWidths(ArrayRef<unsigned> widths) const {
  return countBits(type) == widths.front() &&
         llvm::equal(arguments.getTypes(), widths.drop_front(),
                     [](Type given, unsigned bits) {
                       return countBits(given) == bits;
                     });
}

/// Takes entries such as `key=value` or `key`, whose value is then empty.
static std::optional<StringRef> findEntry(StringRef table, StringRef key) {
  for (StringRef entry : llvm::split(table, ' '))
    if (auto [own, value] = entry.split('='); own == key)
      return value;
  return std::nullopt;
}

Value MathCall::asOp() {
  // By the number of their arguments. A bare name is also that of a `math` op.
  static constexpr std::array<StringLiteral, 3> functions = {
      "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 "
      "expm1 floor log log10 log1p log2 round rsqrt sin sinh sqrt tan tanh "
      "trunc fabs=math.absf rint=math.roundeven nearbyint=math.roundeven",
      "atan2 copysign pow=math.powf fmax=arith.maxnumf fmin=arith.minnumf "
      "fmod=arith.remf",
      "fma"};
  unsigned bits = countBits(type);
  StringRef stem = name;
  if ((bits != 64 && (bits != 32 || !stem.consume_back("f"))) ||
      arguments.empty() || arguments.size() > functions.size() ||
      !hasWidths(SmallVector<unsigned>(arguments.size() + 1, bits)))
    return nullptr;
  std::optional<StringRef> op =
      findEntry(functions[arguments.size() - 1], stem);
  if (!op)
    return nullptr;
  Type real = bits == 32 ? Type(f.getF32Type()) : f.getF64Type();
  Scalars inputs;
  for (Value argument : arguments)
    inputs.append(f.repack(argument, real));
  StringAttr opName =
      f.getStringAttr(op->empty() ? "math." + stem : Twine(*op));
  Operation *made = f.OpBuilder::create(f.getLoc(), opName, inputs, real);
  return f.repack(made->getResults(), type).front();
}

/// Takes a suffix such as `_rd` off a name, and returns PTX's word for it.
static std::optional<StringRef> consumeRounding(StringRef &name) {
  std::optional<StringRef> mode =
      findEntry("_rn=rn _rz=rz _rd=rm _ru=rp", name.take_back(3));
  name = name.drop_back(mode ? 3 : 0);
  return mode;
}

Value MathCall::asInstruction() {
  struct Group {
    SmallVector<unsigned, 4> widths;
    /// A `#` stands for the rounding that the name ends in.
    StringLiteral functions;
  };
  static const std::array<Group, 9> groups = {{
      {{32, 32},
       "abs=abs.s32 brev=brev.b32 clz=clz.b32 popc=popc.b32 "
       "saturatef=cvt.sat.f32.f32 frcp=rcp.#.f32 fsqrt=sqrt.#.f32 "
       "fast_sinf=sin.approx.f32 fast_cosf=cos.approx.f32 "
       "fast_log2f=lg2.approx.f32 fast_tanhf=tanh.approx.f32"},
      {{32, 32, 32},
       "min=min.s32 umin=min.u32 max=max.s32 umax=max.u32 mulhi=mul.hi.s32 "
       "umulhi=mul.hi.u32 mul24=mul24.lo.s32 umul24=mul24.lo.u32 "
       "fadd=add.#.f32 fsub=sub.#.f32 fmul=mul.#.f32 fdiv=div.#.f32 "
       "fast_fdividef=div.approx.f32"},
      {{32, 32, 32, 32},
       "sad=sad.s32 usad=sad.u32 fmaf=fma.#.f32 fmaf_ieee=fma.#.f32"},
      {{64, 64},
       "llabs=abs.s64 brevll=brev.b64 llrint=cvt.rni.s64.f64 drcp=rcp.#.f64 "
       "dsqrt=sqrt.#.f64 rcp64h=rcp.approx.ftz.f64"},
      {{64, 64, 64},
       "llmin=min.s64 ullmin=min.u64 llmax=max.s64 ullmax=max.u64 "
       "mul64hi=mul.hi.s64 umul64hi=mul.hi.u64 dadd=add.#.f64 dsub=sub.#.f64 "
       "dmul=mul.#.f64 ddiv=div.#.f64"},
      {{64, 64, 64, 64}, "fma=fma.#.f64"},
      {{32, 64}, "clzll=clz.b64 popcll=popc.b64"},
      {{64, 32}, "llrintf=cvt.rni.s64.f32"},
      {{32, 16}, "half2float=cvt.f32.f16"},
  }};
  StringRef stem = name;
  std::optional<StringRef> mode = consumeRounding(stem);
  for (const Group &group : groups) {
    std::optional<StringRef> opcode = findEntry(group.functions, stem);
    if (!opcode || opcode->contains('#') != mode.has_value() ||
        !hasWidths(group.widths))
      continue;
    auto [before, after] = opcode->split('#');
    return run(before + mode.value_or("") + after, arguments);
  }
  return nullptr;
}

/// Takes a name such as `float2int_rz`.
Value MathCall::asConversion() {
  constexpr StringLiteral types =
      "half=f16 float=f32 double=f64 int=s32 uint=u32 ll=s64 ull=u64";
  StringRef stem = name;
  std::optional<StringRef> mode = consumeRounding(stem);
  std::optional<StringRef> from = findEntry(types, stem.split('2').first);
  std::optional<StringRef> to = findEntry(types, stem.split('2').second);
  if (!mode || !from || !to)
    return nullptr;
  auto getBits = [](StringRef word) {
    unsigned bits = 0;
    llvm::to_integer(word.drop_front(), bits);
    return bits;
  };
  bool isFromFloat = from->front() == 'f', isToFloat = to->front() == 'f';
  if ((isFromFloat ? isToFloat && getBits(*to) >= getBits(*from)
                   : !isToFloat) ||
      !hasWidths({getBits(*to), getBits(*from)}))
    return nullptr;
  return run("cvt." + *mode + (isToFloat ? "." : "i.") + *to + "." + *from,
             arguments);
}

/// The fast functions that take several instructions.
Value MathCall::asApproximation() {
  using namespace std::numbers;
  auto apply = [&](StringRef function, Value x) {
    return run(function + ".approx.f32", x);
  };
  auto scale = [&](Value x, double factor) {
    return run("mul.f32",
               {x, f.constant(f.getF32FloatAttr(static_cast<float>(factor)))});
  };
  if (name == "fast_powf" && hasWidths({32, 32, 32}))
    return apply("ex2",
                 run("mul.f32", {apply("lg2", arguments[0]), arguments[1]}));
  if (!hasWidths({32, 32}))
    return nullptr;
  Value x = arguments[0];
  if (name == "fast_expf" || name == "fast_exp10f")
    return apply("ex2", scale(x, name == "fast_expf" ? log2e : ln10 / ln2));
  if (name == "fast_logf" || name == "fast_log10f")
    return scale(apply("lg2", x), name == "fast_logf" ? ln2 : ln2 / ln10);
  if (name == "fast_tanf")
    return run("div.approx.f32", {apply("sin", x), apply("cos", x)});
  return nullptr;
}

/// The functions that only move bits.
Value MathCall::asMove() {
  if ((findEntry("int_as_float uint_as_float float_as_int float_as_uint",
                 name) &&
       hasWidths({32, 32})) ||
      (findEntry("longlong_as_double double_as_longlong", name) &&
       hasWidths({64, 64})))
    return f.repack(arguments, type).front();
  if (name == "hiloint2double" && hasWidths({64, 32, 32}))
    return f.repack({arguments[1], arguments[0]}, type).front();
  if (findEntry("double2loint double2hiint", name) && hasWidths({32, 64}))
    return f.repack(arguments, {type, type})[name == "double2hiint"];
  // Unlike `prmt`, it cannot spread the sign of a byte.
  if (name == "byte_perm" && hasWidths({32, 32, 32, 32}))
    return run("prmt.b32",
               {arguments[0], arguments[1],
                run("and.b32", {arguments[2], f.integer(0x7777, 32)})});
  return nullptr;
}

/// As an instruction, a function is known to be pure. Any other stays a call.
Value MathCall::inRuntime() {
  rt::Signature signature;
  signature.name = ("libdevice." + name).str();
  for (Type argument : arguments.getTypes())
    signature.inputs.push_back(static_cast<int>(countBits(argument)));
  signature.outputs = {static_cast<int>(countBits(type))};
  return rt::whyNotModelled(signature).empty() ? run(signature.name, arguments)
                                               : nullptr;
}

Value mgpu::callMathFunction(Flattener &f, StringRef name, ValueRange arguments,
                             TypeRange types) {
  if (types.size() != 1 || !isWordType(types[0]) ||
      !llvm::all_of(arguments.getTypes(), isWordType))
    return nullptr;
  bool isLibdevice = name.consume_front("__nv_");
  MathCall call{f, name, arguments, types[0]};
  if (!isLibdevice) {
    bool isOnFloats =
        isa<FloatType>(types[0]) &&
        llvm::count(arguments.getTypes(), types[0]) == std::ssize(arguments);
    return isOnFloats ? call.asOp() : nullptr;
  }
  for (auto attempt :
       {&MathCall::asOp, &MathCall::asInstruction, &MathCall::asConversion,
        &MathCall::asApproximation, &MathCall::asMove, &MathCall::inRuntime})
    if (Value result = (call.*attempt)())
      return result;
  return nullptr;
}
