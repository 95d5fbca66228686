//===- Text.cpp - Building messages ---------------------------------------===//

#include "Support/Text.h"

using namespace mgpu::rt;

static thread_local std::unique_ptr<std::ostringstream> spare;

BorrowedStream::BorrowedStream()
    : stream(spare ? std::move(spare)
                   : std::make_unique<std::ostringstream>()) {}

std::string BorrowedStream::finish() {
  std::string text = std::move(*stream).str();
  stream->str({});
  stream->clear();
  stream->flags(std::ios::dec | std::ios::skipws);
  constexpr int usualPrecision = 6;
  stream->precision(usualPrecision);
  stream->fill(' ');
  spare = std::move(stream);
  return text;
}
