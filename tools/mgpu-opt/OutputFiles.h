//===- OutputFiles.h - Files that change together or not at all -*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H
#define MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

namespace mgpu {

/// Writes to temporary files, and puts them in place only when all are whole.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  /// Fails now, before any long run, if `path` cannot be written. "-" is the
  /// standard output.
  llvm::Error reserve(llvm::StringRef path);

  /// `path` must be reserved.
  llvm::Error write(llvm::StringRef path,
                    llvm::function_ref<void(llvm::raw_ostream &)> contents);

  /// Replaces each file that was written. The others stay as they were.
  llvm::Error commit();

private:
  struct File {
    std::string path;
    /// With symbolic links followed, so that they survive.
    std::string target;
    /// Empty for a device or a pipe, which is written in place.
    std::string temporary;
    bool written = false;
  };
  std::vector<File> files;
};

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H
