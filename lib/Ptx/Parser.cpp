//===- Parser.cpp - Parses the statements of PTX --------------------------===//

#include "mgpu/Ptx/Parser.h"

#include "Constants.h"
#include "Strings.h"

#include <memory>
#include <unordered_map>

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

namespace {
class BodyParser {
public:
  BodyParser(std::string_view text, const Surroundings &surroundings)
      : lexer(text), surroundings(surroundings) {
    body.registers = surroundings.registers;
  }

  std::optional<Body> parse(std::string &error);

private:
  struct Declaration {
    ScalarType type;
    unsigned lanes;
    /// The N of `name<N>`.
    uint64_t count;
  };

  struct Branch {
    size_t position;
    std::string_view label;
  };

  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    /// Their registers are made when they are first named.
    std::unordered_map<std::string_view, Declaration> families;
    std::unordered_map<std::string_view, size_t> labels;
    std::vector<Branch> openBranches;
  };

  void parseScope();
  void parseStatement();
  void parseDeclaration();
  void parseInstruction(std::string_view name, std::optional<Operand> guard,
                        const char *start);
  Operand parseOperand();
  Operand parseList(Operand::Kind kind);
  Operand parseAddress();
  Operand parseName();
  Operand addRegisters(const Declaration &declaration);
  const Operand *lookUp(std::string_view name);

  Lexer lexer;
  const Surroundings &surroundings;
  Body body;
  std::vector<Scope> scopes;
};
} // namespace

Operand BodyParser::addRegisters(const Declaration &declaration) {
  bool isWide = declaration.type.bits > 64;
  Operand vector{Operand::Vector};
  for (unsigned i = 0; i < declaration.lanes * (isWide ? 2 : 1); ++i) {
    vector.parts.push_back({Operand::Register, body.registers.size()});
    body.registers.push_back(isWide ? ScalarType{ScalarType::Bits, 64}
                                    : declaration.type);
  }
  return vector.parts.size() == 1 ? vector.parts.front() : vector;
}

const Operand *BodyParser::lookUp(std::string_view name) {
  constexpr size_t mostDigits = 19;
  size_t digits = std::min(
      name.size() - (name.find_last_not_of(decimalDigits) + 1), mostDigits);
  for (Scope &scope : std::views::reverse(scopes)) {
    if (auto found = scope.names.find(name); found != scope.names.end())
      return &found->second;
    for (size_t size = 1; size <= digits; ++size) {
      auto family = scope.families.find(name.substr(0, name.size() - size));
      std::string_view suffix = name.substr(name.size() - size);
      if (family != scope.families.end() && (size == 1 || suffix[0] != '0') &&
          readNumber(suffix).value_or(UINT64_MAX) < family->second.count)
        return &(scope.names[name] = addRegisters(family->second));
    }
  }
  auto found = surroundings.names.find(name);
  return found == surroundings.names.end() ? nullptr : &found->second;
}

Operand BodyParser::parseName() {
  std::string_view text = lexer.expect(Token::Name, "a register");
  if (text == "_")
    return {Operand::Sink};
  std::string_view name = text.substr(0, text.find('.'));
  std::string_view field = text.substr(std::min(name.size() + 1, text.size()));
  const Operand *found = lookUp(name);
  if (!found && name.starts_with("%"))
    return {.kind = Operand::Special, .name = std::string(text)};
  if (found && field.empty())
    return *found;
  size_t lane = field.size() == 1 ? std::string_view("xyzwrgba").find(field)
                                  : std::string_view::npos;
  if (found && lane != std::string_view::npos && lane % 4 < found->parts.size())
    return found->parts[lane % 4];
  lexer.fail(quote(text) + " is not declared");
  return {Operand::Sink};
}

Operand BodyParser::parseList(Operand::Kind kind) {
  Operand list{kind};
  do
    list.parts.push_back(parseOperand());
  while (lexer.takeIf(","));
  return list;
}

Operand BodyParser::parseAddress() {
  Operand address{Operand::Address};
  if (lexer.peek().kind == Token::Name) {
    address.parts.push_back(parseName());
    if (lexer.peek().text == "+" || lexer.peek().text == "-")
      address.value = parseInteger(lexer);
  } else {
    address.parts.push_back({Operand::Integer, parseInteger(lexer)});
  }
  while (lexer.takeIf(","))
    address.parts.push_back(parseOperand());
  lexer.expect("]");
  return address;
}

Operand BodyParser::parseOperand() {
  Lexer::Nesting nesting(lexer);
  if (lexer.takeIf("["))
    return parseAddress();
  if (lexer.takeIf("{")) {
    Operand vector = parseList(Operand::Vector);
    lexer.expect("}");
    return vector;
  }
  Lexer ahead = lexer;
  bool isNegated = ahead.takeIf("!");
  if (ahead.peek().kind != Token::Name ||
      ahead.peek().text == getName(Op::WarpSize))
    return parseConstant(lexer);
  lexer.takeIf("!");
  Operand operand = parseName();
  operand.isNegated = isNegated;
  if (!lexer.takeIf("|"))
    return operand;
  return {.kind = Operand::Pair, .parts = {operand, parseName()}};
}

void BodyParser::parseDeclaration() {
  unsigned lanes = lexer.takeIf(".v2") ? 2 : lexer.takeIf(".v4") ? 4 : 1;
  std::string_view typeName = lexer.expect(Token::Directive, "a type");
  std::optional<ScalarType> type =
      ScalarType::parse(typeName.substr(typeName.starts_with('.')));
  if (!type)
    return lexer.fail(quote(typeName) + " is not the type of a register");
  do {
    std::string_view name = lexer.expect(Token::Name, "the name of a register");
    Scope &scope = scopes.back();
    bool isNew = false;
    if (lexer.takeIf("<")) {
      std::optional<uint64_t> count =
          readInteger(lexer.expect(Token::Number, "a count"));
      if (!count)
        return lexer.fail("the count of " + quote(name) + " is not an integer");
      lexer.expect(">");
      isNew = scope.families.insert({name, {*type, lanes, *count}}).second;
    } else {
      isNew = scope.names.insert({name, addRegisters({*type, lanes})}).second;
    }
    if (!isNew)
      lexer.fail(quote(name) + " is declared twice");
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

void BodyParser::parseInstruction(std::string_view name,
                                  std::optional<Operand> guard,
                                  const char *start) {
  std::string words(name);
  while (lexer.peek().kind == Token::Directive)
    words += lexer.take().text;
  Instruction instruction{.opcode = Opcode(words), .guard = std::move(guard)};
  const Opcode &opcode = instruction.opcode;
  if (opcode.is(Op::Bra) && (opcode.hasOnly({}) || opcode.hasOnly({"uni"})))
    scopes.back().openBranches.push_back(
        {body.instructions.size(), lexer.expect(Token::Name, "a label")});
  else if (lexer.peek().text != ";" && lexer.peek().kind != Token::End)
    instruction.operands = parseList(Operand::Vector).parts;
  instruction.text.assign(start, std::to_address(lexer.peek().text.begin()));
  lexer.expect(";");
  body.instructions.push_back(std::move(instruction));
}

void BodyParser::parseStatement() {
  const char *start = lexer.peek().text.data();
  if (lexer.takeIf(";"))
    return;
  if (lexer.takeIf("{")) {
    parseScope();
    return lexer.expect("}");
  }
  if (lexer.takeIf(".reg"))
    return parseDeclaration();
  if (lexer.takeIf(".pragma")) {
    do
      lexer.expect(Token::String, "a string");
    while (lexer.takeIf(","));
    return lexer.expect(";");
  }
  if (lexer.peek().kind == Token::Directive)
    return lexer.fail("it has the directive " + quote(lexer.peek().text));

  std::optional<Operand> guard;
  if (lexer.takeIf("@")) {
    bool isNegated = lexer.takeIf("!");
    guard = lexer.peek().kind == Token::Number
                ? Operand{Operand::Integer, parseInteger(lexer)}
                : parseName();
    guard->isNegated = isNegated;
    if (guard->kind != Operand::Integer &&
        (guard->kind != Operand::Register ||
         body.registers[guard->value].kind != ScalarType::Predicate))
      lexer.fail("a guard is not a predicate");
  }
  std::string_view name = lexer.expect(Token::Name, "an instruction");
  if (guard || !lexer.takeIf(":"))
    return parseInstruction(name, std::move(guard), start);
  if (!scopes.back().labels.insert({name, body.instructions.size()}).second)
    lexer.fail("the label " + quote(name) + " is declared twice");
}

void BodyParser::parseScope() {
  Lexer::Nesting nesting(lexer);
  scopes.emplace_back();
  while (lexer.peek().kind != Token::End && lexer.peek().text != "}")
    parseStatement();
  Scope scope = std::move(scopes.back());
  scopes.pop_back();
  for (const Branch &branch : scope.openBranches) {
    if (auto label = scope.labels.find(branch.label);
        label != scope.labels.end())
      body.instructions[branch.position].target = label->second;
    else if (scopes.empty())
      lexer.fail("the label " + quote(branch.label) + " is not declared");
    else
      scopes.back().openBranches.push_back(branch);
  }
}

std::optional<Body> BodyParser::parse(std::string &error) {
  parseScope();
  if (lexer.peek().kind != Token::End)
    lexer.failForLackOf("an instruction");
  error = lexer.getError();
  return error.empty() ? std::optional(std::move(body)) : std::nullopt;
}

std::optional<Body> mgpu::ptx::parseBody(std::string_view text,
                                         const Surroundings &surroundings,
                                         std::string &error) {
  if (text.size() <= mostTextBytes)
    return BodyParser(text, surroundings).parse(error);
  error = "it has more than " + std::to_string(mostTextBytes) + " bytes";
  return std::nullopt;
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
