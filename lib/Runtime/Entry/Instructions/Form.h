//===- Form.h - Decodes one instruction -------------------------*- C++ -*-===//
//
// An instruction is decoded once, into a function that runs it. That function
// only turns addresses and descriptors into views, and leaves the work and the
// rules to the machine.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FORM_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FORM_H

#include "Model/Meetings.h"
#include "Units/Accesses/Addresses.h"
#include "mgpu/Ptx/Opcode.h"
#include "mgpu/Runtime/Signature.h"

namespace mgpu::rt {

using ptx::Op;

/// Takes a name without its dot. A `b` type is unsigned, and `tf32` is f32.
std::optional<ElementType> parseTypeModifier(std::string_view name);

/// Runs an instruction for many lanes of a warp, without making agents of them.
/// Returns those that it leaves to run one by one.
using RunAtOnce = std::function<LaneMask(Warp &, LaneMask lanes, Operands)>;

/// What an instruction does, in up to three stages. When one runs, the op has
/// been entered, so `context.site` is its site.
struct Action {
  Action() = default;
  template <std::invocable<Context &, Operands> Run>
  Action(Run run) : run(std::move(run)) {}
  Action(Gathering gathering) : gathering(std::move(gathering)) {}

  RunAtOnce runAtOnce;
  /// Runs it for one lane, or for host code.
  std::function<void(Context &context, Operands operands)> run;
  /// Returns whether `run` can stand for all lanes of a cohort that give the
  /// same inputs. It must not sleep then.
  std::function<bool(Lane &cohort, Operands operands)> servesCohort;
  Gathering gathering;
  bool exits = false, polls = false;
  /// What a run that skips values leaves out of it.
  enum Skips : uint8_t { Nothing, Values, All } skips = Nothing;
};

/// A signature, of which a decoder takes each modifier that it understands. One
/// that is left over makes the instruction unsupported.
class Form {
public:
  explicit Form(const Signature &signature);

  /// Modifiers are given without their dot. Each call takes the first match.
  bool take(std::string_view modifier);
  /// Returns the position in `choices` of the modifier that it took.
  std::optional<int> takeOneOf(std::initializer_list<std::string_view> choices);
  /// Takes one that is `prefix`, a number and `suffix`, such as "x4" or "2d".
  std::optional<int> takeNumber(std::string_view prefix,
                                std::string_view suffix = {});
  /// Takes one such as "m16n8k8".
  std::optional<std::array<int, 3>> takeShape();
  /// Takes a scalar type.
  std::optional<ElementType> takeType();
  std::optional<StateSpace> takeSpace();
  std::optional<MgpuiScope> takeScope();
  /// Returns MgpuiOrderFlag values, which are zero for "relaxed".
  std::optional<int> takeOrder();
  std::optional<MgpuiReduction> takeReduction();
  /// Takes those that only steer caches. Returns whether one of them adds an
  /// operand.
  bool takeCacheHints();

  /// Returns `value`, or refuses the instruction for lack of `what`.
  template <typename T>
  T require(const std::optional<T> &value, const char *what) const {
    if (!value)
      refuse(concat("it needs ", what));
    return *value;
  }
  /// Refuses it unless it has exactly this many operands. Every decoder must
  /// call this, since an action trusts the counts.
  void expect(size_t inputs, size_t outputs);
  /// `reason` follows "... is not modelled: ".
  [[noreturn]] void refuse(std::string reason) const;

  /// Equal for instructions that are alike, and negative.
  MeetingKey getKey() const;

  /// Refuses what is left over.
  void finish() const;

  struct Refusal {
    std::string reason;
  };

  const Signature &signature;
  /// It keeps the modifiers that have been taken. That of a call is unknown.
  const ptx::Opcode opcode;

private:
  std::vector<std::string> modifiers;
  bool isCounted = false;
};

/// Returns an action that only a lane can run: `run(Agent &, Operands)`.
template <typename Run>
Action inLane(Run run) {
  return [run = std::move(run)](Context &context, Operands operands) {
    run(getLane(context), operands);
  };
}

/// Lets an action serve the cohorts for which `holds(Lane &)`, by default all.
template <typename Holds>
Action forCohorts(Action action, Holds holds) {
  action.servesCohort = [holds](Lane &cohort, Operands) {
    return holds(cohort);
  };
  return action;
}
inline Action forCohorts(Action action) {
  return forCohorts(std::move(action), [](Lane &) { return true; });
}

/// Returns an action that one lane or a whole cohort runs.
template <typename Run>
Action inCohort(Run run) {
  return forCohorts(inLane(std::move(run)));
}

/// Returns an action for an `.aligned` instruction, which its warp runs once:
/// `run(Agent &warp, const Meeting &)`.
inline Action inWarp(Exchange run, Quorum quorum = Quorum::AllLanes) {
  return Gathering{
      .kind = Gathering::WholeWarp, .run = std::move(run), .quorum = quorum};
}

/// Returns an action that needs no lane as an agent:
/// `run(Warp &, LaneMask, Operands)`.
template <typename Run>
Action atOnce(Run run) {
  Action action;
  action.runAtOnce = [run](Warp &warp, LaneMask lanes, Operands operands) {
    run(warp, lanes, operands);
    return LaneMask{0};
  };
  return action;
}

/// Returns an action that needs nothing but its operands: `run(Operands)`.
template <typename Run>
Action onOperands(Run run) {
  Action action = atOnce([run](Warp &, LaneMask lanes, Operands operands) {
    for (; lanes != 0; lanes &= lanes - 1)
      run(operands.ofLane(getFirstLane(lanes)));
  });
  action.run = [run](Context &, Operands operands) { run(operands); };
  return action;
}

using Decoder = std::function<Action(Form &)>;

using Decoders = std::map<Op, Decoder>;
using FunctionDecoders = std::map<std::string, Decoder>;

const Decoders &getDecoders();

void addAccesses(Decoders &instructions);
void addArithmetic(Decoders &instructions);
void addAtomics(Decoders &instructions);
void addBarriers(Decoders &instructions);
void addControl(Decoders &instructions);
void addCopies(Decoders &instructions);
void addExchanges(Decoders &instructions);
void addFences(Decoders &instructions);
void addMultimem(Decoders &instructions);
void addSpecialRegisters(Decoders &instructions);
void addTcgen05(Decoders &instructions);
void addWarpMatrices(Decoders &instructions);
void addWgmma(Decoders &instructions);
void addLibrary(FunctionDecoders &functions);
void addTensorMapFunctions(FunctionDecoders &functions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_FORM_H
