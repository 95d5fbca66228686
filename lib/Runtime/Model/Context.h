//===- Context.h - The code that is running ---------------------*- C++ -*-===//
//
// This folder owns clusters, blocks, warpgroups, warps and lanes: who runs,
// with which clock, and how they wait. It may use the system, the checker and
// the tracer. It knows no op and no way to run a launch: units keep their own
// state in its blocks, and a `Policy` speaks for the launch.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_MODEL_CONTEXT_H
#define MGPU_LIB_RUNTIME_MODEL_CONTEXT_H

#include "Check/AtomicRanges.h"
#include "Support/Text.h"
#include "System/System.h"

#include <bit>

struct MgpuiContext {};

namespace mgpu::rt {

class Agent;
class IterationChecker;

/// Thrown to stop the run, after a finding has said why.
struct Halt {};

/// What one cluster, or the host code, has done so far.
struct Journal {
  explicit Journal(const Options &options) : findings(options.severities) {}

  /// Adds what a later cluster has done.
  void append(Journal later) {
    findings.absorb(std::move(later.findings));
    choices.absorb(later.choices);
    atomics.absorb(later.atomics);
    output += later.output;
    path += later.path;
    premises.merge(later.premises);
    otherSteps += later.otherSteps + later.steps;
    otherOps += later.otherOps + later.ops;
  }

  /// Takes a site or an address into `path`.
  void notePath(uint64_t word) {
    path = std::rotl(path ^ word, 23) * 0x9E3779B97F4A7C15;
  }

  Verdicts getVerdicts() { return {findings, choices}; }

  FindingLog findings;
  OpenChoices choices;
  AtomicRanges atomics;
  std::string output;
  /// A hash of what host code has printed, which counts as a result.
  size_t hostOutput = 0;
  /// The same for kernels, and one of the ops that ran and their addresses.
  size_t kernelOutput = 0;
  uint64_t path = 1;
  Premises premises;
  int64_t steps = 0;
  /// The step at which to look at the limit, and for an interrupt.
  int64_t nextLook = 0;
  /// What does not count towards the step limit, but does cost time.
  int64_t otherSteps = 0;
  /// Its own ops, and those of the journals that it has taken in.
  OpNumber ops = 0;
  int64_t otherOps = 0;
  /// For each agent that is in a parallel loop.
  std::map<int64_t, std::shared_ptr<IterationChecker>> parallelLoops;
};

/// The host code, or the part of an agent that it shares with the host code.
class Context : public MgpuiContext {
public:
  Context(const Setting &setting, Worker &worker, Journal &journal)
      : setting(setting), system(setting.system), options(setting.options),
        worker(worker), journal(journal) {}

  /// Starts an op.
  static Context &enter(MgpuiContext *opaque, int64_t site) {
    auto &context = *static_cast<Context *>(opaque);
    context.site = static_cast<Site>(site);
    context.op = ++context.journal.ops;
    if (context.notesPath)
      context.journal.notePath(site);
    context.charge(1);
    return context;
  }

  /// Calls `body` as the outermost frame of this context. Returns false if it
  /// was stopped.
  bool run(const std::function<void()> &body);

  void charge(int64_t steps) {
    journal.steps += steps;
    if (journal.steps > journal.nextLook)
      checkLimits();
  }
  void chargeBytes(int64_t bytes) { charge(bytes / 1024); }
  void checkStack();
  /// The rest of the stack is for the next frame and the runtime's own.
  bool isTooDeep(int64_t bytes) const {
    return bytes > options.maxStack / 4 * 3;
  }
  [[noreturn]] void haltTooDeep();

  /// Reports a defect of the running op.
  template <typename... Parts>
  [[gnu::cold]] void report(Check check, const Parts &...message) {
    journal.findings.report({check, site}, [&](Finding &finding) {
      finding.message = concat(message...);
    });
  }

  template <typename... Parts>
  [[noreturn, gnu::cold]] void halt(Check check, const Parts &...message) {
    report(check, message...);
    throw Halt();
  }

  /// Says that the running op rests on `premise`. Returns false in the rerun
  /// that does without.
  bool assumes(Premise premise);
  /// Returns what this run adds, by exclusive or, to the bits of opaque values.
  uint64_t getOpaqueKey() const;

  const Target &getTarget() const { return system.device.target; }

  View getView(MgpuiRef ref) const { return worker.views.toView(ref); }
  MgpuiRef getRef(const View &view) { return worker.views.toRef(view); }

  /// Returns scratch memory for a tile in the shape of `view`.
  Pool::Lease leaseTile(const View &view) {
    return worker.pool.lease(view.size() * view.element().itemBytes());
  }

  /// These return what the running op finds in unwritten memory: each byte, or
  /// an element. Tensor memory is filled when it is allocated.
  std::byte getUnwrittenByte(bool allocates = false) const;
  uint64_t getUnwrittenBits(ElementType type) const;
  /// Returns what an element outside its buffer reads as. No rerun varies it.
  uint64_t getFreshBits(ElementType type) const {
    return rt::getFreshBits(options.fill, type);
  }

  /// Returns a value that may be anything, as unwritten memory may.
  uint64_t takeUndefined(std::string_view what);

  void print(std::string_view text);

  /// Names the agent, or else gives `name`.
  std::string who() const;

  const Setting &setting;
  System &system;
  const Options &options;
  Worker &worker;
  Journal &journal;
  Site site = noSite;
  OpNumber op = 0;
  /// Null in host code.
  Agent *agent = nullptr;
  /// What runs where there is no agent.
  const char *name = "host code";
  /// Values can decide which lanes run as one, but must not change the path. So
  /// a warp notes the ops of its lanes, and may have noted their addresses.
  bool notesPath = true, notesPlaces = true;
  /// Whether the running instruction checks its accesses, but moves no data.
  bool skipsValues = false;

private:
  void checkLimits();
  std::optional<uint8_t> findVariedFill(bool allocates) const;

  uintptr_t stackStart = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_CONTEXT_H
