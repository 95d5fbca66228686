//===- Module.cpp - A whole file of PTX -----------------------------------===//

#include "mgpu/Ptx/Module.h"

#include "BodyParser.h"
#include "Constants.h"
#include "Strings.h"
#include "Variables.h"

#include <utility>

using namespace mgpu::ptx;

namespace {
class ModuleParser {
public:
  explicit ModuleParser(std::string_view text) : lexer(text) {}

  std::optional<Module> parse(Error &error);

private:
  void parseHeader();
  void parseDirective();
  void parseAlias();
  void skipPragma();
  void skipSection();
  void parseVariables(Space space, bool isExternal);
  void parseFunction(bool isKernel);
  void parseTuning(Function &function);
  /// Returns the position of `name` in `all`, which it adds if it is new.
  template <typename Symbol>
  size_t declare(std::vector<Symbol> &all, Operand::Kind kind,
                 const Symbol &symbol);
  const Operand *lookUp(std::string_view name) const;

  Lexer lexer;
  Module module;
  OriginParser origins{lexer, module};
  Surroundings globals;
  uint64_t constantBytes = 0;
};
} // namespace

const Operand *ModuleParser::lookUp(std::string_view name) const {
  auto found = globals.names.find(name);
  return found == globals.names.end() ? nullptr : &found->second;
}

static bool isDefinition(const Variable &variable) {
  return !variable.isExternal;
}
static bool isDefinition(const Function &function) {
  return function.isDefined;
}

template <typename Symbol>
size_t ModuleParser::declare(std::vector<Symbol> &all, Operand::Kind kind,
                             const Symbol &symbol) {
  auto [entry, isNew] =
      globals.names.try_emplace(symbol.name, Operand{kind, all.size()});
  size_t index = entry->second.value;
  if (!isNew && (entry->second.kind != kind ||
                 (isDefinition(all[index]) && isDefinition(symbol)))) {
    lexer.fail(quote(symbol.name) + " is declared twice", symbol.position);
    index = all.size();
  }
  if (index == all.size())
    all.push_back(symbol);
  else if (isDefinition(symbol))
    all[index] = symbol;
  return index;
}

void ModuleParser::parseHeader() {
  lexer.expect(".version");
  module.version =
      readNumber<double>(lexer.expect(Token::Number, "a version")).value_or(0);
  lexer.expect(".target");
  do {
    std::string_view word = lexer.expect(Token::Name, "a target");
    if (word.starts_with("sm_") || word.starts_with("compute_"))
      module.target = "sm" + std::string(word.substr(word.find('_')));
    else if (word != "debug" && !word.starts_with("texmode_"))
      lexer.fail("the target " + quote(word) + " is not modelled");
  } while (lexer.takeIf(","));
  if (!lexer.takeIf(".address_size") || !lexer.takeIf("64"))
    lexer.failForLackOf("`.address_size 64`");
}

void ModuleParser::skipPragma() {
  do
    lexer.expect(Token::String, "a string");
  while (lexer.takeIf(","));
  lexer.expect(";");
}

void ModuleParser::skipSection() {
  lexer.take();
  lexer.expect("{");
  while (lexer.peek().kind != Token::End && lexer.peek().text != "}")
    lexer.take();
  lexer.expect("}");
}

void ModuleParser::parseVariables(Space space, bool isExternal) {
  if (space == Space::Param || space == Space::Local)
    return lexer.fail("only a function can have a variable in that space");
  constexpr uint64_t mostConstantBytes = 1 << 16;
  VariableParser parser(lexer, space, isExternal);
  do {
    // Its initializer may hold its own address.
    size_t index =
        declare(module.variables, Operand::Variable, parser.parseName());
    parser.parseInitializer(
        module.variables[index],
        [&](std::string_view name) { return lookUp(name); });
    if (space == Space::Const && !isExternal)
      constantBytes += module.variables[index].bytes;
    if (constantBytes > mostConstantBytes)
      lexer.fail("the constants of the module take more than 64 KiB",
                 module.variables[index].position);
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

void ModuleParser::parseTuning(Function &function) {
  static constexpr std::string_view known[] = {
      ".abi_preserve",      ".abi_preserve_control",
      ".blocksareclusters", ".explicitcluster",
      ".maxclusterrank",    ".maxnctapersm",
      ".maxnreg",           ".maxntid",
      ".minnctapersm",      ".noreturn",
      ".reqnctapercluster", ".reqntid"};
  while (true) {
    if (lexer.takeIf(".pragma")) {
      skipPragma();
      continue;
    }
    if (std::ranges::find(known, lexer.peek().text) == std::end(known))
      return;
    auto &numbers = function.directives[std::string(lexer.take().text)];
    if (lexer.peek().kind != Token::Number)
      continue;
    do
      numbers.push_back(parseCount(lexer, "a number"));
    while (lexer.takeIf(","));
    if (numbers.size() > 3 || std::ranges::max(numbers) > INT32_MAX)
      lexer.fail("a directive takes up to three numbers below 2^31");
  }
}

void ModuleParser::parseFunction(bool isKernel) {
  BodyParser::Context context{module, origins};
  BodyParser parser(lexer, globals, &context);
  Function function{.isKernel = isKernel};
  if (!isKernel && lexer.takeIf("("))
    function.results = parser.parseParameters();
  function.position = lexer.peek().position;
  function.name = lexer.expect(Token::Name, "the name of a function");
  if (lexer.takeIf("("))
    function.parameters = parser.parseParameters();
  if (isKernel && std::ranges::any_of(function.parameters, [](auto &each) {
        return each.kind != Operand::Variable;
      }))
    lexer.fail("the parameters of a kernel must be `.param`");
  parseTuning(function);
  function.isDefined = lexer.takeIf("{");
  bool isNew = !lookUp(function.name);
  size_t index = declare(module.functions, Operand::Function, function);
  if (function.isDefined) {
    parser.parseStatements();
    lexer.expect("}");
  } else if (!lexer.takeIf(";") && lexer.peek().kind != Token::Directive) {
    lexer.failForLackOf("`{` or `;`");
  }
  if (function.isDefined || isNew)
    module.functions[index].body = parser.takeBody();
}

/// The alias becomes a function that only calls the other.
void ModuleParser::parseAlias() {
  auto parseName = [&] {
    std::string_view name = lexer.expect(Token::Name, "a function");
    const Operand *found = lookUp(name);
    if (found && found->kind == Operand::Function)
      return found;
    lexer.fail(quote(name) + " is not declared as a function");
    return static_cast<const Operand *>(nullptr);
  };
  const Operand *alias = parseName();
  lexer.expect(",");
  const Operand *callee = parseName();
  lexer.expect(";");
  if (!alias || !callee)
    return;
  Function &function = module.functions[alias->value];
  if (std::exchange(function.isDefined, true))
    return lexer.fail(quote(function.name) + " is declared twice");
  function.body.instructions.push_back(
      {.opcode = Opcode(getName(Op::Call)),
       .operands = {{.kind = Operand::Vector, .parts = function.results},
                    *callee,
                    {.kind = Operand::Vector, .parts = function.parameters}},
       .text = ".alias " + function.name,
       .position = function.position});
}

void ModuleParser::parseDirective() {
  if (lexer.takeIf(";"))
    return;
  if (lexer.takeIf(".file"))
    return origins.parseFile();
  if (lexer.takeIf(".section"))
    return skipSection();
  if (lexer.takeIf(".pragma"))
    return skipPragma();
  if (lexer.takeIf(".alias"))
    return parseAlias();
  bool isExternal = lexer.takeIf(".extern");
  for (const char *linkage : {".visible", ".weak", ".common"})
    lexer.takeIf(linkage);
  if (std::optional<Space> space = takeSpace(lexer))
    return parseVariables(*space, isExternal);
  if (lexer.takeIf(".entry"))
    return parseFunction(/*isKernel=*/true);
  if (lexer.takeIf(".func"))
    return parseFunction(/*isKernel=*/false);
  lexer.failForLackOf("a variable or a function");
}

std::optional<Module> ModuleParser::parse(Error &error) {
  parseHeader();
  while (lexer.peek().kind != Token::End)
    parseDirective();
  error = {lexer.getErrorPosition(), lexer.getError()};
  return error.reason.empty() ? std::optional(std::move(module)) : std::nullopt;
}

bool mgpu::ptx::looksLikeModule(std::string_view text) {
  return Lexer(text).peek().kind == Token::Directive;
}

std::optional<Module> mgpu::ptx::parseModule(std::string_view text,
                                             Error &error) {
  // A driver takes it as a string of C.
  while (text.ends_with('\0'))
    text.remove_suffix(1);
  return ModuleParser(text).parse(error);
}
