//===- Signature.h - What an instruction is, apart from values --*- C++ -*-===//

#ifndef MGPU_RUNTIME_SIGNATURE_H
#define MGPU_RUNTIME_SIGNATURE_H

#include <string>
#include <string_view>
#include <vector>

namespace mgpu::rt {

/// A PTX instruction or a call of a library function.
struct Signature {
  /// An opcode with its modifiers, or the name of a function.
  std::string name;
  /// The bits of each operand.
  std::vector<int> inputs = {}, outputs = {};
  bool isCall = false;
  /// Whether anything depends on the outputs.
  bool isUsed = true;
  /// For a test of an mbarrier: its loop does nothing else until it passes.
  bool isRetried = false;
  std::string text = {};

  /// The result has no null character.
  std::string print() const;
  static Signature parse(std::string_view printed);
};

/// What a program needs to know of an instruction before it runs.
struct Traits {
  /// Why it is not modelled. Empty if it is.
  std::string obstacle;
  /// It can order one cluster after another.
  bool communicates = false;
  bool steals = false;
  /// It has no effect, and gives the same outputs whenever a lane runs it.
  bool isConstant = false;
  /// It is an atomic load of one element. As the only op of a polling loop it
  /// takes a bound as one more input, and an MgpuiUntil as its text.
  bool canPoll = false;
  /// A warp runs it once, when all of its lanes have come.
  bool isAligned = false;
};

Traits getTraits(const Signature &signature);

/// Returns whether all targets have `opcode`, with this many inputs.
bool isOnEveryTarget(std::string_view opcode, size_t inputs);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_SIGNATURE_H
