//===- Opcode.h - What an instruction of PTX is -----------------*- C++ -*-===//
//
// lib/Ptx owns all that mgpu knows of PTX as a language: the table of
// instructions (Instructions.def and this header), the targets that have each
// form (Grammar.h), and the parser (Parser.h). It runs nothing. It uses only
// the standard library, since both the compiler and the runtime use it.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_PTX_OPCODE_H
#define MGPU_PTX_OPCODE_H

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mgpu::ptx {

inline constexpr int warpSize = 32;

/// A row of Instructions.def.
enum class Op : uint8_t {
  Unknown,
#define MGPU_INSTRUCTION(op, ...) op,
#define MGPU_REGISTER(op, ...) op,
#include "mgpu/Ptx/Instructions.def"
};

/// Such as "cp.async.bulk".
std::string_view getName(Op op);

/// The role of the first operand, if there is one. All others are read.
enum class FirstOperand : uint8_t { Result, Accumulator, Source, Address };

/// Which inputs may be addresses in shared memory, and how far they reach.
enum class SharedAccess : uint8_t {
  None,
  /// The first, for as many bytes as its type and its vector have.
  Element,
  /// The first, for a word at least.
  Word,
  /// The first, for a row of a matrix in each of the leading lanes.
  Rows,
  /// The first, which is an mbarrier.
  Barrier,
  /// The first, for as many bytes as the second says.
  Range,
  /// The first, for as many bytes as the third says, and aligned to them.
  Piece,
  /// The first two, for as many bytes as the third says.
  Bulk,
  /// One that holds the box of a tensor map.
  Box,
  /// The first takes a response of 16 bytes, and the second is an mbarrier.
  Response,
  /// Those of 64 bits are matrix descriptors.
  Descriptors,
};

/// A row lists the traits that any of its forms has. Where a comment here names
/// modifiers, those decide for each opcode.
enum Trait : uint32_t {
  // Effects.

  /// Its results come from memory.
  Loads = 1 << 0,
  /// It puts the values of its inputs in memory.
  Stores = 1 << 1,
  /// It signals an mbarrier when it is done. A modifier `.mbarrier::*` gives
  /// it.
  Signals = 1 << 2,
  /// It can order one cluster after another. An access must be strong for that,
  /// in a state space that may be global.
  Communicates = 1 << 3,
  /// It can take the work of a cluster that has not started.
  Steals = 1 << 4,
  /// It updates an element atomically, in a state space that may be global.
  Updates = 1 << 5,
  /// It can start a release. `.release` and `.acq_rel` give it.
  Releases = 1 << 6,

  // What the lanes of a warp, and the rounds of a loop, have in common.

  /// A warp runs it once, when all of its lanes have come. `.aligned` gives it.
  Aligned = 1 << 7,
  /// Lanes with the same inputs may get different results. `.local` gives it.
  TellsLanesApart = 1 << 8,
  /// A loop may repeat it to wait for another agent. A load must be strong, and
  /// not of local memory.
  Polls = 1 << 9,
  /// It tests whether a phase of an mbarrier has completed.
  TestsPhase = 1 << 10,
  /// Running it again at once neither does nor gives anything new.
  Repeatable = 1 << 11,
  /// It gives the same result whenever a lane runs it.
  Constant = 1 << 12,

  // Operands.

  /// Its result is another address of the place that its first input names.
  MapsAddress = 1 << 13,
  /// If its type is a float, no input may be an integer other than zero.
  StrictFloats = 1 << 14,

  // Families.

  Multimem = 1 << 15,
  Wgmma = 1 << 16,
  Tcgen05 = 1 << 17,
  /// It is not PTX: the conversion adds it.
  Internal = 1 << 18,
  /// A modifier `selN::*` gives the selector of its operand N, where 0 is the
  /// destination, and `negN` negates that operand.
  Video = 1 << 19,
};

enum class Space : uint8_t { Global, Shared, Local, Const, Param };

struct ScalarType {
  /// Takes a name without its dot. A packed type has the kind `Bits`.
  static std::optional<ScalarType> parse(std::string_view name);

  enum Kind : uint8_t { Bits, Signed, Unsigned, Float, Predicate } kind;
  unsigned bits;
};

/// An instruction with its modifiers, such as `ld.global.v2.f32`, or the name
/// of a special register. Any text makes one, but its op may be `Unknown`.
class Opcode {
public:
  Opcode() = default;
  explicit Opcode(std::string_view text);

  const std::string &getText() const { return text; }
  Op getOp() const { return op; }
  /// Whether its results depend on its inputs alone, and it does nothing else.
  bool isArithmetic() const { return op >= Op::Abs && op <= Op::CvtPack; }
  template <typename... Ops>
  bool is(Ops... ops) const {
    return ((op == ops) || ...);
  }

  /// The words after its name, without their dots. The name of an unknown
  /// instruction is its first word.
  const std::vector<std::string> &getModifiers() const { return modifiers; }
  bool has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
  /// Returns whether these are all of its modifiers, in their order.
  bool hasOnly(std::initializer_list<std::string_view> expected) const {
    return std::ranges::equal(modifiers, expected);
  }

  /// The last of its types, which is that of the sources, or that of a special
  /// register.
  std::optional<ScalarType> getType() const { return type; }
  /// The number in the name of a special register such as `%envreg1`.
  std::optional<int> getNumber() const { return number; }
  /// The N of `.vN`, or 1.
  unsigned getVectorLength() const { return vectorLength; }
  /// None for a generic address. A copy names its target first.
  const std::vector<Space> &getSpaces() const { return spaces; }

  /// `isUsed` says whether anything depends on the instruction's results.
  bool has(Trait trait, bool isUsed = true) const {
    return traits & ~(isUsed ? 0 : traitsOfResults) & trait;
  }
  FirstOperand getFirstOperand() const;
  /// Returns how many of its leading operands it writes.
  size_t countDestinations() const;
  SharedAccess getSharedAccess() const;

private:
  void readModifier(std::string_view modifier);
  void narrowTraits();

  std::string text;
  Op op = Op::Unknown;
  std::vector<std::string> modifiers;
  std::optional<ScalarType> type;
  std::optional<int> number;
  unsigned vectorLength = 1;
  std::vector<Space> spaces;
  uint32_t traits = 0;
  /// Those that it has only if its results are used.
  uint32_t traitsOfResults = 0;
};

} // namespace mgpu::ptx

#endif // MGPU_PTX_OPCODE_H
