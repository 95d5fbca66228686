//===- Settings.h - The options of a run, from text -------------*- C++ -*-===//

#ifndef MGPU_LIB_FRONTEND_SETTINGS_H
#define MGPU_LIB_FRONTEND_SETTINGS_H

#include "mgpu/Interpreter/Call.h"
#include "mgpu/Runtime/Options.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mgpu {

struct Settings {
  /// Applies "NAME=VALUE". An error about the value starts with "NAME takes".
  llvm::Error set(llvm::StringRef setting);

  /// Fails if two settings contradict each other.
  llvm::Error check() const;

  rt::Options options;
  /// The front end then gives `options` a place to log to.
  bool logs = false;
  /// Without one, the front end takes that of the program.
  bool hasArch = false;
  Call call = {};
  /// The settings that have gone into `call`.
  std::string callText = {};
};

/// Returns the settings of severities that a suppressions file holds.
llvm::Expected<std::vector<std::string>> readSuppressions(llvm::StringRef path);

} // namespace mgpu

#endif // MGPU_LIB_FRONTEND_SETTINGS_H
