//===- Immediates.h - What an instruction needs to compile ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_IMMEDIATES_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_IMMEDIATES_H

#include "Model/Context.h"
#include "mgpu/Ptx/Grammar.h"
#include "mgpu/Runtime/Demands.h"

namespace mgpu::rt {

/// An opcode with so many inputs, and the targets that have that.
struct MatchedOpcode : ptx::Opcode, ptx::FormMatch {
  MatchedOpcode(std::string_view text, size_t inputs)
      : Opcode(text), FormMatch(matchForms(*this, inputs)), inputs(inputs) {}

  size_t inputs;
};

/// Reports at `context.site` what the target cannot compile. It may halt.
using Demand = std::function<void(Context &context)>;

/// Returns the demands of an instruction's opcode and of its constant inputs.
/// They refer to `opcode`.
std::vector<Demand>
findDemands(const MatchedOpcode &opcode,
            const std::function<Immediate(size_t)> &getInput);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_IMMEDIATES_H
