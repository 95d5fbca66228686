//===- Writers.h - What the writers of formats share ------------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_WRITERS_H
#define MGPU_LIB_REPORT_WRITERS_H

#include "Formats.h"
#include "Sources.h"

#include "llvm/Support/JSON.h"

namespace mgpu::report {

/// Names and paths come from the user, and need not be UTF-8.
llvm::json::Value toText(llvm::StringRef bytes);

/// These mark a page and a trace as mgpu's.
inline constexpr llvm::StringLiteral pageTitle = "<title>mgpu report</title>";
inline constexpr llvm::StringLiteral timeLabel =
    "Time is logical: it orders events, and is not time on a GPU";

// These take a document that was read from JSON, and so is all UTF-8.

std::string formatSarif(const Document &document, Sources &sources);
std::string formatHtml(const Document &document, Sources &sources);
std::string formatTrace(const Document &document);

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_WRITERS_H
