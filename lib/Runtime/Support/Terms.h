//===- Terms.h - Looks terms up in their table ------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_TERMS_H
#define MGPU_LIB_RUNTIME_SUPPORT_TERMS_H

#include "mgpu/Runtime/Vocabulary.h"

namespace mgpu::rt {

std::optional<Term> findTerm(int64_t number);

/// Takes the name that the IR has for an op.
std::optional<Term> findTermOfOp(std::string_view name);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_TERMS_H
