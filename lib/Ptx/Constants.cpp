//===- Constants.cpp - PTX's literals and constant expressions ------------===//
//
// Integers have 64 bits, and C's operators and precedence. Where the ISA's text
// and its summary table differ on a result's sign, ptxas follows the text.
//
//===----------------------------------------------------------------------===//

#include "Constants.h"

#include "Strings.h"

#include <bit>

using namespace mgpu::ptx;

namespace {
struct Literal {
  uint64_t bits = 0;
  bool isUnsigned = false;
  Operand::Kind kind = Operand::Integer;
};
} // namespace

/// Removes a zero and either of `letters` from the start of `text`.
static bool consumeBase(std::string_view &text, std::string_view letters) {
  bool isThere = text.size() > 1 && text[0] == '0' &&
                 letters.find(text[1]) != std::string_view::npos;
  text.remove_prefix(isThere ? 2 : 0);
  return isThere;
}

std::optional<uint64_t> mgpu::ptx::readInteger(std::string_view text) {
  int base = consumeBase(text, "xX")   ? 16
             : consumeBase(text, "bB") ? 2
             : text.starts_with('0')   ? 8
                                       : 10;
  return readNumber(text, base);
}

static std::optional<Literal> readLiteral(std::string_view text) {
  bool isSingle = consumeBase(text, "fF");
  if (isSingle || consumeBase(text, "dD")) {
    std::optional<uint64_t> bits = readNumber(text, 16);
    if (!bits || text.size() != (isSingle ? 8 : 16))
      return std::nullopt;
    return Literal{*bits, false, isSingle ? Operand::Single : Operand::Double};
  }
  bool isUnsigned = text.ends_with('U');
  if (auto bits = readInteger(text.substr(0, text.size() - isUnsigned)))
    return Literal{*bits, isUnsigned || *bits >> 63};
  std::optional<double> value = readNumber<double>(text);
  if (!value || text.find_first_of(".eE") == std::string_view::npos)
    return std::nullopt;
  return Literal{std::bit_cast<uint64_t>(*value), false, Operand::Double};
}

static Literal requireInteger(Lexer &lexer, const Literal &literal) {
  if (literal.kind != Operand::Integer)
    lexer.fail("it has a float where only an integer is modelled");
  return literal;
}

static Literal parseChoice(Lexer &lexer);

static Literal parseUnary(Lexer &lexer) {
  Lexer::Nesting nesting(lexer);
  if (lexer.takeIf("+"))
    return parseUnary(lexer);
  if (lexer.takeIf("-")) {
    Literal literal = parseUnary(lexer);
    if (literal.kind == Operand::Integer)
      literal.bits = -literal.bits;
    else
      literal.bits ^= uint64_t{1}
                      << (literal.kind == Operand::Single ? 31 : 63);
    return literal;
  }
  if (lexer.takeIf("!"))
    return {requireInteger(lexer, parseUnary(lexer)).bits == 0};
  if (lexer.takeIf("~"))
    return {~requireInteger(lexer, parseUnary(lexer)).bits, true};
  if (lexer.takeIf("(")) {
    bool isUnsigned = lexer.takeIf(".u64");
    if (isUnsigned || lexer.takeIf(".s64")) {
      lexer.expect(")");
      return {requireInteger(lexer, parseUnary(lexer)).bits, isUnsigned};
    }
    Literal literal = parseChoice(lexer);
    lexer.expect(")");
    return literal;
  }
  if (lexer.takeIf(getName(Op::WarpSize)))
    return {warpSize};
  std::string_view text = lexer.expect(Token::Number, "an operand");
  std::optional<Literal> literal = readLiteral(text);
  if (!literal)
    lexer.fail(quote(text) + " is not a number");
  return literal.value_or(Literal());
}

/// Returns zero for what is no binary operator.
static int getPrecedence(std::string_view symbol) {
  static const std::map<std::string_view, int> precedences = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9},  {"<<", 8},
      {">>", 8}, {"<", 7},  {">", 7},  {"<=", 7}, {">=", 7}, {"==", 6},
      {"!=", 6}, {"&", 5},  {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  auto found = precedences.find(symbol);
  return found == precedences.end() ? 0 : found->second;
}

static Literal applyOperator(Lexer &lexer, std::string_view symbol,
                             const Literal &left, const Literal &right) {
  uint64_t a = left.bits, b = right.bits;
  bool isUnsigned = left.isUnsigned || right.isUnsigned;
  // No quotient or comparison overflows in that width.
  auto widen = [](uint64_t bits, bool withZeros) {
    return withZeros ? __int128_t{bits}
                     : __int128_t{static_cast<int64_t>(bits)};
  };
  __int128_t x = widen(a, isUnsigned), y = widen(b, isUnsigned);
  if (symbol == "/" || symbol == "%") {
    if (b == 0) {
      lexer.fail("a constant is divided by zero");
      return {};
    }
    return symbol == "%" ? Literal{a % b, true}
                         : Literal{static_cast<uint64_t>(x / y), isUnsigned};
  }
  // The ISA leaves a longer shift open. This is what ptxas does.
  unsigned distance = b % 64;
  auto lowered = static_cast<uint64_t>(widen(a, left.isUnsigned) >> distance);
  const std::map<std::string_view, Literal> results = {
      {"*", {a * b, isUnsigned}},
      {"+", {a + b, isUnsigned}},
      {"-", {a - b, isUnsigned}},
      {"<<", {a << distance, left.isUnsigned}},
      {">>", {lowered, left.isUnsigned}},
      {"<", {x < y}},
      {">", {x > y}},
      {"<=", {x <= y}},
      {">=", {x >= y}},
      {"==", {a == b}},
      {"!=", {a != b}},
      {"&", {a & b, isUnsigned}},
      {"^", {a ^ b, isUnsigned}},
      {"|", {a | b, isUnsigned}},
      {"&&", {a && b}},
      {"||", {a || b}}};
  return results.at(symbol);
}

/// Takes operators that bind more tightly than `floor`.
static Literal parseBinary(Lexer &lexer, int floor) {
  Literal left = parseUnary(lexer);
  while (getPrecedence(lexer.peek().text) > floor) {
    std::string_view symbol = lexer.take().text;
    Literal right = parseBinary(lexer, getPrecedence(symbol));
    left = applyOperator(lexer, symbol, requireInteger(lexer, left),
                         requireInteger(lexer, right));
  }
  return left;
}

static Literal parseChoice(Lexer &lexer) {
  Lexer::Nesting nesting(lexer);
  Literal condition = parseBinary(lexer, 0);
  if (!lexer.takeIf("?"))
    return condition;
  Literal first = parseChoice(lexer);
  lexer.expect(":");
  Literal second = parseChoice(lexer);
  Literal chosen = requireInteger(lexer, condition).bits ? first : second;
  chosen.isUnsigned = first.isUnsigned || second.isUnsigned;
  return chosen;
}

Operand mgpu::ptx::parseConstant(Lexer &lexer) {
  Literal literal = parseChoice(lexer);
  return {literal.kind, literal.bits};
}

uint64_t mgpu::ptx::parseInteger(Lexer &lexer) {
  return requireInteger(lexer, parseChoice(lexer)).bits;
}

uint64_t mgpu::ptx::parseCount(Lexer &lexer, std::string_view what) {
  std::string_view text = lexer.expect(Token::Number, what);
  std::optional<uint64_t> count = readInteger(text);
  if (!count)
    lexer.fail(quote(text) + " is not an integer");
  return count.value_or(0);
}
