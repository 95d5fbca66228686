//===- Diagnostics.h - MLIR's diagnostics, safe for a terminal --*- C++ -*-===//

#ifndef MGPU_LIB_FRONTEND_DIAGNOSTICS_H
#define MGPU_LIB_FRONTEND_DIAGNOSTICS_H

#include "Sources.h"

#include "mlir/IR/Diagnostics.h"

namespace mgpu {

/// Prints in the format of MLIR's own handler. That one reads whichever file a
/// location names, and passes control characters on.
void printDiagnostic(const mlir::Diagnostic &diagnostic, Sources &sources,
                     llvm::raw_ostream &out);

} // namespace mgpu

#endif // MGPU_LIB_FRONTEND_DIAGNOSTICS_H
