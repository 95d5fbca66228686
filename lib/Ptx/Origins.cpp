//===- Origins.cpp - The directives .file and .loc ------------------------===//

#include "Origins.h"

#include "Constants.h"
#include "Strings.h"

using namespace mgpu::ptx;

/// LLVM writes a byte that is not ASCII as three octal digits.
static std::string unquote(std::string_view text) {
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    std::optional<uint64_t> byte =
        text[i] == '\\' ? readNumber(text.substr(i + 1, 3), 8) : std::nullopt;
    if (byte)
      i += 3;
    else if (text[i] == '\\' && (text[i + 1] == '\\' || text[i + 1] == '"'))
      ++i;
    plain += byte ? static_cast<char>(*byte) : text[i];
  }
  return plain;
}

void OriginParser::parseFile() {
  uint64_t number = parseCount(lexer, "the number of a file");
  std::string path = unquote(lexer.expect(Token::String, "a path"));
  // The first may be only a folder.
  if (lexer.peek().kind == Token::String) {
    std::string name = unquote(lexer.take().text);
    path = name.starts_with('/') ? name : path + "/" + name;
  }
  module.files[number] = path;
  while (lexer.takeIf(","))
    parseCount(lexer, "a time or a size");
}

OriginParser::Place OriginParser::parsePlace() {
  return {parseCount(lexer, "the number of a file"),
          parseCount(lexer, "a line"), parseCount(lexer, "a column")};
}

uint32_t OriginParser::add(const Place &place,
                           std::optional<uint32_t> inlinedAt) {
  auto [entry, isNew] =
      known.try_emplace({place, inlinedAt}, module.origins.size());
  if (isNew)
    module.origins.push_back(
        {place[0],
         {static_cast<uint32_t>(place[1]), static_cast<uint32_t>(place[2])},
         inlinedAt});
  return latest[place] = entry->second;
}

std::optional<uint32_t> OriginParser::parseLoc() {
  Place place = parsePlace();
  std::optional<uint32_t> inlinedAt;
  if (lexer.takeIf(",")) {
    lexer.expect("function_name");
    lexer.take();
    if (lexer.takeIf("+"))
      parseCount(lexer, "an offset");
    lexer.expect(",");
    lexer.expect("inlined_at");
    Place call = parsePlace();
    auto found = latest.find(call);
    inlinedAt = found == latest.end() ? add(call, {}) : found->second;
  }
  uint32_t origin = add(place, inlinedAt);
  return place[1] == 0 ? inlinedAt : origin;
}
