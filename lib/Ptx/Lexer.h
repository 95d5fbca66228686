//===- Lexer.h - The tokens of PTX ------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_PTX_LEXER_H
#define MGPU_LIB_PTX_LEXER_H

#include "mgpu/Ptx/Parser.h"

namespace mgpu::ptx {

/// Marks a piece of the source in a message.
inline std::string quote(std::string_view text) {
  constexpr size_t mostBytes = 200;
  return "`" + std::string(text.substr(0, mostBytes)) +
         (text.size() > mostBytes ? "...`" : "`");
}

struct Token {
  enum Kind : uint8_t {
    End,
    /// It includes the modifiers that follow it without a space.
    Name,
    /// A dot and one word.
    Directive,
    Number,
    String,
    Symbol,
  };

  Kind kind = End;
  std::string_view text;
  Position position;
};

/// Keeps the first error. After one there are no more tokens, so a parser needs
/// no other way to stop.
class Lexer {
public:
  explicit Lexer(std::string_view text);

  const Token &peek() const { return next; }
  Token take();
  bool takeIf(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view what);

  /// Blames the token that was taken last.
  void fail(std::string_view reason) { fail(reason, taken); }
  void fail(std::string_view reason, Position position);
  void failForLackOf(std::string_view what);
  const std::string &getError() const { return error; }
  Position getErrorPosition() const { return errorPosition; }

  /// Bounds the recursion of a parser for as long as it lives.
  class Nesting {
  public:
    explicit Nesting(Lexer &lexer);
    ~Nesting() { --lexer.depth; }

  private:
    Lexer &lexer;
  };

private:
  Position locateRest() const;
  void skip(size_t bytes);
  void skipBlanks();
  void advance();

  std::string_view rest;
  uint32_t line = 1;
  const char *lineStart;
  Token next;
  Position taken, errorPosition;
  std::string error;
  int depth = 0;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_LEXER_H
