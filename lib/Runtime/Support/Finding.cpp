//===- Finding.cpp - Names, severities and the verdict --------------------===//

#include "mgpu/Runtime/Finding.h"

#include <array>

using namespace mgpu::rt;

static constexpr std::array checks = {
#define MGPU_CHECK(name, kind, rule, severity)                                 \
  CheckInfo{Kind::kind, rule, Severity::severity},
#include "mgpu/Runtime/Checks.def"
};

const CheckInfo &mgpu::rt::getInfo(Check check) {
  return checks[static_cast<size_t>(check)];
}

std::string_view mgpu::rt::getName(Kind kind) {
  switch (kind) {
  case Kind::DataRace:
    return "data-race";
  case Kind::MissingFence:
    return "missing-fence";
  case Kind::Deadlock:
    return "deadlock";
  case Kind::BarrierPhase:
    return "barrier-phase";
  case Kind::BarrierMisuse:
    return "barrier-misuse";
  case Kind::OutOfBounds:
    return "out-of-bounds";
  case Kind::Misaligned:
    return "misaligned";
  case Kind::UninitializedRead:
    return "uninitialized-read";
  case Kind::Lifetime:
    return "lifetime";
  case Kind::LayoutMismatch:
    return "layout-mismatch";
  case Kind::ResourceLimit:
    return "resource-limit";
  case Kind::Assertion:
    return "assertion";
  case Kind::Unsupported:
    return "unsupported";
  }
  __builtin_unreachable();
}

std::string_view mgpu::rt::getName(Severity severity) {
  switch (severity) {
  case Severity::Ignore:
    return "ignore";
  case Severity::Warning:
    return "warning";
  case Severity::Error:
    return "error";
  }
  __builtin_unreachable();
}

std::string_view mgpu::rt::getName(Verdict verdict) {
  switch (verdict) {
  case Verdict::Verified:
    return "verified";
  case Verdict::Passed:
    return "passed";
  case Verdict::Failed:
    return "failed";
  case Verdict::Incomplete:
    return "incomplete";
  }
  __builtin_unreachable();
}

Severities::Severities() {
  for (const CheckInfo &check : checks)
    severities.push_back(check.severity);
}

bool Severities::set(std::string_view kindOrRule, Severity severity) {
  bool known = false;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (checks[i].rule == kindOrRule || getName(checks[i].kind) == kindOrRule) {
      severities[i] = severity;
      known = true;
    }
  }
  return known;
}

Outcome mgpu::rt::judge(std::vector<Finding> findings,
                        std::optional<Check> stoppedBy,
                        const Severities &severities) {
  Outcome outcome{.verdict = stoppedBy ? Verdict::Incomplete : Verdict::Passed,
                  .stoppedBy = stoppedBy};
  for (Finding &finding : findings) {
    finding.severity = severities[finding.check];
    // A run never stops without a word.
    if (finding.check == stoppedBy)
      finding.severity = std::max(finding.severity, Severity::Warning);
    if (finding.severity == Severity::Error)
      outcome.verdict = Verdict::Failed;
    if (finding.severity != Severity::Ignore)
      outcome.findings.push_back(std::move(finding));
  }
  return outcome;
}
