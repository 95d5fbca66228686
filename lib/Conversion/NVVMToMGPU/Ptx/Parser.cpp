//===- Parser.cpp - Parses the statements of PTX --------------------------===//

#include "NVVMToMGPU/Ptx/Constants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace mgpu::ptx;

static constexpr size_t mostTextBytes = 1 << 22;

std::optional<ScalarType> ScalarType::parse(StringRef name) {
  if (name == "pred")
    return ScalarType{Predicate, 1};
  if (unsigned bits = StringSwitch<unsigned>(name)
                          .Case("bf16", 16)
                          .Cases({"f16x2", "bf16x2", "tf32"}, 32)
                          .Case("f32x2", 64)
                          .Case("b128", 128)
                          .Default(0))
    return ScalarType{Bits, bits};
  size_t kind =
      name.empty() ? StringRef::npos : StringRef("bsuf").find(name[0]);
  unsigned bits = 0;
  if (kind == StringRef::npos || name.drop_front().getAsInteger(10, bits) ||
      !is_contained({8u, 16u, 32u, 64u}, bits) || name == "f8")
    return std::nullopt;
  return ScalarType{static_cast<Kind>(kind), bits};
}

namespace {
class BodyParser {
public:
  BodyParser(StringRef text, const Surroundings &surroundings)
      : lexer(text), surroundings(surroundings) {
    body.registers = surroundings.registers;
  }

  Expected<Body> parse();

private:
  struct Declaration {
    ScalarType type;
    unsigned lanes;
    /// The N of `name<N>`.
    uint64_t count;
  };

  struct Branch {
    size_t position;
    StringRef label;
  };

  struct Scope {
    StringMap<Operand> names;
    /// Their registers are made when they are first named.
    StringMap<Declaration> families;
    StringMap<size_t> labels;
    std::vector<Branch> openBranches;
  };

  void parseScope();
  void parseStatement();
  void parseDeclaration();
  void parseInstruction(StringRef name, std::optional<Operand> guard,
                        const char *start);
  Operand parseOperand();
  Operand parseList(Operand::Kind kind);
  Operand parseAddress();
  Operand parseName();
  Operand addRegisters(const Declaration &declaration);
  const Operand *lookUp(StringRef name);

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

const Operand *BodyParser::lookUp(StringRef name) {
  constexpr size_t mostDigits = 19;
  size_t digits =
      std::min(name.size() - name.rtrim("0123456789").size(), mostDigits);
  for (Scope &scope : reverse(scopes)) {
    if (auto found = scope.names.find(name); found != scope.names.end())
      return &found->second;
    for (size_t size = 1; size <= digits; ++size) {
      auto family = scope.families.find(name.drop_back(size));
      StringRef suffix = name.take_back(size);
      uint64_t number = 0;
      if (family != scope.families.end() && (size == 1 || suffix[0] != '0') &&
          !suffix.getAsInteger(10, number) && number < family->second.count)
        return &(scope.names[name] = addRegisters(family->second));
    }
  }
  auto found = surroundings.names.find(name);
  return found == surroundings.names.end() ? nullptr : &found->second;
}

Operand BodyParser::parseName() {
  StringRef text = lexer.expect(Token::Name, "a register");
  if (text == "_")
    return {Operand::Sink};
  auto [name, field] = text.split('.');
  const Operand *found = lookUp(name);
  if (!found && name.starts_with("%"))
    return {.kind = Operand::Special, .name = text.str()};
  if (found && field.empty())
    return *found;
  size_t lane =
      field.size() == 1 ? StringRef("xyzwrgba").find(field) : StringRef::npos;
  if (found && lane != StringRef::npos && lane % 4 < found->parts.size())
    return found->parts[lane % 4];
  lexer.fail("`" + text + "` is not declared");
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
  if (ahead.peek().kind != Token::Name || ahead.peek().text == warpSizeName)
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
  StringRef typeName = lexer.expect(Token::Directive, "a type");
  std::optional<ScalarType> type = ScalarType::parse(typeName.substr(1));
  if (!type)
    return lexer.fail("`" + typeName + "` is not the type of a register");
  do {
    StringRef name = lexer.expect(Token::Name, "the name of a register");
    Scope &scope = scopes.back();
    bool isNew = false;
    if (lexer.takeIf("<")) {
      uint64_t count = 0;
      if (lexer.expect(Token::Number, "a count").getAsInteger(0, count))
        lexer.fail("the count of `" + name + "` is not an integer");
      lexer.expect(">");
      isNew = scope.families.insert({name, {*type, lanes, count}}).second;
    } else {
      isNew = scope.names.insert({name, addRegisters({*type, lanes})}).second;
    }
    if (!isNew)
      lexer.fail("`" + name + "` is declared twice");
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

void BodyParser::parseInstruction(StringRef name, std::optional<Operand> guard,
                                  const char *start) {
  Instruction instruction{.opcode = name.str(), .guard = std::move(guard)};
  while (lexer.peek().kind == Token::Directive)
    instruction.opcode += lexer.take().text;
  if (instruction.opcode == "bra" || instruction.opcode == "bra.uni")
    scopes.back().openBranches.push_back(
        {body.instructions.size(), lexer.expect(Token::Name, "a label")});
  else if (lexer.peek().text != ";" && lexer.peek().kind != Token::End)
    instruction.operands = parseList(Operand::Vector).parts;
  instruction.text.assign(start, lexer.peek().text.begin());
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
    return lexer.fail("it has the directive `" + lexer.peek().text + "`");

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
  StringRef name = lexer.expect(Token::Name, "an instruction");
  if (guard || !lexer.takeIf(":"))
    return parseInstruction(name, std::move(guard), start);
  if (!scopes.back().labels.insert({name, body.instructions.size()}).second)
    lexer.fail("the label `" + name + "` is declared twice");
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
      lexer.fail("the label `" + branch.label + "` is not declared");
    else
      scopes.back().openBranches.push_back(branch);
  }
}

Expected<Body> BodyParser::parse() {
  parseScope();
  if (lexer.peek().kind != Token::End)
    lexer.failForLackOf("an instruction");
  if (!lexer.getError().empty())
    return createStringError(Twine(lexer.getError()));
  return std::move(body);
}

Expected<Body> mgpu::ptx::parseBody(StringRef text,
                                    const Surroundings &surroundings) {
  if (text.size() > mostTextBytes)
    return createStringError("it has more than " + Twine(mostTextBytes) +
                             " bytes");
  return BodyParser(text, surroundings).parse();
}
