//===- SavedArrays.h - Protects the caller's arrays -------------*- C++ -*-===//

#ifndef MGPU_LIB_CAPI_SAVEDARRAYS_H
#define MGPU_LIB_CAPI_SAVEDARRAYS_H

#include "mgpu/Runtime/Array.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace mgpu {

/// Tells whether any two of the arrays have a byte in common.
bool shareMemory(llvm::ArrayRef<rt::Array *> arrays);

/// Points each array that has data at a copy of it. Those that overlap do so in
/// the same way afterwards.
llvm::Error moveToCopies(llvm::ArrayRef<rt::Array *> arrays);

} // namespace mgpu

#endif // MGPU_LIB_CAPI_SAVEDARRAYS_H
