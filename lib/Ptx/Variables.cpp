//===- Variables.cpp - Declarations of variables --------------------------===//

#include "Variables.h"

#include "Constants.h"

#include <bit>

using namespace mgpu::ptx;

static constexpr uint64_t mostVariableBytes = uint64_t{1} << 36;
/// Braces can leave gaps, which a short text must not fill memory with.
static constexpr uint64_t mostBytesForEachValue = 1 << 16;

std::optional<Space> mgpu::ptx::takeSpace(Lexer &lexer) {
  using enum Space;
  for (auto [name, space] : {std::pair(".global", Global),
                             {".shared", Shared},
                             {".local", Local},
                             {".const", Const},
                             {".param", Param}})
    if (lexer.takeIf(name))
      return space;
  return std::nullopt;
}

VariableParser::VariableParser(Lexer &lexer, Space space, bool isExternal)
    : lexer(lexer), common{.space = space,
                           .type = {ScalarType::Bits, 0},
                           .alignment = 0,
                           .isExternal = isExternal} {
  while (lexer.peek().kind == Token::Directive)
    parseQualifier();
  if (common.type.bits < 8) {
    lexer.failForLackOf("the type of a variable");
    common.type.bits = 8;
  }
  if (common.alignment == 0)
    common.alignment = lanes * common.type.bits / 8;
}

void VariableParser::parseQualifier() {
  // What follows `.ptr` describes the memory that it points to.
  if (common.isPointer && takeSpace(lexer))
    return;
  std::string_view word = lexer.take().text;
  if (std::optional<ScalarType> type = ScalarType::parse(word.substr(1))) {
    common.type = *type;
  } else if (word == ".align") {
    uint64_t alignment = parseCount(lexer, "an alignment");
    if (!std::has_single_bit(alignment) || alignment > 1 << 23)
      lexer.fail("an alignment must be a power of two, up to 8388608");
    if (!common.isPointer)
      common.alignment = alignment;
  } else if (word == ".v2" || word == ".v4" || word == ".v8") {
    lanes = word[2] - '0';
  } else if (word == ".ptr") {
    common.isPointer = true;
  } else if (word == ".texref" || word == ".samplerref" || word == ".surfref") {
    common.isOpaque = true;
    common.type.bits = 64;
  } else if (word == ".attribute") {
    // All memory is in reach of the host here, and has one address.
    lexer.expect("(");
    if (lexer.takeIf(".unified")) {
      lexer.expect("(");
      parseInteger(lexer);
      lexer.expect(",");
      parseInteger(lexer);
      lexer.expect(")");
    } else {
      lexer.expect(".managed");
    }
    lexer.expect(")");
  } else {
    lexer.fail(quote(word) + " is not the type of a variable");
  }
}

Variable VariableParser::parseName() {
  Variable variable = common;
  variable.position = lexer.peek().position;
  variable.name = lexer.expect(Token::Name, "the name of a variable");
  std::vector<uint64_t> sizes;
  while (lexer.takeIf("[")) {
    bool isOpen = sizes.empty() && lexer.peek().text == "]";
    sizes.push_back(isOpen ? 0 : parseInteger(lexer));
    lexer.expect("]");
  }
  if (lanes > 1)
    sizes.push_back(lanes);
  extents = {variable.type.bits / 8};
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    if (__uint128_t{*size} * extents.back() > mostVariableBytes)
      lexer.fail(quote(variable.name) + " has more than 64 GiB");
    extents.push_back(*size * extents.back());
  }
  std::ranges::reverse(extents);
  variable.bytes = extents.front();
  variable.isArray = !sizes.empty();
  return variable;
}

/// A variable that can be initialised has one address in all spaces, so
/// `generic` changes nothing.
Relocation VariableParser::parseAddress(const LookUp &lookUp) {
  bool isGeneric = lexer.takeIf("generic");
  if (isGeneric)
    lexer.expect("(");
  std::string_view name = lexer.expect(Token::Name, "a name");
  const Operand *symbol = lookUp(name);
  if (!symbol ||
      (symbol->kind != Operand::Variable && symbol->kind != Operand::Function))
    lexer.fail(quote(name) + " is not declared");
  Relocation relocation{0, symbol ? *symbol : Operand{Operand::Sink}};
  if (isGeneric)
    lexer.expect(")");
  if (lexer.peek().text == "+" || lexer.peek().text == "-")
    relocation.addend = parseInteger(lexer);
  return relocation;
}

static uint64_t convertConstant(Lexer &lexer, const Operand &constant,
                                ScalarType type) {
  if (constant.kind == Operand::Integer) {
    if (type.kind == ScalarType::Float && constant.value != 0)
      lexer.fail("it has an integer for a float");
    return constant.value;
  }
  bool isSingle = constant.kind == Operand::Single;
  if (type.bits == (isSingle ? 32 : 64))
    return constant.value;
  if (isSingle && type.bits == 64)
    return std::bit_cast<uint64_t>(
        double{std::bit_cast<float>(static_cast<uint32_t>(constant.value))});
  if (type.bits != 32)
    lexer.fail("it has a float for a type that cannot take one");
  return std::bit_cast<uint32_t>(
      static_cast<float>(std::bit_cast<double>(constant.value)));
}

void VariableParser::parseElement(Variable &variable, const LookUp &lookUp,
                                  uint64_t offset) {
  auto bytes = static_cast<unsigned>(std::min<uint64_t>(extents.back(), 8));
  auto comesNext = [](const Lexer &at) {
    return at.peek().kind == Token::Name &&
           at.peek().text != getName(Op::WarpSize);
  };
  // A mask, as in `0xFF00(x)`, picks one byte.
  Lexer ahead = lexer;
  bool isMasked = ahead.take().kind == Token::Number && ahead.takeIf("(");
  unsigned firstByte = 0;
  if (isMasked) {
    uint64_t mask = parseCount(lexer, "a mask");
    firstByte = std::countr_zero(mask) / 8 % 8;
    if (mask != uint64_t{0xFF} << (8 * firstByte))
      lexer.fail("a mask must pick one byte");
    lexer.expect("(");
    bytes = 1;
  }
  if (offset > variable.initial.size() + mostBytesForEachValue)
    return lexer.fail("an initializer skips more than 64 KiB");
  variable.initial.resize(offset + bytes);
  if (comesNext(lexer)) {
    Relocation &added = variable.relocations.emplace_back(parseAddress(lookUp));
    added.offset = offset;
    added.bytes = bytes;
    added.firstByte = firstByte;
  } else {
    uint64_t bits = convertConstant(lexer, parseConstant(lexer), variable.type);
    for (unsigned i = 0; i < bytes; ++i)
      variable.initial[offset + i] =
          static_cast<char>(bits >> (8 * (firstByte + i)));
  }
  if (isMasked)
    lexer.expect(")");
}

void VariableParser::parseList(Variable &variable, const LookUp &lookUp,
                               size_t depth, uint64_t &offset) {
  Lexer::Nesting nesting(lexer);
  if (variable.bytes != 0 && offset >= variable.bytes)
    return lexer.fail(quote(variable.name) + " has too many initial values",
                      lexer.peek().position);
  if (depth + 1 == extents.size() || !lexer.takeIf("{")) {
    parseElement(variable, lookUp, offset);
    offset += extents.back();
    return;
  }
  uint64_t end = offset + extents[depth];
  if (lexer.peek().text != "}") {
    do
      parseList(variable, lookUp, depth + 1, offset);
    while (lexer.takeIf(","));
  }
  lexer.expect("}");
  if (depth > 0 && offset > end)
    lexer.fail("a row of " + quote(variable.name) + " has too many values");
  offset = std::max(offset, end);
}

void VariableParser::parseInitializer(Variable &variable,
                                      const LookUp &lookUp) {
  if (!lexer.takeIf("="))
    return;
  if (variable.space != Space::Global && variable.space != Space::Const)
    return lexer.fail("only a global or a constant can have an initializer");
  if (variable.isOpaque) {
    while (lexer.peek().kind != Token::End && !lexer.takeIf("}"))
      lexer.take();
    return;
  }
  uint64_t end = 0;
  parseList(variable, lookUp, 0, end);
  variable.bytes = std::max(variable.bytes, end);
}
