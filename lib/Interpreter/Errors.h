//===- Errors.h - Builds errors about a user's input ------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_ERRORS_H
#define MGPU_LIB_INTERPRETER_ERRORS_H

#include "mgpu/Runtime/Array.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace mgpu {

template <typename... Values>
llvm::Error makeError(const char *format, Values &&...values) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Values>(values)...).str());
}

/// Returns "4x8xf32".
inline std::string describe(const rt::Shape &shape, rt::ElementType type) {
  std::string text;
  for (int64_t size : shape)
    text += std::to_string(size) + "x";
  return text.append(rt::getInfo(type).name);
}

inline llvm::Expected<rt::Array> allocateArray(rt::ElementType type,
                                               const rt::Shape &shape) {
  if (std::optional<rt::Array> array = rt::Array::allocate(type, shape))
    return *array;
  return makeError("there is not enough memory for {0}", describe(shape, type));
}

inline bool overlap(const rt::Array &first, const rt::Array &second) {
  std::less<const std::byte *> isBelow;
  return first.data && second.data &&
         isBelow(first.data.get(), second.data.get() + second.byteSize()) &&
         isBelow(second.data.get(), first.data.get() + first.byteSize());
}

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_ERRORS_H
