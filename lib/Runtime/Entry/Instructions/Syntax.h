//===- Syntax.h - Which targets have an opcode ------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_SYNTAX_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_SYNTAX_H

#include <bitset>
#include <string>
#include <vector>

namespace mgpu::rt {

/// An opcode with its modifiers, and what Syntax.def says of it.
struct Opcode {
  Opcode(std::string_view text, size_t inputs);

  /// Returns whether its first words are `start`.
  bool is(std::string_view start) const;
  bool has(std::string_view word) const;

  std::string text;
  size_t inputs;
  /// False if it has a word that no form has, which a later PTX may have added.
  bool isKnown = false;
  /// Bit i is set if the i-th `Arch` has it.
  std::bitset<3> archs;
  /// For one that is known, but is no form of PTX: how it differs from the
  /// nearest, such as "it needs .sync".
  std::string flaw;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_SYNTAX_H
