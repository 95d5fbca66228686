//===- Sources.cpp - The lines that locations point at --------------------===//

#include "Sources.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace mgpu::report;

/// A location can name anything, and reading a pipe would never end.
static std::string readFile(const std::string &path) {
  if (!sys::fs::is_regular_file(path))
    return "";
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

static std::vector<std::string> splitLines(StringRef text) {
  std::vector<std::string> lines;
  if (text.contains('\0'))
    return lines;
  text.consume_front("\xEF\xBB\xBF");
  while (!text.empty()) {
    auto [line, rest] = text.split('\n');
    lines.push_back(line.rtrim('\r').str());
    text = rest;
  }
  return lines;
}

ArrayRef<std::string> Sources::getLines(const std::string &file) {
  auto [known, isNew] = lines.try_emplace(file);
  if (isNew)
    known->second =
        splitLines(given.contains(file) ? given.at(file) : readFile(file));
  return known->second;
}

std::optional<StringRef> Sources::getLine(const std::string &file,
                                          int64_t line) {
  ArrayRef<std::string> all = getLines(file);
  if (line < 1 || line > std::ssize(all))
    return std::nullopt;
  return all[line - 1];
}
