//===- BodyParser.cpp - Parses the statements of PTX ----------------------===//

#include "BodyParser.h"

#include "Constants.h"
#include "Strings.h"
#include "Variables.h"

#include <memory>

using namespace mgpu::ptx;

BodyParser::BodyParser(Lexer &lexer, const Surroundings &surroundings,
                       const Context *context)
    : lexer(lexer), surroundings(surroundings), context(context), scopes(1) {
  body.registers = surroundings.registers;
}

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

bool BodyParser::isInFamily(std::string_view name) const {
  name = name.substr(0, name.find_last_not_of(decimalDigits) + 1);
  return std::ranges::any_of(scopes, [&](const Scope &scope) {
    return scope.families.contains(name);
  });
}

Operand BodyParser::parseName() {
  std::string_view text = lexer.expect(Token::Name, "a register");
  if (text == "_")
    return {Operand::Sink};
  std::string_view name = text.substr(0, text.find('.'));
  std::string_view field = text.substr(std::min(name.size() + 1, text.size()));
  const Operand *found = lookUp(name);
  if (!found && name.starts_with("%") && !isInFamily(name))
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
  if (lexer.peek().text == "+" || lexer.peek().text == "-")
    return {
        .kind = Operand::Sum, .value = parseInteger(lexer), .parts = {operand}};
  if (operand.kind == Operand::Variable && lexer.takeIf("[")) {
    uint64_t bytes = context->module.variables[operand.value].type.bits / 8;
    uint64_t offset = bytes * parseInteger(lexer);
    lexer.expect("]");
    return {.kind = Operand::Address, .value = offset, .parts = {operand}};
  }
  if (!lexer.takeIf("|"))
    return operand;
  return {.kind = Operand::Pair, .parts = {operand, parseName()}};
}

const Operand &BodyParser::declare(std::string_view name, Operand operand) {
  auto [entry, isNew] = scopes.back().names.insert({name, std::move(operand)});
  if (!isNew && name != "_")
    lexer.fail(quote(name) + " is declared twice");
  return entry->second;
}

BodyParser::Declaration BodyParser::parseRegisterType() {
  unsigned lanes = 1;
  for (auto [name, count] : {std::pair(".v2", 2), {".v4", 4}, {".v8", 8}})
    if (lexer.takeIf(name))
      lanes = count;
  std::string_view name = lexer.expect(Token::Directive, "a type");
  std::optional<ScalarType> type =
      ScalarType::parse(name.substr(name.starts_with('.')));
  if (!type)
    lexer.fail(quote(name) + " is not the type of a register");
  return {type.value_or(ScalarType{ScalarType::Bits, 32}), lanes, 0};
}

void BodyParser::parseRegisters() {
  Declaration declaration = parseRegisterType();
  do {
    std::string_view name = lexer.expect(Token::Name, "the name of a register");
    if (!lexer.takeIf("<")) {
      declare(name, addRegisters(declaration));
      continue;
    }
    std::optional<uint64_t> count =
        readInteger(lexer.expect(Token::Number, "a count"));
    if (!count)
      return lexer.fail("the count of " + quote(name) + " is not an integer");
    lexer.expect(">");
    declaration.count = *count;
    if (!scopes.back().families.insert({name, declaration}).second)
      lexer.fail(quote(name) + " is declared twice");
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

Operand BodyParser::addVariable(Variable variable) {
  std::vector<Variable> &all = context->module.variables;
  all.push_back(std::move(variable));
  return {Operand::Variable, all.size() - 1};
}

void BodyParser::parseVariables(Space space) {
  VariableParser parser(lexer, space);
  do {
    std::string_view name = lexer.peek().text;
    Variable variable = parser.parseName();
    parser.parseInitializer(
        variable, [&](std::string_view other) { return lookUp(other); });
    declare(name, addVariable(std::move(variable)));
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

std::vector<Operand> BodyParser::parseParameters() {
  std::vector<Operand> parameters;
  if (lexer.takeIf(")"))
    return parameters;
  do {
    if (lexer.takeIf(".reg")) {
      Operand registers = addRegisters(parseRegisterType());
      parameters.push_back(
          declare(lexer.expect(Token::Name, "a name"), registers));
      continue;
    }
    lexer.expect(".param");
    VariableParser parser(lexer, Space::Param);
    std::string_view name = lexer.peek().text;
    parameters.push_back(declare(name, addVariable(parser.parseName())));
  } while (lexer.takeIf(","));
  lexer.expect(")");
  return parameters;
}

Token BodyParser::parseLabel() {
  Token label = lexer.peek();
  lexer.expect(Token::Name, "a label");
  return label;
}

void BodyParser::addBranch(Instruction &instruction, const Token &label) {
  // Many branches can share one long list.
  constexpr size_t mostTargets = 1 << 22;
  if (++numTargets > mostTargets)
    return lexer.fail("its branches have more than " +
                      std::to_string(mostTargets) + " targets");
  scopes.back().openBranches.push_back(
      {body.instructions.size(), instruction.targets.size(), label});
  instruction.targets.emplace_back();
}

void BodyParser::parseIndexedBranch(Instruction &instruction) {
  instruction.operands.push_back(parseOperand());
  lexer.expect(",");
  std::string_view name = parseLabel().text;
  for (const Scope &scope : std::views::reverse(scopes)) {
    if (auto found = scope.branchTargets.find(name);
        found != scope.branchTargets.end()) {
      for (const Token &label : found->second)
        addBranch(instruction, label);
      return;
    }
  }
  lexer.fail(quote(name) + " is no list of `.branchtargets`");
}

void BodyParser::parseCall(Instruction &instruction) {
  auto parseRest = [&] {
    Operand list = lexer.peek().text == ")" ? Operand{Operand::Vector}
                                            : parseList(Operand::Vector);
    lexer.expect(")");
    return list;
  };
  instruction.operands.assign(3, {Operand::Vector});
  if (lexer.takeIf("(")) {
    instruction.operands[0] = parseRest();
    lexer.expect(",");
  }
  instruction.operands[1] = parseName();
  // A name after the arguments only says what a pointer may hold.
  while (lexer.takeIf(",")) {
    if (lexer.takeIf("("))
      instruction.operands[2] = parseRest();
    else
      lexer.expect(Token::Name, "a prototype");
  }
}

static bool isVideo(std::string_view opcode) {
  return opcode.starts_with('v') && !opcode.starts_with("vote");
}

/// What selects or negates a part of a register becomes a modifier.
void BodyParser::parseVideoOperands(Instruction &instruction) {
  std::string opcode = instruction.opcode.getText();
  do {
    std::string index = std::to_string(instruction.operands.size());
    Lexer ahead = lexer;
    bool isNegated = ahead.takeIf("-");
    std::string_view text = ahead.peek().text;
    if (ahead.peek().kind == Token::Name && isNegated) {
      lexer.take();
      opcode += ".neg" + index;
    }
    size_t dot = text.find('.');
    const Operand *whole =
        dot == std::string_view::npos ? nullptr : lookUp(text.substr(0, dot));
    if (whole && whole->kind == Operand::Register) {
      lexer.take();
      opcode.append(".sel" + index + "::").append(text.substr(dot + 1));
      instruction.operands.push_back(*whole);
    } else {
      instruction.operands.push_back(parseOperand());
    }
  } while (lexer.takeIf(","));
  instruction.opcode = Opcode(opcode);
}

void BodyParser::parseInstruction(std::string_view name,
                                  Instruction instruction, const char *start) {
  std::string words(name);
  while (lexer.peek().kind == Token::Directive)
    words += lexer.take().text;
  // Early versions imply it.
  if (context && context->module.version < 6.3 && words.starts_with("wmma.") &&
      !Opcode(words).has("aligned"))
    words += ".aligned";
  const Opcode &opcode = instruction.opcode = Opcode(words);
  bool isPlain = opcode.hasOnly({}) || opcode.hasOnly({"uni"});
  if (opcode.is(Op::Bra, Op::Brx, Op::Call, Op::Ret) && !isPlain)
    instruction.flaw = "only .uni can follow it";
  else if (opcode.is(Op::Call, Op::Ret) && !context)
    instruction.flaw = "it is in inline assembly";
  if (opcode.is(Op::Bra))
    addBranch(instruction, parseLabel());
  else if (opcode.is(Op::Brx))
    parseIndexedBranch(instruction);
  else if (opcode.is(Op::Ret))
    addBranch(instruction, {});
  else if (opcode.is(Op::Call))
    parseCall(instruction);
  else if (isVideo(name) && lexer.peek().text != ";")
    parseVideoOperands(instruction);
  else if (lexer.peek().text != ";" && lexer.peek().kind != Token::End)
    instruction.operands = parseList(Operand::Vector).parts;
  // These take the address of `a[1]`, where others reach its contents.
  if (opcode.is(Op::Mov, Op::Cvta) && instruction.operands.size() == 2)
    if (Operand &source = instruction.operands[1];
        source.kind == Operand::Address && source.parts.size() == 1 &&
        source.parts[0].kind == Operand::Variable)
      source.kind = Operand::Sum;
  instruction.text.assign(start, std::to_address(lexer.peek().text.begin()));
  lexer.expect(";");
  body.instructions.push_back(std::move(instruction));
}

void BodyParser::parseDirective() {
  if (lexer.takeIf(".reg"))
    return parseRegisters();
  if (lexer.takeIf(".pragma")) {
    do
      lexer.expect(Token::String, "a string");
    while (lexer.takeIf(","));
    return lexer.expect(";");
  }
  if (context && lexer.takeIf(".loc")) {
    origin = context->origins.parseLoc();
    return;
  }
  if (context && lexer.takeIf(".file"))
    return context->origins.parseFile();
  if (std::optional<Space> space = context ? takeSpace(lexer) : std::nullopt)
    return parseVariables(*space);
  lexer.fail("it has the directive " + quote(lexer.take().text));
}

void BodyParser::parseLabelled(std::string_view name) {
  Scope &scope = scopes.back();
  bool isNew = true;
  if (lexer.takeIf(".branchtargets")) {
    std::vector<Token> labels;
    do
      labels.push_back(parseLabel());
    while (lexer.takeIf(","));
    isNew = scope.branchTargets.insert({name, std::move(labels)}).second;
    lexer.expect(";");
  } else if (lexer.takeIf(".callprototype") || lexer.takeIf(".calltargets")) {
    while (lexer.peek().kind != Token::End && lexer.peek().text != ";")
      lexer.take();
    lexer.expect(";");
  } else {
    isNew = scope.labels.insert({name, body.instructions.size()}).second;
  }
  if (!isNew)
    lexer.fail("the label " + quote(name) + " is declared twice");
}

void BodyParser::parseStatement() {
  const char *start = lexer.peek().text.data();
  if (lexer.takeIf(";"))
    return;
  if (lexer.takeIf("{")) {
    parseScope();
    return lexer.expect("}");
  }
  if (lexer.peek().kind == Token::Directive)
    return parseDirective();

  Instruction instruction{.position = lexer.peek().position, .origin = origin};
  std::optional<Operand> &guard = instruction.guard;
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
    return parseInstruction(name, std::move(instruction), start);
  parseLabelled(name);
}

void BodyParser::parseScope() {
  Lexer::Nesting nesting(lexer);
  scopes.emplace_back();
  while (lexer.peek().kind != Token::End && lexer.peek().text != "}")
    parseStatement();
  Scope scope = std::move(scopes.back());
  scopes.pop_back();
  for (const Branch &branch : scope.openBranches) {
    if (auto label = scope.labels.find(branch.label.text);
        label != scope.labels.end())
      body.instructions[branch.instruction].targets[branch.target] =
          label->second;
    else
      scopes.back().openBranches.push_back(branch);
  }
}

void BodyParser::parseStatements() {
  parseScope();
  // A text that is cut short lacks more than its labels.
  if (context && lexer.peek().kind == Token::End)
    return;
  // Only a return has no label.
  for (const Branch &branch : scopes.back().openBranches) {
    if (!branch.label.text.empty())
      return lexer.fail("the label " + quote(branch.label.text) +
                            " is not declared",
                        branch.label.position);
    body.instructions[branch.instruction].targets = {body.instructions.size()};
  }
}
