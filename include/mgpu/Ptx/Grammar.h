//===- Grammar.h - Which targets have an opcode -----------------*- C++ -*-===//

#ifndef MGPU_PTX_GRAMMAR_H
#define MGPU_PTX_GRAMMAR_H

#include "mgpu/Ptx/Opcode.h"

#include <bitset>

namespace mgpu::ptx {

/// How an opcode compares with the forms of Instructions.def.
struct FormMatch {
  /// False if it has a word that no form has, which a later PTX may have added.
  bool isKnown = false;
  /// Those of sm_80, sm_89, sm_90a, sm_100a, sm_103a and sm_120a that have it,
  /// from the lowest bit.
  std::bitset<6> archs;
  /// For one that is known, but is no form of PTX: how it differs from the
  /// nearest, such as "it needs .sync".
  std::string flaw;
};

FormMatch matchForms(const Opcode &opcode, size_t inputs);

} // namespace mgpu::ptx

#endif // MGPU_PTX_GRAMMAR_H
