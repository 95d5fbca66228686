//===- Programs.h - What the C API keeps of a program -----------*- C++ -*-===//

#ifndef MGPU_LIB_CAPI_PROGRAMS_H
#define MGPU_LIB_CAPI_PROGRAMS_H

#include "mgpu/Interpreter/Interpreter.h"

#include "llvm/Support/MemoryBuffer.h"

#include <deque>
#include <mutex>

namespace mgpu {

/// A module with one entry. Each has a context, so that two can compile at
/// once.
struct LoadedProgram {
  LoadedProgram();

  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::unique_ptr<Entry> entry;
  std::unique_ptr<Program> compiled;
};

} // namespace mgpu

struct MgpuiProgram {
  using Loaded = std::shared_ptr<const mgpu::LoadedProgram>;

  MgpuiProgram(llvm::StringRef source, llvm::StringRef name,
               llvm::StringRef entry);

  /// `key` is the same for calls that are.
  llvm::Expected<Loaded> load(const mgpu::Call &call,
                              const std::string &key) const;

  /// Empty if it can run.
  std::string error;
  /// Null if its entry depends on the call.
  Loaded plain;

private:
  /// Returns null after it has called `complain`.
  std::unique_ptr<mgpu::LoadedProgram>
  parse(llvm::function_ref<void(mlir::Diagnostic &)> complain) const;

  std::string entryName;
  std::unique_ptr<llvm::MemoryBuffer> asMlir;
  mutable std::mutex mutex;
  mutable std::deque<std::pair<std::string, Loaded>> recent;
};

#endif // MGPU_LIB_CAPI_PROGRAMS_H
