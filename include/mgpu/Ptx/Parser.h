//===- Parser.h - PTX as a list of instructions -----------------*- C++ -*-===//
//
// The parser resolves names, so nothing is left of scopes and labels. It takes
// any opcode, with any operands.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_PTX_PARSER_H
#define MGPU_PTX_PARSER_H

#include "mgpu/Ptx/Opcode.h"

#include <map>
#include <span>

namespace mgpu::ptx {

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
    /// `a + value`.
    Sum,
    /// `value` is the position of these in their module's lists.
    Variable,
    Function,
  };

  Kind kind;
  uint64_t value = 0;
  /// `!p`.
  bool isNegated = false;
  std::string name = {};
  std::vector<Operand> parts = {};
};

/// Both count from 1.
struct Position {
  uint32_t line = 0, column = 0;
};

/// A `call` has three operands: a vector of results, the callee, and a vector
/// of arguments.
struct Instruction {
  /// The leading operands that it writes.
  std::span<const Operand> getDestinations() const;
  std::span<const Operand> getSources() const;

  Opcode opcode;
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  /// For a branch or a return: the index of the instruction after each label.
  std::vector<size_t> targets;
  /// As it was written, for messages.
  std::string text;
  Position position;
  /// The index of its `.loc` in the module's list.
  std::optional<uint32_t> origin;
  /// Why it cannot run, if that is known.
  std::string flaw;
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
  std::map<std::string, Operand, std::less<>> names;
  /// For inline assembly: the text that stands for `$0`, for `$1`, and so on.
  std::vector<std::string> operands;
};

/// Returns nothing if the text is malformed, and then sets `error` to a clause
/// that says why.
std::optional<Body> parseBody(std::string_view text,
                              const Surroundings &surroundings,
                              std::string &error);

/// The same for the text of LLVM's inline assembly, in which `$` is special.
std::optional<Body> parseInline(std::string_view text,
                                const Surroundings &surroundings,
                                std::string &error);

} // namespace mgpu::ptx

#endif // MGPU_PTX_PARSER_H
