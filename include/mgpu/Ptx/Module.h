//===- Module.h - A whole file of PTX ---------------------------*- C++ -*-===//

#ifndef MGPU_PTX_MODULE_H
#define MGPU_PTX_MODULE_H

#include "mgpu/Ptx/Parser.h"

namespace mgpu::ptx {

/// An address among a variable's initial values.
struct Relocation {
  uint64_t offset;
  /// A variable or a function.
  Operand symbol;
  uint64_t addend = 0;
  /// It takes `bytes` of the address, from its byte `firstByte` on.
  unsigned bytes = 8, firstByte = 0;
};

struct Variable {
  std::string name;
  Space space;
  ScalarType type = {ScalarType::Bits, 8};
  Position position = {};
  /// Zero for an array without a size.
  uint64_t bytes = 0;
  uint64_t alignment = 1;
  /// A vector counts as an array.
  bool isArray = false;
  bool isExternal = false;
  /// A parameter that is marked `.ptr`.
  bool isPointer = false;
  /// A texture, a sampler or a surface.
  bool isOpaque = false;
  /// Its leading bytes. The others are zero, in a space that is initialised.
  std::string initial = {};
  std::vector<Relocation> relocations = {};
};

struct Function {
  std::string name;
  Position position;
  bool isKernel = false;
  bool isDefined = false;
  /// Variables in the space of parameters, or registers of `body`.
  std::vector<Operand> results, parameters;
  /// Such as `.maxntid`, with their numbers.
  std::map<std::string, std::vector<uint64_t>, std::less<>> directives;
  Body body;
};

/// What a `.loc` says.
struct Origin {
  uint64_t file;
  Position position;
  /// An earlier one.
  std::optional<uint32_t> inlinedAt;
};

struct Module {
  double version = 0;
  /// Such as "sm_90a".
  std::string target;
  /// Those of functions too, in the order of the text.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::vector<Origin> origins;
  std::map<uint64_t, std::string> files;
};

struct Error {
  Position position;
  /// A clause that says why.
  std::string reason;
};

/// Returns whether `text` starts with a directive, as a module does.
bool looksLikeModule(std::string_view text);

/// Returns nothing if the text is malformed, and then sets `error`. It takes
/// time in proportion to the text.
std::optional<Module> parseModule(std::string_view text, Error &error);

} // namespace mgpu::ptx

#endif // MGPU_PTX_MODULE_H
