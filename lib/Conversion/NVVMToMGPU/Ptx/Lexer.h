//===- Lexer.h - The tokens of PTX ------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_LEXER_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_LEXER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

namespace mgpu::ptx {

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
  llvm::StringRef text;
};

/// Keeps the first error. After one there are no more tokens, so a parser needs
/// no other way to stop.
class Lexer {
public:
  explicit Lexer(llvm::StringRef text);

  const Token &peek() const { return next; }
  Token take();
  bool takeIf(llvm::StringRef text);
  void expect(llvm::StringRef text);
  llvm::StringRef expect(Token::Kind kind, llvm::StringRef what);

  void fail(const llvm::Twine &reason);
  void failForLackOf(const llvm::Twine &what);
  const std::string &getError() const { return error; }

  /// Bounds the recursion of a parser for as long as it lives.
  class Nesting {
  public:
    explicit Nesting(Lexer &lexer);
    ~Nesting() { --lexer.depth; }

  private:
    Lexer &lexer;
  };

private:
  void skipBlanks();
  void advance();

  llvm::StringRef rest;
  Token next;
  std::string error;
  int depth = 0;
};

} // namespace mgpu::ptx

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_PTX_LEXER_H
