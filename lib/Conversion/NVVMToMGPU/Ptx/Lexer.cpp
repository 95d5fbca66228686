//===- Lexer.cpp - The tokens of PTX --------------------------------------===//

#include "NVVMToMGPU/Ptx/Lexer.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace mgpu::ptx;

static constexpr int deepestNesting = 64;

static bool isInWord(char c) { return isAlnum(c) || c == '_' || c == '$'; }

/// Returns where the word ends that goes on at `end`.
static size_t skipWord(StringRef text, size_t end, bool withDots) {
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

static size_t skipNumber(StringRef text) {
  size_t end = skipWord(text, 1, /*withDots=*/true);
  StringRef start = text.take_front(end);
  bool isBeforeExponent =
      start.ends_with_insensitive("e") &&
      start.drop_back().find_first_not_of("0123456789.") == StringRef::npos;
  if (isBeforeExponent && end < text.size() &&
      (text[end] == '+' || text[end] == '-'))
    return skipWord(text, end + 1, /*withDots=*/false);
  return end;
}

Lexer::Lexer(StringRef text) : rest(text) { advance(); }

void Lexer::skipBlanks() {
  for (rest = rest.ltrim(); !rest.empty(); rest = rest.ltrim()) {
    if (rest.consume_front("//")) {
      rest = rest.substr(rest.find('\n'));
    } else if (rest.consume_front("/*")) {
      size_t end = rest.find("*/");
      if (end == StringRef::npos)
        return fail("a comment has no end");
      rest = rest.drop_front(end + 2);
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skipBlanks();
  auto cut = [&](Token::Kind kind, size_t size) {
    next = {kind, rest.take_front(size)};
    rest = rest.drop_front(size);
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
    return end == StringRef::npos ? fail("a string has no end")
                                  : cut(Token::String, end + 1);
  }
  for (StringRef pair : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"})
    if (rest.starts_with(pair))
      return cut(Token::Symbol, 2);
  if (!isPunct(first))
    return fail("it has the stray byte 0x" + toHex(rest.take_front()));
  cut(Token::Symbol, 1);
}

Token Lexer::take() {
  Token taken = next;
  advance();
  return taken;
}

bool Lexer::takeIf(StringRef text) {
  if (next.text != text)
    return false;
  advance();
  return true;
}

void Lexer::expect(StringRef text) {
  if (!takeIf(text))
    failForLackOf("`" + text + "`");
}

StringRef Lexer::expect(Token::Kind kind, StringRef what) {
  if (next.kind != kind)
    failForLackOf(what);
  return take().text;
}

void Lexer::fail(const Twine &reason) {
  if (error.empty())
    error = reason.str();
  rest = rest.drop_front(rest.size());
  next = {Token::End, rest};
}

void Lexer::failForLackOf(const Twine &what) {
  if (next.kind == Token::End)
    return fail("expected " + what + " at the end");
  fail("expected " + what + " before `" + next.text + "`");
}

Lexer::Nesting::Nesting(Lexer &lexer) : lexer(lexer) {
  if (++lexer.depth > deepestNesting)
    lexer.fail("it is nested more than " + Twine(deepestNesting) + " deep");
}
