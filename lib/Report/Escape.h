//===- Escape.h - Users' text on its way to a terminal ----------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_ESCAPE_H
#define MGPU_LIB_REPORT_ESCAPE_H

#include "llvm/ADT/StringRef.h"

namespace mgpu {

/// Spells out as "\x1b" or "\u202e" whatever a terminal would act on: control
/// characters that are not in `kept`, marks that reorder or break lines, and
/// bytes that are not UTF-8. Escaping twice changes nothing more.
std::string escapeControls(llvm::StringRef text, llvm::StringRef kept = "\t");

} // namespace mgpu

#endif // MGPU_LIB_REPORT_ESCAPE_H
