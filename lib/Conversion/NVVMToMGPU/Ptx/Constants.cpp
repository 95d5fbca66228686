//===- Constants.cpp - PTX's literals and constant expressions ------------===//
//
// Integers have 64 bits, and C's operators and precedence. Where the ISA's text
// and its summary table differ on a result's sign, ptxas follows the text.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Ptx/Constants.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using namespace llvm;
using namespace mgpu::ptx;

namespace {
struct Literal {
  uint64_t bits = 0;
  bool isUnsigned = false;
  Operand::Kind kind = Operand::Integer;
};
} // namespace

static std::optional<Literal> readLiteral(StringRef text) {
  Literal literal;
  bool isSingle = text.consume_front_insensitive("0f");
  if (isSingle || text.consume_front_insensitive("0d")) {
    if (text.size() != (isSingle ? 8 : 16) ||
        text.getAsInteger(16, literal.bits))
      return std::nullopt;
    literal.kind = isSingle ? Operand::Single : Operand::Double;
    return literal;
  }
  if (!text.starts_with_insensitive("0x") &&
      text.find_first_of(".eE") != StringRef::npos) {
    double value = 0;
    if (text.getAsDouble(value))
      return std::nullopt;
    return Literal{std::bit_cast<uint64_t>(value), false, Operand::Double};
  }
  literal.isUnsigned = text.consume_back("U");
  if (text.getAsInteger(0, literal.bits))
    return std::nullopt;
  literal.isUnsigned |= literal.bits >> 63;
  return literal;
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
  if (lexer.takeIf(warpSizeName))
    return {warpSize};
  StringRef text = lexer.expect(Token::Number, "an operand");
  std::optional<Literal> literal = readLiteral(text);
  if (!literal)
    lexer.fail("`" + text + "` is not a number");
  return literal.value_or(Literal());
}

/// Returns zero for what is no binary operator.
static int getPrecedence(StringRef symbol) {
  return StringSwitch<int>(symbol)
      .Cases({"*", "/", "%"}, 10)
      .Cases({"+", "-"}, 9)
      .Cases({"<<", ">>"}, 8)
      .Cases({"<", ">", "<=", ">="}, 7)
      .Cases({"==", "!="}, 6)
      .Case("&", 5)
      .Case("^", 4)
      .Case("|", 3)
      .Case("&&", 2)
      .Case("||", 1)
      .Default(0);
}

static Literal applyOperator(Lexer &lexer, StringRef symbol,
                             const Literal &left, const Literal &right) {
  uint64_t a = left.bits, b = right.bits;
  bool isUnsigned = left.isUnsigned || right.isUnsigned;
  APSInt x(APInt(64, a), isUnsigned), y(APInt(64, b), isUnsigned);
  if (symbol == "/" || symbol == "%") {
    if (b == 0) {
      lexer.fail("a constant is divided by zero");
      return {};
    }
    return symbol == "%" ? Literal{a % b, true}
                         : Literal{(x / y).getZExtValue(), isUnsigned};
  }
  APSInt shifted(APInt(64, a), left.isUnsigned);
  // The ISA leaves a longer shift open. This is what ptxas does.
  unsigned distance = b % 64;
  return StringSwitch<Literal>(symbol)
      .Case("*", {a * b, isUnsigned})
      .Case("+", {a + b, isUnsigned})
      .Case("-", {a - b, isUnsigned})
      .Case("<<", {(shifted << distance).getZExtValue(), left.isUnsigned})
      .Case(">>", {(shifted >> distance).getZExtValue(), left.isUnsigned})
      .Case("<", {x < y})
      .Case(">", {x > y})
      .Case("<=", {x <= y})
      .Case(">=", {x >= y})
      .Case("==", {a == b})
      .Case("!=", {a != b})
      .Case("&", {a & b, isUnsigned})
      .Case("^", {a ^ b, isUnsigned})
      .Case("|", {a | b, isUnsigned})
      .Case("&&", {a && b})
      .Default({a || b});
}

/// Takes operators that bind more tightly than `floor`.
static Literal parseBinary(Lexer &lexer, int floor) {
  Literal left = parseUnary(lexer);
  while (getPrecedence(lexer.peek().text) > floor) {
    StringRef symbol = lexer.take().text;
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
