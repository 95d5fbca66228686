//===- Lexer.cpp - The tokens of PTX --------------------------------------===//

#include "Lexer.h"

#include "Strings.h"

#include <algorithm>

using namespace mgpu::ptx;

static constexpr int deepestNesting = 64;

// Those of <cctype> would depend on the host program's locale.
static bool isDigit(char c) { return c >= '0' && c <= '9'; }
static bool isInWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) ||
         c == '_' || c == '$';
}

static std::string spellByte(unsigned char byte) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  return {'0', 'x', digits[byte / 16], digits[byte % 16]};
}

/// Returns where the word ends that goes on at `end`.
static size_t skipWord(std::string_view text, size_t end, bool withDots) {
  while (end < text.size()) {
    if (text.substr(end).starts_with("::"))
      end += 2;
    else if (isInWord(text[end]) || (withDots && text[end] == '.'))
      ++end;
    else
      break;
  }
  return end;
}

static size_t skipNumber(std::string_view text) {
  size_t end = skipWord(text, 1, /*withDots=*/true);
  bool isBeforeExponent = (text[end - 1] == 'e' || text[end - 1] == 'E') &&
                          text.find_first_not_of("0123456789.") == end - 1;
  if (isBeforeExponent && end < text.size() &&
      (text[end] == '+' || text[end] == '-'))
    return skipWord(text, end + 1, /*withDots=*/false);
  return end;
}

/// Returns the position of the closing quote.
static size_t skipString(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end;
}

Lexer::Lexer(std::string_view text) : rest(text), lineStart(rest.data()) {
  advance();
}

Position Lexer::locateRest() const {
  return {line, static_cast<uint32_t>(rest.data() - lineStart + 1)};
}

void Lexer::skip(size_t bytes) {
  std::string_view skipped = rest.substr(0, bytes);
  for (const char &c : skipped) {
    if (c == '\n') {
      ++line;
      lineStart = &c + 1;
    }
  }
  rest.remove_prefix(skipped.size());
}

void Lexer::skipBlanks() {
  while (true) {
    skip(rest.find_first_not_of(" \t\n\v\f\r"));
    if (rest.starts_with("//") || rest.starts_with("@@DWARF")) {
      skip(rest.find('\n'));
    } else if (rest.starts_with("/*")) {
      size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        return fail("a comment has no end", locateRest());
      skip(end + 2);
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  taken = next.position;
  skipBlanks();
  auto cut = [&](Token::Kind kind, size_t size) {
    next = {kind, rest.substr(0, size), locateRest()};
    skip(size);
  };
  if (rest.empty())
    return cut(Token::End, 0);
  char first = rest[0], second = rest.size() > 1 ? rest[1] : ' ';
  if (isDigit(first) || (first == '.' && isDigit(second)))
    return cut(Token::Number, skipNumber(rest));
  if (isInWord(first) || (first == '%' && isInWord(second)))
    return cut(Token::Name, skipWord(rest, 1, /*withDots=*/true));
  if (first == '.' && isInWord(second))
    return cut(Token::Directive, skipWord(rest, 1, /*withDots=*/false));
  if (first == '"') {
    size_t end = skipString(rest);
    return end >= rest.size() ? fail("a string has no end", locateRest())
                              : cut(Token::String, end + 1);
  }
  for (std::string_view pair : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"})
    if (rest.starts_with(pair))
      return cut(Token::Symbol, 2);
  if (first < '!' || first > '~')
    return fail("it has the stray byte " + spellByte(first), locateRest());
  cut(Token::Symbol, 1);
}

Token Lexer::take() {
  Token token = next;
  advance();
  return token;
}

bool Lexer::takeIf(std::string_view text) {
  if (next.text != text)
    return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!takeIf(text))
    failForLackOf(quote(text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (next.kind != kind)
    failForLackOf(what);
  return take().text;
}

void Lexer::fail(std::string_view reason, Position position) {
  if (error.empty()) {
    error = reason;
    errorPosition = position;
  }
  rest.remove_prefix(rest.size());
  next = {Token::End, rest, position};
}

void Lexer::failForLackOf(std::string_view what) {
  fail("expected " + std::string(what) +
           (next.kind == Token::End ? " at the end"
                                    : " before " + quote(next.text)),
       next.position);
}

Lexer::Nesting::Nesting(Lexer &lexer) : lexer(lexer) {
  if (++lexer.depth > deepestNesting)
    lexer.fail("it is nested more than " + std::to_string(deepestNesting) +
               " deep");
}
