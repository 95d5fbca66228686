//===- Finding.h - What a run reports, as plain data ------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_FINDING_H
#define MGPU_RUNTIME_FINDING_H

#include "mgpu/Runtime/Arch.h"
#include "mgpu/Runtime/Recording.h"

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mgpu::rt {

enum class Kind : uint8_t {
  DataRace,
  MissingFence,
  Deadlock,
  BarrierPhase,
  BarrierMisuse,
  OutOfBounds,
  Misaligned,
  UninitializedRead,
  Lifetime,
  LayoutMismatch,
  ResourceLimit,
  Assertion,
  Unsupported,
};

enum class Severity : uint8_t { Ignore, Warning, Error };

enum class Verdict : uint8_t { Verified, Passed, Failed, Incomplete };

enum class Check : uint8_t {
#define MGPU_CHECK(name, kind, rule, severity) name,
#include "mgpu/Runtime/Checks.def"
};

struct CheckInfo {
  Kind kind;
  std::string_view rule;
  Severity severity;
};

/// What a verdict takes on trust if a check fires. See Assumptions.def.
struct AssumptionInfo {
  Check check;
  std::string_view id;
  std::string_view claim;
};

const CheckInfo &getInfo(Check check);
/// Returns the name that Checks.def gives it, such as "LappedWait".
std::string_view getName(Check check);
/// Returns the first check with this kind, rule or id of an assumption.
std::optional<Check> findCheck(std::string_view name);
/// Returns null unless `check` stands for an assumption.
const AssumptionInfo *findAssumption(Check check);
std::string_view getName(Kind kind);
std::string_view getName(Severity severity);
std::string_view getName(Verdict verdict);

struct Note {
  Site site;
  std::string message;
};

/// What a finding is about, by the name that the user knows.
struct Subject {
  /// `Text` is that of an assertion, or says what is not modelled.
  enum class Kind : uint8_t { Buffer, Barrier, Text };

  Kind kind;
  std::string name;

  bool operator==(const Subject &) const = default;
};

/// One defect, described by its first occurrence. Its check, its subjects and
/// the places of its ops identify it, whatever its message says.
struct Finding {
  struct Agent {
    /// As messages spell it.
    std::string name;
    /// Set only in a launch on several devices.
    std::optional<int64_t> device = {};
    std::array<int64_t, 3> block = {};
    int64_t warpgroup = 0;
    /// Absent if the agent is made of several.
    std::optional<int64_t> warp = {}, lane = {};
  };

  /// What one op does to a subject.
  struct Access {
    Site site = noSite;
    /// A noun such as "TMA write" or "wait".
    std::string action = {};
    /// Absent for host code, and for a copy or a memset of the driver.
    std::optional<Agent> agent = {};
    /// May be empty.
    std::string subject = {};
    /// The start and end of the elements in each dimension, if they are known.
    std::vector<std::array<int64_t, 2>> box = {};
  };
  Check check;
  Site site;
  std::string message;
  /// The other ops involved.
  std::vector<Note> notes = {};
  /// What to change, or empty where that cannot be told.
  std::string fix = {};
  Severity severity = Severity::Error;
  int64_t count = 1;
  /// How it came about: loop iterations, the last synchronisation, a cycle of
  /// waits. A note that is about no op has `noSite`.
  std::vector<Note> explanation = {};
  /// The position of an earlier finding of which this is a consequence.
  std::optional<size_t> cause = {};
  std::vector<Subject> subjects = {};
  std::vector<Access> accesses = {};
};

/// An op at which a run has relied on an assumption.
struct Assumption {
  const AssumptionInfo *info;
  Site site;

  bool operator==(const Assumption &) const = default;
};

/// A change that leaves a verified program verified, for these inputs.
struct Advice {
  enum Action : uint8_t { Remove, Loosen, DropAutoBarriers, KeepAutoBarriers };

  Action action;
  Site site;
  std::string message;
};

/// The severity of each check, after a user's overrides. Later ones win.
class Severities {
public:
  /// Tells whether the op of a site lies at a place, "FILE" or "FILE:LINE".
  using IsAt = std::function<bool(Site, std::string_view place)>;

  /// Sets the severity of a kind ("data-race"), a rule ("MB5") or an assumption
  /// ("cluster-scope"). A kind leaves assumptions alone. With a place, it holds
  /// only for findings that involve an op there. Returns false if no check has
  /// that name.
  bool set(std::string_view name, Severity severity,
           std::string_view place = {});

  /// Puts `defaults` under these overrides, and says where the sites are.
  void bind(const Severities &defaults, IsAt isAt);

  Severity get(Check check, std::span<const Site> involved) const;
  Severity operator[](Check check) const { return get(check, {}); }

  /// Makes each assumption an error, unless an override names it.
  bool isStrict = false;

private:
  struct Override {
    std::string name;
    Severity severity;
    std::string place;
  };

  std::vector<Override> overrides;
  IsAt isAt;
};

/// What came of a run.
struct Outcome {
  Verdict verdict = Verdict::Passed;
  std::vector<Finding> findings;
  /// What stopped the program early, which then has no results.
  std::optional<Check> stoppedBy;
  /// How many ran.
  int64_t schedules = 0;
  /// The name of the schedule that failed, or empty.
  std::string replay = {};
  /// For `Passed`: each op that stands in the way of `Verified`, and why.
  std::vector<Note> unverified = {};
  /// Those that the run relied on and that are no errors, once for each op.
  std::vector<Assumption> assumptions = {};
  /// Empty unless `Options::records` is set.
  Recording recording = {};
  /// Absent unless `Options::advises` is set and the verdict is `Verified`.
  std::optional<std::vector<Advice>> advice = {};
  /// The GPU that was simulated. Absent for a TPU, and if nothing could run.
  std::optional<Arch> arch = {};
};

/// Gives each finding its severity, drops the ignored ones, and decides the
/// verdict. It is at best `Passed`, and `Verified` needs `unverified` empty.
Outcome judge(std::vector<Finding> findings, std::optional<Check> stoppedBy,
              const Severities &severities);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_FINDING_H
