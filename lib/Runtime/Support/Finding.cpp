//===- Finding.cpp - Names, severities and the verdict --------------------===//

#include "mgpu/Runtime/Finding.h"

#include "Support/Text.h"

#include <algorithm>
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

std::string_view mgpu::rt::getName(Check check) {
  static constexpr std::array names = {
#define MGPU_CHECK(name, kind, rule, severity) #name,
#include "mgpu/Runtime/Checks.def"
  };
  return names[static_cast<size_t>(check)];
}

static constexpr std::array assumptions = {
#define MGPU_ASSUMPTION(check, id, claim, evidence)                            \
  AssumptionInfo{Check::check, id, claim},
#include "mgpu/Runtime/Assumptions.def"
};

const AssumptionInfo *mgpu::rt::findAssumption(Check check) {
  const auto *found =
      std::ranges::find(assumptions, check, &AssumptionInfo::check);
  return found == assumptions.end() ? nullptr : found;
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

static bool hasName(Check check, std::string_view name) {
  const AssumptionInfo *assumption = findAssumption(check);
  return name == getInfo(check).rule ||
         name == (assumption ? assumption->id : getName(getInfo(check).kind));
}

std::optional<Check> mgpu::rt::findCheck(std::string_view name) {
  for (size_t check = 0; check < checks.size(); ++check)
    if (hasName(static_cast<Check>(check), name))
      return static_cast<Check>(check);
  return std::nullopt;
}

bool Severities::set(std::string_view name, Severity severity,
                     std::string_view place) {
  if (!findCheck(name))
    return false;
  overrides.push_back({std::string(name), severity, std::string(place)});
  return true;
}

void Severities::bind(const Severities &defaults, IsAt newIsAt) {
  overrides.insert(overrides.begin(), defaults.overrides.begin(),
                   defaults.overrides.end());
  isAt = std::move(newIsAt);
}

Severity Severities::get(Check check, std::span<const Site> involved) const {
  Severity severity = isStrict && findAssumption(check)
                          ? Severity::Error
                          : getInfo(check).severity;
  for (const Override &entry : overrides)
    if (hasName(check, entry.name) &&
        (entry.place.empty() || std::ranges::any_of(involved, [&](Site site) {
           return site != noSite && isAt && isAt(site, entry.place);
         })))
      severity = entry.severity;
  return severity;
}

/// Returns why a finding that is no error still rules out `verified`, or null.
static const char *findDoubt(Check check) {
  if (getInfo(check).severity == Severity::Error)
    return "is demoted or ignored here";
  switch (check) {
  case Check::UnwrittenRead:
  case Check::AbsentLane:
    return "gives a value that may differ on a GPU";
  case Check::UnwrittenOutput:
    return "leaves an output that may differ on a GPU";
  case Check::NotModelled:
    return "leaves something unchecked";
  case Check::UnobservedAtEnd:
  case Check::InexactBits:
    // They break no rule of the hardware.
    return nullptr;
  default:
    return "is not known to be harmless on a GPU";
  }
}

Outcome mgpu::rt::judge(std::vector<Finding> findings,
                        std::optional<Check> stoppedBy,
                        const Severities &severities) {
  Outcome outcome{.verdict = stoppedBy ? Verdict::Incomplete : Verdict::Passed,
                  .stoppedBy = stoppedBy};
  for (Finding &finding : findings) {
    std::vector<Site> involved = {finding.site};
    for (const Note &note : finding.notes)
      involved.push_back(note.site);
    finding.severity = severities.get(finding.check, involved);
    // A run never stops without a word.
    if (finding.check == stoppedBy)
      finding.severity = std::max(finding.severity, Severity::Warning);
    if (finding.severity == Severity::Error) {
      outcome.verdict = Verdict::Failed;
    } else if (const AssumptionInfo *info = findAssumption(finding.check)) {
      Assumption used{info, finding.site};
      if (std::ranges::count(outcome.assumptions, used) == 0)
        outcome.assumptions.push_back(used);
    } else if (const char *doubt = findDoubt(finding.check)) {
      outcome.unverified.push_back(
          {finding.site, concat(getName(getInfo(finding.check).kind), " [",
                                getInfo(finding.check).rule, "] ", doubt)});
    }
    if (finding.severity != Severity::Ignore)
      outcome.findings.push_back(std::move(finding));
  }
  if (outcome.verdict != Verdict::Passed)
    outcome.unverified.clear();
  return outcome;
}
