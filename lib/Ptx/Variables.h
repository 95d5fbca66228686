//===- Variables.h - Declarations of variables ------------------*- C++ -*-===//

#ifndef MGPU_LIB_PTX_VARIABLES_H
#define MGPU_LIB_PTX_VARIABLES_H

#include "Lexer.h"
#include "mgpu/Ptx/Module.h"

#include <functional>

namespace mgpu::ptx {

/// Takes a directive such as `.shared`, if one comes next.
std::optional<Space> takeSpace(Lexer &lexer);

/// Reads one declaration, from after its state space.
class VariableParser {
public:
  /// Returns null for a name that is not declared.
  using LookUp = std::function<const Operand *(std::string_view)>;

  VariableParser(Lexer &lexer, Space space, bool isExternal = false);

  /// Takes the next name, with its sizes.
  Variable parseName();
  /// Takes `= ...`, if that comes next.
  void parseInitializer(Variable &variable, const LookUp &lookUp);

private:
  void parseQualifier();
  void parseList(Variable &variable, const LookUp &lookUp, size_t depth,
                 uint64_t &offset);
  void parseElement(Variable &variable, const LookUp &lookUp, uint64_t offset);
  Relocation parseAddress(const LookUp &lookUp);

  Lexer &lexer;
  /// What the names of the declaration have in common.
  Variable common;
  uint64_t lanes = 1;
  /// The bytes of the last variable, of one of its rows, and so on down to an
  /// element. The first is zero if the initializer decides it.
  std::vector<uint64_t> extents;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_VARIABLES_H
