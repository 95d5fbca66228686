//===- Constants.h - PTX's literals and constant expressions ----*- C++ -*-===//

#ifndef MGPU_LIB_PTX_CONSTANTS_H
#define MGPU_LIB_PTX_CONSTANTS_H

#include "Lexer.h"
#include "mgpu/Ptx/Parser.h"

namespace mgpu::ptx {

/// Reads a decimal, octal, hexadecimal or binary literal that has no suffix.
std::optional<uint64_t> readInteger(std::string_view text);

/// Takes an expression of integers, or a float with any signs.
Operand parseConstant(Lexer &lexer);

uint64_t parseInteger(Lexer &lexer);

/// Takes one literal, for a directive whose numbers have no commas between.
uint64_t parseCount(Lexer &lexer, std::string_view what);

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_CONSTANTS_H
