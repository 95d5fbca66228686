//===- Syntax.h - PTX as a list of instructions -----------------*- C++ -*-===//
//
// The parser resolves names, so nothing is left of scopes and labels. It knows
// no instruction but `bra`.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_SYNTAX_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_SYNTAX_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace mgpu::ptx {

struct ScalarType {
  /// Takes a name without its dot. A packed type has the kind `Bits`.
  static std::optional<ScalarType> parse(llvm::StringRef name);

  enum Kind : uint8_t { Bits, Signed, Unsigned, Float, Predicate } kind;
  unsigned bits;
};

struct Operand {
  enum Kind : uint8_t {
    /// `value` is its number.
    Register,
    /// Such as `%tid.x`, which is the `name`.
    Special,
    Sink,
    /// `value` has the bits of these.
    Integer,
    Single,
    Double,
    /// `{a, b}`, or a vector register, or the halves of a `.b128` register.
    Vector,
    /// `d|p`.
    Pair,
    /// `[a + value, ...]`.
    Address,
  };

  Kind kind;
  uint64_t value = 0;
  /// `!p`.
  bool isNegated = false;
  std::string name = {};
  std::vector<Operand> parts = {};
};

struct Instruction {
  /// With its modifiers.
  std::string opcode;
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  /// For a branch, the position of the instruction after its label.
  std::optional<size_t> target;
  /// As it was written, for messages.
  std::string text;
};

/// The body of a function, or a piece of inline assembly.
struct Body {
  /// None has more than 64 bits.
  std::vector<ScalarType> registers;
  std::vector<Instruction> instructions;
};

/// What is declared around a body.
struct Surroundings {
  /// These become the first of the body's own.
  std::vector<ScalarType> registers;
  llvm::StringMap<Operand> names;
};

llvm::Expected<Body> parseBody(llvm::StringRef text,
                               const Surroundings &surroundings = {});

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_SYNTAX_H
