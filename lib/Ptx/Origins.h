//===- Origins.h - The directives .file and .loc ----------------*- C++ -*-===//

#ifndef MGPU_LIB_PTX_ORIGINS_H
#define MGPU_LIB_PTX_ORIGINS_H

#include "Lexer.h"
#include "mgpu/Ptx/Module.h"

#include <array>

namespace mgpu::ptx {

/// Each method takes what follows its directive.
class OriginParser {
public:
  OriginParser(Lexer &lexer, Module &module) : lexer(lexer), module(module) {}

  void parseFile();
  /// Returns nothing for code that has no line of its own.
  std::optional<uint32_t> parseLoc();

private:
  /// A file, a line and a column.
  using Place = std::array<uint64_t, 3>;

  Place parsePlace();
  uint32_t add(const Place &place, std::optional<uint32_t> inlinedAt);

  Lexer &lexer;
  Module &module;
  std::map<std::pair<Place, std::optional<uint32_t>>, uint32_t> known;
  /// `inlined_at` names the last `.loc` of a place.
  std::map<Place, uint32_t> latest;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_ORIGINS_H
