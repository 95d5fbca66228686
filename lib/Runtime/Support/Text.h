//===- Text.h - Building messages -------------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_TEXT_H
#define MGPU_LIB_RUNTIME_SUPPORT_TEXT_H

#include <cstdint>
#include <span>
#include <sstream>
#include <string>

namespace mgpu::rt {

template <typename... Parts>
[[gnu::cold]] std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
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

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_TEXT_H
