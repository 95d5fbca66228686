//===- Report.h - Findings as text and as JSON ------------------*- C++ -*-===//

#ifndef MGPU_REPORT_REPORT_H
#define MGPU_REPORT_REPORT_H

#include "mgpu/Runtime/Vocabulary.h"

#include <functional>

namespace mgpu {

struct SourcePosition {
  std::string file;
  unsigned line;
  unsigned column;
  /// The calls through which it was reached, innermost first.
  std::vector<SourcePosition> callers = {};
};

/// Returns where the op of a site is, if that is known.
using Locate = std::function<std::optional<SourcePosition>(rt::Site)>;

/// Returns "data-race [HB1]: <message> (3 times)".
std::string formatHeadline(const rt::Finding &finding);

/// Returns one line that starts with the verdict and says what it rests on.
std::string formatSummary(const rt::Outcome &outcome,
                          const Locate &locate = nullptr);

/// Returns the report that docs/findings.md specifies.
std::string formatJson(const rt::Outcome &outcome, const Locate &locate);

} // namespace mgpu

#endif // MGPU_REPORT_REPORT_H
