//===- Source.h - Gets a user's file safely through MLIR --------*- C++ -*-===//

#ifndef MGPU_INTERPRETER_SOURCE_H
#define MGPU_INTERPRETER_SOURCE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir {
class Diagnostic;
} // namespace mlir

namespace mgpu {

enum class SourceFormat : uint8_t { Mlir, Ptx, LlvmText, LlvmBitcode };

/// Goes by the extension of its name, or by how it starts.
SourceFormat getFormat(llvm::MemoryBufferRef source);

/// Returns `bytes` as UTF-8 without a byte-order mark. PowerShell writes
/// UTF-16, and some editors start UTF-8 with a mark.
std::string decodeText(llvm::StringRef bytes);

/// Returns what MLIR's parser should read in the place of `source`. Fails if
/// the text nests beyond the limit, since the parser would recurse without one.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
prepareSource(std::unique_ptr<llvm::MemoryBuffer> source);

/// Returns MLIR as it is, PTX as a `gpu.binary`, and LLVM IR in the `llvm`
/// dialect. Returns null after it has called `complain`.
std::unique_ptr<llvm::MemoryBuffer>
translateToMlir(std::unique_ptr<llvm::MemoryBuffer> source,
                llvm::function_ref<void(mlir::Diagnostic &)> complain);

/// Fails on a module that only the Python package can run.
llvm::Error checkDialects(llvm::StringRef text);

/// Calls `work` on a thread with enough stack for MLIR and LLVM to handle the
/// deepest nesting that is allowed, and waits for it.
void runOnDeepStack(llvm::function_ref<void()> work);

} // namespace mgpu

#endif // MGPU_INTERPRETER_SOURCE_H
