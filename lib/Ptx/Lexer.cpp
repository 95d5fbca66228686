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

Lexer::Lexer(std::string_view text) : rest(text) { advance(); }

void Lexer::skipBlanks() {
  auto skipTo = [&](size_t end) {
    rest.remove_prefix(std::min(end, rest.size()));
  };
  while (true) {
    skipTo(rest.find_first_not_of(" \t\n\v\f\r"));
    if (consume(rest, "//")) {
      skipTo(rest.find('\n'));
    } else if (consume(rest, "/*")) {
      size_t end = rest.find("*/");
      if (end == std::string_view::npos)
        return fail("a comment has no end");
      skipTo(end + 2);
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skipBlanks();
  auto cut = [&](Token::Kind kind, size_t size) {
    next = {kind, rest.substr(0, size)};
    rest.remove_prefix(size);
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
    size_t end = rest.find('"', 1);
    return end == std::string_view::npos ? fail("a string has no end")
                                         : cut(Token::String, end + 1);
  }
  for (std::string_view pair : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"})
    if (rest.starts_with(pair))
      return cut(Token::Symbol, 2);
  if (first < '!' || first > '~')
    return fail("it has the stray byte " + spellByte(first));
  cut(Token::Symbol, 1);
}

Token Lexer::take() {
  Token taken = next;
  advance();
  return taken;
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

void Lexer::fail(std::string_view reason) {
  if (error.empty())
    error = reason;
  rest.remove_prefix(rest.size());
  next = {Token::End, rest};
}

void Lexer::failForLackOf(std::string_view what) {
  fail("expected " + std::string(what) +
       (next.kind == Token::End ? " at the end"
                                : " before " + quote(next.text)));
}

Lexer::Nesting::Nesting(Lexer &lexer) : lexer(lexer) {
  if (++lexer.depth > deepestNesting)
    lexer.fail("it is nested more than " + std::to_string(deepestNesting) +
               " deep");
}
