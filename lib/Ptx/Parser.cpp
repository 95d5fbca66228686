//===- Parser.cpp - PTX as a list of instructions -------------------------===//

#include "mgpu/Ptx/Parser.h"

#include "BodyParser.h"
#include "Strings.h"

using namespace mgpu::ptx;

static constexpr size_t mostTextBytes = 1 << 22;

std::span<const Operand> Instruction::getDestinations() const {
  if (operands.empty() || operands.front().kind == Operand::Address)
    return {};
  if (opcode.is(Op::Unknown) && operands.front().kind == Operand::Integer)
    return {};
  // An address that lacks its brackets counts, so that nothing will run it.
  size_t count = opcode.getFirstOperand() == FirstOperand::Address
                     ? 1
                     : opcode.countDestinations();
  return std::span(operands).first(std::min(count, operands.size()));
}

std::span<const Operand> Instruction::getSources() const {
  bool readsAll = opcode.getFirstOperand() == FirstOperand::Accumulator;
  return std::span(operands).subspan(readsAll ? 0 : getDestinations().size());
}

std::optional<Body> mgpu::ptx::parseBody(std::string_view text,
                                         const Surroundings &surroundings,
                                         std::string &error) {
  if (text.size() > mostTextBytes) {
    error = "it has more than " + std::to_string(mostTextBytes) + " bytes";
    return std::nullopt;
  }
  Lexer lexer(text);
  BodyParser parser(lexer, surroundings);
  parser.parseStatements();
  if (lexer.peek().kind != Token::End)
    lexer.failForLackOf("an instruction");
  error = lexer.getError();
  return error.empty() ? std::optional(parser.takeBody()) : std::nullopt;
}

/// LLVM pastes operands in as text, so an immediate may stand anywhere.
static std::optional<std::string>
substitute(std::string_view text, std::span<const std::string> operands) {
  std::string result;
  while (true) {
    size_t dollar = text.find('$');
    result += text.substr(0, dollar);
    if (dollar == std::string_view::npos)
      return result;
    text.remove_prefix(dollar + 1);
    if (consume(text, "$")) {
      result += '$';
      continue;
    }
    // Each piece has its own labels here, so any number will do.
    if (consume(text, "{:uid}")) {
      result += '0';
      continue;
    }
    bool isBraced = consume(text, "{");
    std::string_view digits =
        text.substr(0, text.find_first_not_of(decimalDigits));
    text.remove_prefix(digits.size());
    std::optional<uint64_t> number = readNumber(digits);
    if (!number || *number >= operands.size() ||
        (isBraced && !consume(text, "}")))
      return std::nullopt;
    result += operands[*number];
  }
}

std::optional<Body> mgpu::ptx::parseInline(std::string_view text,
                                           const Surroundings &surroundings,
                                           std::string &error) {
  if (std::optional<std::string> plain =
          substitute(text, surroundings.operands))
    return parseBody(*plain, surroundings, error);
  error = "a `$` names no operand";
  return std::nullopt;
}
