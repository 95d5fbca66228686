//===- Instructions.h - Finds and decodes instructions ----------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_INSTRUCTIONS_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_INSTRUCTIONS_H

#include "Entry/Instructions/Form.h"
#include "Model/Cluster.h"

namespace mgpu::rt {

struct Instruction {
  Action action;
  /// The action may refer to it.
  Signature signature;
  /// Registers for host code, which passes each operand in a word.
  std::vector<uint32_t> words;
};

/// Decodes an instruction that this host thread has not yet run at `site`.
const Instruction &prepareInstruction(Context &context, Site site,
                                      const MgpuiInstruction &given);

inline const Instruction &findInstruction(Context &context, Site site,
                                          const MgpuiInstruction &given) {
  const auto &bySite = context.worker.instructionsBySite;
  return site < std::ssize(bySite) && bySite[site]
             ? *bySite[site]
             : prepareInstruction(context, site, given);
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_INSTRUCTIONS_H
