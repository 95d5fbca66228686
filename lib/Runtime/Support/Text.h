//===- Text.h - Building messages -------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_TEXT_H
#define MGPU_LIB_RUNTIME_SUPPORT_TEXT_H

#include "Support/Fields.h"

#include <cstdint>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace mgpu::rt {

/// Making a stream takes longer than most messages, of which every block has
/// some for its assumptions. So each host thread keeps one.
class BorrowedStream {
public:
  BorrowedStream();

  std::ostream &get() const { return *stream; }
  std::string finish();

private:
  std::unique_ptr<std::ostringstream> stream;
};

template <typename... Parts>
[[gnu::cold]] std::string concat(const Parts &...parts) {
  BorrowedStream stream;
  (stream.get() << ... << parts);
  return stream.finish();
}

/// For a row of Terms.def that has arguments. Any other can stand by itself.
template <typename... Arguments>
MessageField term(Term name, const Arguments &...arguments) {
  return {MessageField::Type::Term,
          {concat(arguments)...},
          {static_cast<int64_t>(name)}};
}

/// Returns "1 byte" or "2 bytes".
inline std::string plural(int64_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

inline std::string join(std::span<const int64_t> numbers,
                        std::string_view separator) {
  std::string text;
  for (int64_t number : numbers)
    text += concat(text.empty() ? "" : separator, number);
  return text;
}

/// Returns the indices of a row-major `item`: "[1, 5]".
inline std::string formatPosition(std::span<const int64_t> shape,
                                  int64_t item) {
  std::vector<int64_t> indices(shape.size());
  for (size_t dim = indices.size(); dim-- > 0; item /= shape[dim])
    indices[dim] = item % shape[dim];
  return concat("[", join(indices, ", "), "]");
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_TEXT_H
