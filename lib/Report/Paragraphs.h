//===- Paragraphs.h - Findings as text --------------------------*- C++ -*-===//

#ifndef MGPU_LIB_REPORT_PARAGRAPHS_H
#define MGPU_LIB_REPORT_PARAGRAPHS_H

#include "Document.h"

namespace mgpu::report {

struct Line {
  enum class Label : uint8_t { Error, Warning, Note, Fix, Advice };

  Label label;
  /// Null if it is about no op.
  const Location *at;
  /// Safe for a terminal.
  std::string text;
};

/// The lines of one finding, or of one piece of advice.
using Paragraph = std::vector<Line>;

/// If it `explains`, a consequence is one line under its cause, unless that
/// would hide an error under a warning.
std::vector<Paragraph>
layOut(const std::vector<Finding> &findings, bool explains,
       const std::function<bool(size_t position)> &isChosen = nullptr);

Paragraph layOutAdvice(const Location &advice);

/// For a reader who has no handler of MLIR's diagnostics.
std::string formatText(const Paragraph &paragraph, bool isColoured);

/// Returns one line that starts with the verdict and says what it rests on.
std::string summarize(const Document &document, rt::Caller caller);

} // namespace mgpu::report

#endif // MGPU_LIB_REPORT_PARAGRAPHS_H
