//===- OutputFiles.h - Files that change together or not at all -*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H
#define MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <map>

namespace mgpu {

/// Writes to temporary files, and puts them in place only when all are whole.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  /// Removes the report or trace of an earlier run, which would pass for this
  /// one's if this one wrote none. Any other file at `path` stays.
  void discardReport(llvm::StringRef path);

  /// Makes later calls of `reserve` refuse this file under any of its names.
  /// `role` says what it is, and "-" is the standard input.
  void protect(llvm::StringRef path, llvm::StringRef role);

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
    /// That of the standard stream which it is, if any.
    std::optional<int> descriptor = {};
    bool written = false;
  };
  std::vector<File> files;
  /// The files that must not be replaced, each with the reason.
  std::map<llvm::sys::fs::UniqueID, std::string> taken;
  /// Those of the discarded reports, for their successors.
  llvm::StringMap<llvm::sys::fs::perms> permissions;
};

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_OUTPUTFILES_H
