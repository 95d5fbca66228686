//===- Sources.h - The lines that locations point at ------------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_SOURCES_H
#define MGPU_LIB_REPORT_SOURCES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <map>

namespace mgpu::report {

class Sources {
public:
  /// `given` has texts by file name. Other files come from the disk.
  explicit Sources(const std::map<std::string, std::string> &given)
      : given(given) {}

  /// Empty for a file that cannot be read, or is not text.
  llvm::ArrayRef<std::string> getLines(const std::string &file);

  /// Counts from 1.
  std::optional<llvm::StringRef> getLine(const std::string &file, int64_t line);

private:
  const std::map<std::string, std::string> &given;
  std::map<std::string, std::vector<std::string>> lines;
};

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_SOURCES_H
