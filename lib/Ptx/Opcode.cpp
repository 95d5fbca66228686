//===- Opcode.cpp - What an instruction of PTX is -------------------------===//

#include "mgpu/Ptx/Opcode.h"

#include "Strings.h"

#include <charconv>
#include <tuple>
#include <unordered_map>

using namespace mgpu::ptx;

namespace {
struct Row {
  std::string_view name;
  FirstOperand first = FirstOperand::Result;
  SharedAccess access = SharedAccess::None;
  uint32_t traits = 0;
  /// Those of a special register.
  unsigned bits = 0;
};
} // namespace

/// In the order of `Op`.
static constexpr Row table[] = {
    {},
#define MGPU_INSTRUCTION(op, name, first, access, traits)                      \
  {name, FirstOperand::first, SharedAccess::access, traits},
#define MGPU_REGISTER(op, name, bits, traits)                                  \
  {name, FirstOperand::Result, SharedAccess::None, traits, bits},
#include "mgpu/Ptx/Instructions.def"
};

static const Row &getRow(Op op) { return table[static_cast<size_t>(op)]; }

std::string_view mgpu::ptx::getName(Op op) { return getRow(op).name; }

/// Finds the longest name that `text` starts with.
static Op findOp(std::string_view text) {
  static const auto byName = [] {
    std::unordered_map<std::string_view, Op> ops;
    for (size_t i = 1; i < std::size(table); ++i)
      ops[table[i].name] = static_cast<Op>(i);
    return ops;
  }();
  static constexpr size_t longest =
      std::ranges::max(table, {}, [](const Row &row) {
        return row.name.size();
      }).name.size();
  Op op = Op::Unknown;
  for (size_t end = 1; end <= std::min(text.size(), longest); ++end)
    if (end == text.size() || text[end] == '.')
      if (auto found = byName.find(text.substr(0, end)); found != byName.end())
        op = found->second;
  return op;
}

std::optional<ScalarType> ScalarType::parse(std::string_view name) {
  static const std::unordered_map<std::string_view, ScalarType> types = {
      {"pred", {Predicate, 1}}, {"b8", {Bits, 8}},
      {"b16", {Bits, 16}},      {"b32", {Bits, 32}},
      {"b64", {Bits, 64}},      {"b128", {Bits, 128}},
      {"s8", {Signed, 8}},      {"s16", {Signed, 16}},
      {"s32", {Signed, 32}},    {"s64", {Signed, 64}},
      {"u8", {Unsigned, 8}},    {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}},  {"u64", {Unsigned, 64}},
      {"f16", {Float, 16}},     {"f32", {Float, 32}},
      {"f64", {Float, 64}},     {"bf16", {Bits, 16}},
      {"tf32", {Bits, 32}},     {"f16x2", {Bits, 32}},
      {"bf16x2", {Bits, 32}},   {"f32x2", {Bits, 64}}};
  auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// Finds a special register whose row has a `#` for the first number in `text`.
static std::pair<Op, std::optional<int>> findNumbered(std::string_view text) {
  size_t start = text.find_first_of(decimalDigits);
  if (!text.starts_with('%') || start == std::string_view::npos)
    return {};
  int number = 0;
  const char *end = text.data() + text.size();
  auto [rest, error] = std::from_chars(text.data() + start, end, number);
  if (error != std::errc())
    return {};
  return {
      findOp(std::string(text.substr(0, start)).append("#").append(rest, end)),
      number};
}

Opcode::Opcode(std::string_view text) : text(text), op(findOp(text)) {
  if (op == Op::Unknown)
    std::tie(op, number) = findNumbered(text);
  const Row &row = getRow(op);
  traits = row.traits;
  if (row.bits)
    type = {row.bits == 1 ? ScalarType::Predicate : ScalarType::Unsigned,
            row.bits};
  for (std::string_view modifier :
       splitAt(text, '.') |
           std::views::drop(std::ranges::count(row.name, '.') + 1))
    readModifier(modifier);
  narrowTraits();
}

void Opcode::readModifier(std::string_view modifier) {
  modifiers.emplace_back(modifier);
  if (std::optional<ScalarType> parsed = ScalarType::parse(modifier))
    type = parsed;
  if (modifier == "v2" || modifier == "v4" || modifier == "v8")
    vectorLength = modifier[1] - '0';
  if (modifier == "aligned")
    traits |= Aligned;
  if (modifier == "local")
    traits = (traits | TellsLanesApart) & ~Polls;
  if (modifier.starts_with("mbarrier::"))
    traits |= Signals;
  using enum Space;
  for (auto [name, space] : {std::pair("global", Global),
                             {"shared", Shared},
                             {"local", Local},
                             {"const", Const},
                             {"param", Param}})
    if (modifier.substr(0, modifier.find("::")) == name)
      spaces.push_back(space);
}

void Opcode::narrowTraits() {
  bool orders = has("acquire") || has("release") || has("acq_rel");
  if (is(Op::Ld, Op::St) && !orders && !has("relaxed") && !has("volatile"))
    traits &= ~(Polls | Communicates);
  if (!spaces.empty() && spaces.front() != Space::Global)
    traits &= ~(Communicates | Updates);
  if (has("release") || has("acq_rel"))
    traits |= Releases;
  // Without its result, that is a `red`.
  if (is(Op::Atom) && !orders && !has("exch") && !has("cas"))
    traitsOfResults = Communicates;
  // Compilers remove a load that nothing uses, so no lane waits at it.
  if (is(Op::Ldmatrix))
    traitsOfResults = Aligned;
}

FirstOperand Opcode::getFirstOperand() const {
  return is(Op::Bar, Op::Barrier) && has("red") ? FirstOperand::Result
                                                : getRow(op).first;
}

size_t Opcode::countDestinations() const {
  FirstOperand first = getFirstOperand();
  if (first == FirstOperand::Source || first == FirstOperand::Address)
    return 0;
  return is(Op::Tcgen05Ld) && has("red") ? 2 : 1;
}

SharedAccess Opcode::getSharedAccess() const { return getRow(op).access; }
