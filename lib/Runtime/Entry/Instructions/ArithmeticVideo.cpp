//===- ArithmeticVideo.cpp - Arithmetic on bytes and halves ---------------===//

#include "Entry/Instructions/Arithmetic.h"

using namespace mgpu::rt;

namespace {
enum class VideoVerb : uint8_t {
  Add,
  Sub,
  Average,
  Distance,
  Min,
  Max,
  ShiftLeft,
  ShiftRight,
  Compare,
};

/// Some bits of a register, or of two that lie side by side.
struct VideoPart {
  int64_t read(uint64_t word) const {
    uint64_t value = word >> shift & lowBits(bits);
    return isSigned ? signExtend(value, bits) : static_cast<int64_t>(value);
  }
  uint64_t write(uint64_t word, int64_t value) const {
    uint64_t mask = lowBits(bits) << shift;
    return (word & ~mask) | (static_cast<uint64_t>(value) << shift & mask);
  }
  int64_t saturate(int64_t value) const {
    auto most = static_cast<int64_t>(lowBits(isSigned ? bits - 1 : bits));
    return std::clamp<int64_t>(value, isSigned ? -most - 1 : 0, most);
  }

  bool isSigned = false;
  int bits = 32, shift = 0;
};

/// The first operation of an instruction, and the signs of its operands.
struct VideoOperation {
  VideoOperation(Form &form, VideoVerb verb);
  int64_t apply(int64_t a, int64_t b) const;

  VideoVerb verb;
  /// Those of the destination, and of the first two sources.
  std::array<bool, 3> isSigned = {};
  bool saturates = false, wraps = false;
  /// The results of a comparison for less, equal and greater.
  std::array<bool, 3> answers = {};
};
} // namespace

static bool takeVideoSign(Form &form) {
  return form.require(form.takeOneOf({"u32", "s32"}), "its types") == 1;
}

VideoOperation::VideoOperation(Form &form, VideoVerb verb) : verb(verb) {
  bool compares = verb == VideoVerb::Compare;
  for (int operand = compares; operand < 3; ++operand)
    isSigned[operand] = takeVideoSign(form);
  saturates = !compares && form.take("sat");
  if (compares) {
    // One more than its position has a bit for each answer.
    int bits =
        1 + form.require(form.takeOneOf({"lt", "eq", "le", "gt", "ne", "ge"}),
                         "a comparison");
    answers = {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
  } else if (verb == VideoVerb::ShiftLeft || verb == VideoVerb::ShiftRight) {
    wraps = form.require(form.takeOneOf({"clamp", "wrap"}), "a mode") == 1;
    if (isSigned[2])
      form.refuse("its distance must be unsigned");
  }
}

int64_t VideoOperation::apply(int64_t a, int64_t b) const {
  auto getDistance = [&] { return wraps ? b % 32 : std::min<int64_t>(b, 32); };
  switch (verb) {
  case VideoVerb::Add:
    return a + b;
  case VideoVerb::Sub:
    return a - b;
  case VideoVerb::Average:
    return (a + b + (a + b >= 0)) >> 1;
  case VideoVerb::Distance:
    return std::abs(a - b);
  case VideoVerb::Min:
    return std::min(a, b);
  case VideoVerb::Max:
    return std::max(a, b);
  case VideoVerb::ShiftLeft:
    // PTX gives the result 34 bits.
    return signExtend(static_cast<uint64_t>(a) << getDistance() & lowBits(34),
                      34);
  case VideoVerb::ShiftRight:
    return a >> getDistance();
  case VideoVerb::Compare:
    return answers[(a >= b) + (a > b)];
  }
  __builtin_unreachable();
}

/// Takes the selector of an operand if it is one of bytes, or else of halves.
/// Returns its digits from the last to the first, or none.
static std::vector<int> takeSelector(Form &form, int operand, int bits) {
  std::string prefix = concat("sel", operand, bits == 8 ? "::b" : "::h");
  std::vector<int> digits;
  for (std::string_view modifier : form.opcode.getModifiers()) {
    if (!modifier.starts_with(prefix))
      continue;
    for (char digit : modifier.substr(prefix.size()))
      digits.insert(digits.begin(), digit - '0');
    if (digits.empty() || std::ranges::min(digits) < 0 ||
        std::ranges::max(digits) >= 64 / bits)
      form.refuse(concat("operand ", operand, " has no such selector"));
    form.take(modifier);
    break;
  }
  return digits;
}

static VideoPart takeScalarPart(Form &form, int operand, bool isSigned) {
  for (int bits : {8, 16}) {
    std::vector<int> digits = takeSelector(form, operand, bits);
    if (digits.empty())
      continue;
    if (digits.size() > 1 || digits[0] >= 32 / bits)
      form.refuse(concat("operand ", operand, " has no such selector"));
    return {isSigned, bits, digits[0] * bits};
  }
  return {isSigned};
}

static Action decodeScalarVideo(Form &form, VideoVerb verb) {
  enum Second : uint8_t { Add, Min, Max };
  VideoOperation first(form, verb);
  std::array<VideoPart, 3> parts;
  for (int operand = 0; operand < 3; ++operand)
    parts[operand] = takeScalarPart(form, operand, first.isSigned[operand]);
  std::optional<int> second = form.takeOneOf({"add", "min", "max"});
  bool merges = parts[0].bits < 32;
  if (second && merges)
    form.refuse("it cannot both merge and have a second operation");
  return computing(form, second || merges ? 3 : 2, [=](Inputs in) -> uint64_t {
    const auto &[d, a, b] = parts;
    int64_t value = first.apply(a.read(in[0]), b.read(in[1]));
    if (first.saturates)
      value = d.saturate(value);
    if (!second)
      return d.write(merges ? in[2] : 0, value);
    int64_t c = d.read(in[2]);
    if (*second == Add)
      return d.write(0, value + c);
    return d.write(0, *second == Min ? std::min(value, c) : std::max(value, c));
  });
}

static Action decodeVideoMad(Form &form) {
  // The sources alone decide the sign of the result.
  takeVideoSign(form);
  VideoPart a = takeScalarPart(form, 1, takeVideoSign(form));
  VideoPart b = takeScalarPart(form, 2, takeVideoSign(form));
  bool negatesA = form.take("neg1"), negatesB = form.take("neg2");
  bool negatesProduct = negatesA != negatesB, negatesC = form.take("neg3");
  bool addsOne = form.take("po"), saturates = form.take("sat");
  if ((negatesProduct && negatesC) ||
      (addsOne && (negatesA || negatesB || negatesC)))
    form.refuse("it cannot negate those operands");
  int shift = form.take("shr7") ? 7 : form.take("shr15") ? 15 : 0;
  VideoPart c{a.isSigned || b.isSigned || negatesProduct || negatesC};
  return computing(form, 3, [=](Inputs in) {
    WideInteger product = WideInteger{a.read(in[0])} * b.read(in[1]);
    WideInteger sum = (negatesProduct ? -product : product) +
                      (negatesC ? -c.read(in[2]) : c.read(in[2])) + addsOne;
    sum >>= shift;
    if (saturates)
      sum = c.saturate(static_cast<int64_t>(
          std::clamp<WideInteger>(sum, INT64_MIN, INT64_MAX)));
    return static_cast<uint32_t>(sum);
  });
}

/// A selector of a source counts through both sources, and that of the
/// destination lists the elements that count.
static Action decodeSimdVideo(Form &form, VideoVerb verb, int count) {
  VideoOperation first(form, verb);
  int bits = 32 / count;
  bool accumulates = form.take("add");
  if (accumulates && first.saturates)
    form.refuse("it cannot both saturate and accumulate");
  std::array<std::array<int, 4>, 3> picks = {};
  size_t written = 0;
  for (int operand = 0; operand < 3; ++operand) {
    std::vector<int> digits = takeSelector(form, operand, bits);
    for (int i = 0, unset = digits.empty() ? count : 0; i < unset; ++i)
      digits.push_back(operand == 2 ? count + i : i);
    if (operand == 0 ? digits.back() >= count ||
                           std::ranges::adjacent_find(
                               digits, std::greater_equal()) != digits.end()
                     : std::ssize(digits) != count)
      form.refuse(concat("operand ", operand, " has no such selector"));
    std::ranges::copy(digits, picks[operand].begin());
    written = operand == 0 ? digits.size() : written;
  }
  return computing(form, 3, [=](Inputs in) {
    uint64_t both = in[1] << 32 | static_cast<uint32_t>(in[0]), result = in[2];
    for (int i : std::span(picks[0]).first(written)) {
      auto read = [&](int operand) {
        return VideoPart{first.isSigned[operand], bits,
                         picks[operand][i] * bits}
            .read(both);
      };
      VideoPart d{first.isSigned[0], bits, i * bits};
      int64_t value = first.apply(read(1), read(2));
      if (first.saturates)
        value = d.saturate(value);
      result = accumulates ? result + value : d.write(result, value);
    }
    return static_cast<uint32_t>(result);
  });
}

void mgpu::rt::addVideoInstructions(Decoders &instructions) {
  // Takes the instructions on one, two and four elements.
  auto add = [&](VideoVerb verb, Op one, Op two, Op four) {
    if (one != Op::Unknown)
      instructions[one] = [verb](Form &form) {
        return decodeScalarVideo(form, verb);
      };
    for (auto [op, count] : {std::pair(two, 2), {four, 4}})
      if (op != Op::Unknown)
        instructions[op] = [verb, count](Form &form) {
          return decodeSimdVideo(form, verb, count);
        };
  };
  add(VideoVerb::Add, Op::Vadd, Op::Vadd2, Op::Vadd4);
  add(VideoVerb::Sub, Op::Vsub, Op::Vsub2, Op::Vsub4);
  add(VideoVerb::Average, Op::Unknown, Op::Vavrg2, Op::Vavrg4);
  add(VideoVerb::Distance, Op::Vabsdiff, Op::Vabsdiff2, Op::Vabsdiff4);
  add(VideoVerb::Min, Op::Vmin, Op::Vmin2, Op::Vmin4);
  add(VideoVerb::Max, Op::Vmax, Op::Vmax2, Op::Vmax4);
  add(VideoVerb::ShiftLeft, Op::Vshl, Op::Unknown, Op::Unknown);
  add(VideoVerb::ShiftRight, Op::Vshr, Op::Unknown, Op::Unknown);
  add(VideoVerb::Compare, Op::Vset, Op::Vset2, Op::Vset4);
  instructions[Op::Vmad] = decodeVideoMad;
}
