//===- Strings.h - Taking text apart ----------------------------*- C++ -*-===//

#ifndef MGPU_LIB_PTX_STRINGS_H
#define MGPU_LIB_PTX_STRINGS_H

#include <charconv>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

namespace mgpu::ptx {

inline constexpr std::string_view decimalDigits = "0123456789";

inline std::vector<std::string_view> splitAt(std::string_view text,
                                             char separator) {
  std::vector<std::string_view> parts;
  for (auto part : text | std::views::split(separator))
    parts.emplace_back(part.begin(), part.end());
  return parts;
}

/// Removes `start` from `text`, if that starts with it.
inline bool consume(std::string_view &text, std::string_view start) {
  bool isThere = text.starts_with(start);
  text.remove_prefix(isThere ? start.size() : 0);
  return isThere;
}

/// Returns nothing unless all of `text` is one number in range. `base` is for
/// integers.
template <typename Number = uint64_t, typename... Base>
std::optional<Number> readNumber(std::string_view text, Base... base) {
  Number number = 0;
  const char *start = text.data(), *end = start + text.size();
  auto [stop, error] = std::from_chars(start, end, number, base...);
  return error == std::errc() && stop == end ? std::optional(number)
                                             : std::nullopt;
}

} // namespace mgpu::ptx

#endif // MGPU_LIB_PTX_STRINGS_H
