//===- Signature.h - What an instruction is, apart from values --*- C++ -*-===//

#ifndef MGPU_RUNTIME_SIGNATURE_H
#define MGPU_RUNTIME_SIGNATURE_H

#include <cstdint>
#include <string>
#include <vector>

namespace mgpu::rt {

/// What the conversion knows of an instruction from the code around it.
/// Generated code holds this as an array of words.
struct Usage {
  static constexpr int64_t noPoll = -1;

  int64_t isCall = false;
  /// Whether anything depends on the outputs.
  int64_t isUsed = true;
  /// For a test of an mbarrier: its loop does nothing else until it passes.
  int64_t isRetried = false;
  /// Whether no finding depends on the values that it computes or moves, unless
  /// through memory.
  int64_t isSkippable = false;
  /// For a load that is all that its loop does: the MgpuiUntil that ends the
  /// loop. The bound is then one more input.
  int64_t until = noPoll;
  /// For a chain of MMAs: how many it stands for. For wgmmas, also how many
  /// tags follow their inputs. RegisterWebs.cpp explains them.
  int64_t steps = 0, accumulatorTags = 0, aTags = 0;
};

/// A PTX instruction or a call of a library function.
struct Signature : Usage {
  /// An opcode with its modifiers, or the name of a function.
  std::string name;
  /// The bits of each operand.
  std::vector<int> inputs = {}, outputs = {};
  /// A format or a label, for the functions that take one.
  std::string text = {};
};

/// Returns why the runtime does not model it, or nothing if it does.
std::string whyNotModelled(const Signature &signature);

} // namespace mgpu::rt

/// A signature as a constant of generated code.
struct MgpuiInstruction {
  const char *name, *text;
  /// A byte for each input, and then one for each output.
  const uint8_t *bits;
  int64_t inputs, outputs;
  mgpu::rt::Usage usage;
};

#endif // MGPU_RUNTIME_SIGNATURE_H
