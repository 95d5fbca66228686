//===- BodyParser.h - Parses the statements of PTX --------------*- C++ -*-===//

#ifndef MGPU_LIB_PTX_BODYPARSER_H
#define MGPU_LIB_PTX_BODYPARSER_H

#include "Origins.h"

#include <unordered_map>

namespace mgpu::ptx {

class BodyParser {
public:
  /// The module that a function belongs to. Inline assembly has none.
  struct Context {
    Module &module;
    OriginParser &origins;
  };

  BodyParser(Lexer &lexer, const Surroundings &surroundings,
             const Context *context = nullptr);

  /// Takes a function's list of results or of parameters, from after its `(`.
  std::vector<Operand> parseParameters();
  /// Takes statements up to a `}` or the end.
  void parseStatements();
  Body takeBody() { return std::move(body); }

private:
  struct Declaration {
    ScalarType type;
    unsigned lanes;
    /// The N of `name<N>`.
    uint64_t count;
  };

  struct Branch {
    size_t instruction, target;
    Token label;
  };

  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    /// Their registers are made when they are first named.
    std::unordered_map<std::string_view, Declaration> families;
    std::unordered_map<std::string_view, size_t> labels;
    std::unordered_map<std::string_view, std::vector<Token>> branchTargets;
    std::vector<Branch> openBranches;
  };

  void parseScope();
  void parseStatement();
  void parseDirective();
  void parseLabelled(std::string_view name);
  Declaration parseRegisterType();
  void parseRegisters();
  void parseVariables(Space space);
  const Operand &declare(std::string_view name, Operand operand);
  Operand addRegisters(const Declaration &declaration);
  Operand addVariable(Variable variable);

  void parseInstruction(std::string_view name, Instruction instruction,
                        const char *start);
  Token parseLabel();
  void addBranch(Instruction &instruction, const Token &label);
  void parseIndexedBranch(Instruction &instruction);
  void parseCall(Instruction &instruction);
  void parseVideoOperands(Instruction &instruction);
  Operand parseOperand();
  Operand parseList(Operand::Kind kind);
  Operand parseAddress();
  Operand parseName();
  const Operand *lookUp(std::string_view name);
  bool isInFamily(std::string_view name) const;

  Lexer &lexer;
  const Surroundings &surroundings;
  const Context *context;
  Body body;
  /// The first has the parameters.
  std::vector<Scope> scopes;
  std::optional<uint32_t> origin;
  size_t numTargets = 0;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_BODYPARSER_H
