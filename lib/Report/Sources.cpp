//===- Sources.cpp - The lines that locations point at --------------------===//

#include "Sources.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace mgpu;

static Sources::Lines splitLines(StringRef text) {
  Sources::Lines lines;
  if (text.contains('\0'))
    return lines;
  text.consume_front("\xEF\xBB\xBF");
  while (!text.empty()) {
    auto [line, rest] = text.split('\n');
    lines.emplace_hint(lines.end(), lines.size() + 1, line.rtrim('\r'));
    text = rest;
  }
  return lines;
}

void Sources::addProgram(const std::string &name, StringRef text) {
  programs.insert(name);
  files[name] = splitLines(text);
  for (const auto &[number, line] : files[name])
    if (StringRef quote = line; quote.consume_front("// mgpu.source "))
      addQuote(quote);
}

void Sources::addQuote(StringRef json) {
  // The parser recurses into brackets without a limit.
  constexpr size_t maxBrackets = 1000;
  if (json.count('[') + json.count('{') > maxBrackets)
    return;
  json::Value value = expectedToOptional(json::parse(json)).value_or(nullptr);
  const json::Array *row = value.getAsArray();
  if (!row || row->size() != 3)
    return;
  std::optional<StringRef> file = (*row)[0].getAsString();
  std::optional<int64_t> line = (*row)[1].getAsInteger();
  std::optional<StringRef> text = (*row)[2].getAsString();
  if (file && line && text && !isProgram(file->str()))
    files[file->str()][*line] = *text;
}

static ErrorOr<std::string> resolve(StringRef path) {
  SmallString<128> real;
  if (std::error_code error = sys::fs::real_path(path, real))
    return error;
  return real.str().rtrim('/').str() + "/";
}

std::error_code Sources::allow(StringRef path) {
  ErrorOr<std::string> real = resolve(path);
  if (real)
    allowed.push_back(*real);
  return real.getError();
}

bool Sources::isAllowed(StringRef file) const {
  return any_of(allowed, [&](StringRef root) {
    ErrorOr<std::string> real = resolve(file);
    return real && StringRef(*real).starts_with(root) &&
           sys::fs::is_regular_file(file);
  });
}

std::vector<std::string> Sources::listFiles() const {
  auto names = make_first_range(files);
  return {names.begin(), names.end()};
}

const Sources::Lines &Sources::getLines(const std::string &file) {
  auto [known, isNew] = files.try_emplace(file);
  if (isNew && isAllowed(file))
    if (ErrorOr<std::unique_ptr<MemoryBuffer>> text =
            MemoryBuffer::getFile(file))
      known->second = splitLines((*text)->getBuffer());
  return known->second;
}

std::optional<StringRef> Sources::getLine(const std::string &file,
                                          int64_t line) {
  const Lines &lines = getLines(file);
  auto found = lines.find(line);
  if (found == lines.end())
    return std::nullopt;
  return found->second;
}
