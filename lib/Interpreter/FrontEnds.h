//===- FrontEnds.h - What a program was written in --------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_FRONTENDS_H
#define MGPU_LIB_INTERPRETER_FRONTENDS_H

#include "mgpu/Interpreter/Interpreter.h"

namespace mgpu {

/// Reads `mgpu.front_end`, `mgpu.parts` and `mgpu.aliases`, which
/// docs/embedding.md specifies.
llvm::Error readFrontEnd(mlir::ModuleOp module, Entry &entry);

/// Returns whether any of its kernels runs lane by lane.
bool hasLanes(const Entry &entry);

/// The result refers to `entry` and `sites`.
rt::Vocabulary makeVocabulary(const Entry &entry,
                              llvm::ArrayRef<mlir::Location> sites,
                              rt::Caller caller);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_FRONTENDS_H
