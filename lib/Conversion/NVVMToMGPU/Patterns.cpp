//===- Patterns.cpp - The instruction of each op of NVVM ------------------===//

#include "NVVMToMGPU/Patterns.h"

using namespace mlir;
using namespace mgpu;

StringRef mgpu::getStateSpace(Value pointer) {
  using enum NVVM::NVVMMemorySpace;
  switch (static_cast<NVVM::NVVMMemorySpace>(
      cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace())) {
  case Generic:
    return "";
  case Global:
    return "global";
  case Shared:
    return "shared::cta";
  case Constant:
    return "const";
  case Local:
    return "local";
  case SharedCluster:
    return "shared::cluster";
  default:
    // No instruction takes it, so the runtime will refuse.
    return "unknown_space";
  }
}

OpcodePart mgpu::spellGroup(NVVM::CTAGroupKind group) {
  return group == NVVM::CTAGroupKind::CTA_1 ? "cta_group::1" : "cta_group::2";
}

Words OpEmitter::operator()(ArrayRef<OpcodePart> opcode,
                            ArrayRef<PtxInput> inputs) {
  std::string name;
  for (const OpcodePart &part : opcode)
    if (!part.text.empty())
      name += (name.empty() ? "" : ".") + part.text;
  Words words;
  for (const PtxInput &input : inputs) {
    if (input.number)
      words.push_back(getInteger(*input.number));
    for (Value value : input.values)
      split(value, words);
  }
  return run(name, words, results).getResults();
}

void PtxPatterns::addPlain(TypeID op, const char *opcode) {
  patterns[op] = [opcode](Operation *op, OpEmitter &emit) {
    return emit({opcode}, {op->getOperands()});
  };
}
