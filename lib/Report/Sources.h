//===- Sources.h - The lines that locations point at ------------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_SOURCES_H
#define MGPU_LIB_REPORT_SOURCES_H

#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace mgpu {

/// The source lines that may be shown. A location can name any file, such as a
/// private one or a pipe, so being named is never enough to be read.
class Sources {
public:
  /// By their numbers, which count from 1.
  using Lines = std::map<int64_t, std::string>;

  /// Adds the lines of a program, and those of other files that it quotes in
  /// comments of the form `// mgpu.source ["FILE", LINE, "TEXT"]`.
  void addProgram(const std::string &name, llvm::StringRef text);

  /// Lets a regular file at `path`, or under it, be read from the disk.
  std::error_code allow(llvm::StringRef path);

  bool isProgram(const std::string &file) const {
    return programs.contains(file);
  }

  /// Returns the programs, and the files that they quote.
  std::vector<std::string> listFiles() const;

  const Lines &getLines(const std::string &file);
  std::optional<llvm::StringRef> getLine(const std::string &file, int64_t line);

private:
  void addQuote(llvm::StringRef json);
  bool isAllowed(llvm::StringRef file) const;

  std::map<std::string, Lines> files;
  std::set<std::string> programs;
  /// Real paths, each with a slash at its end.
  std::vector<std::string> allowed;
};

} // namespace mgpu

#endif // MGPU_LIB_REPORT_SOURCES_H
