//===- BuildId.h - Tells builds of a binary apart ---------------*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_BUILDID_H
#define MGPU_LIB_INTERPRETER_BUILDID_H

#include <optional>
#include <string>

namespace mgpu {

/// Returns bytes that change with each build of the executable or shared
/// library that holds `code`.
std::optional<std::string> getBuildId(const void *code);

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_BUILDID_H
