//===- Session.cpp - Runs host code ---------------------------------------===//
//
// This folder owns the ways into the runtime: the public functions, the C ABI
// of tile code in Tiles, and instructions and library calls in Instructions.
// They turn refs and addresses into views, and leave the rules to the units. It
// may use all of the runtime, and nothing there uses it.
//
//===----------------------------------------------------------------------===//

#include "mgpu/Runtime/Session.h"

#include "Launch/Exploration.h"
#include "Launch/LoneLaunch.h"

#include <utility>

using namespace mgpu::rt;

/// Nothing is known of the caller's stack, so host code gets one of its own.
/// Returns false if it was stopped.
static bool runOnFiber(Host &host, StackPool &stacks,
                       const std::function<void()> &body) {
  bool hasEnded = false;
  Coroutine(stacks, [&] { hasEnded = host.run(body); }).resume();
  return hasEnded;
}

static void endProgram(Host &host) {
  System &system = host.system;
  system.streams.awaitAll();
  system.outputs.check(host.journal.findings);
}

namespace {
/// Each run has a system of its own. The caller's arrays are all that they
/// share.
class WholeProgram final : public Replayable {
public:
  WholeProgram(const Options &options, const HostProgram &program,
               bool mayRunAgain)
      : program(program), stacks(options.maxStack), mayRunAgain(mayRunAgain) {}

  Attempt run(const Options &options, const Variation &variation,
              Steering &steering,
              const std::function<void(const Attempt &)> &conclude) override;

  bool matchesFirstRun() const override { return arrays.matchesResults(); }

  void forgetRuns() override {
    Heap::rewind(arrays);
    arrays = Checkpoint(Checkpoint::CallersArrays);
    hasRun = false;
  }

  /// Gives the caller's arrays what the first run left in them.
  void restore() const {
    if (arrays.hasResults())
      Heap::restoreResults(arrays);
  }

private:
  const HostProgram &program;
  StackPool stacks;
  const bool mayRunAgain;
  bool hasRun = false;
  Checkpoint arrays{Checkpoint::CallersArrays};
};
} // namespace

Attempt
WholeProgram::run(const Options &options, const Variation &variation,
                  Steering &steering,
                  const std::function<void(const Attempt &)> &conclude) {
  Attempt done{Journal(options)};
  System system(options);
  std::optional<Heap::Saving> saving;
  if (mayRunAgain)
    saving.emplace(system.heap, arrays);
  Setting setting{system, options, variation};
  Host host(setting, steering, system.addModule(), done.journal);
  if (!runOnFiber(host, stacks, [&] {
        if (std::exchange(hasRun, true)) {
          arrays.keepResults(system.budget);
          Heap::rewind(arrays);
        }
        done.results = program(&host);
        endProgram(host);
        // Outputs are compared with those of the first run.
        for (const View &output : system.outputs.get())
          if (variation.fill)
            system.heap.refill(Allocation::of(*output.buffer), std::nullopt);
      })) {
    done.stoppedBy = done.journal.findings.getLatest();
    system.streams.cutShort();
  }
  done.finish(steering, system.heap.countBorrowedBytes());
  conclude(done);
  system.streams.abandon();
  return done;
}

Outcome mgpu::rt::explore(const Options &options, const HostProgram &program,
                          std::vector<Array> &results) {
  WholeProgram subject(options, program, /*mayRunAgain=*/true);
  try {
    Outcome outcome = explore(options, subject, /*mayRunAgain=*/true, results);
    subject.restore();
    return outcome;
  } catch (...) {
    subject.restore();
    throw;
  }
}

Outcome mgpu::rt::run(const Options &options,
                      const std::function<void(MgpuiContext *)> &program) {
  HostProgram withoutResults = [&](MgpuiContext *host) {
    program(host);
    return std::vector<Array>();
  };
  WholeProgram subject(options, withoutResults, /*mayRunAgain=*/false);
  std::vector<Array> none;
  return explore(options, subject, /*mayRunAgain=*/false, none);
}

struct Session::State {
  explicit State(Options given) : options(std::move(given)) {
    steering.order.seed = options.seed;
    host.takeLaunch = [this](EndedLaunch launch) {
      launches.push_back(judgeAlone(host, std::move(launch)));
      own.stoppedBy = launches.back().stoppedBy;
    };
  }
  State(const State &) = delete;
  State &operator=(const State &) = delete;
  ~State() { system.streams.abandon(); }

  bool call(const std::function<void()> &body) {
    // The limit on steps holds for each call, as it does for each block.
    own.journal.steps = own.journal.nextLook = 0;
    if (!own.stoppedBy && !runOnFiber(host, stacks, body)) {
      if (!own.stoppedBy)
        own.stoppedBy = own.journal.findings.getLatest();
      system.streams.cutShort();
    }
    return !own.stoppedBy;
  }

  const Options options;
  StackPool stacks{static_cast<size_t>(options.maxStack)};
  System system{options};
  Setting setting{system, options};
  Steering steering;
  Attempt own{Journal(options)};
  std::vector<Module *> modules = {&system.addModule()};
  Host host{setting, steering, *modules.front(), own.journal};
  std::vector<Outcome> launches;
};

Session::Session(Options options)
    : state(std::make_unique<State>(std::move(options))) {}

Session::~Session() = default;

size_t Session::addModule() {
  state->modules.push_back(&state->system.addModule());
  return state->modules.size() - 1;
}

bool Session::call(const std::function<void(MgpuiContext *)> &code,
                   size_t module) {
  state->host.module = state->modules.at(module);
  return state->call([&] { code(&state->host); });
}

std::vector<Outcome> Session::takeLaunches() {
  return std::exchange(state->launches, {});
}

Outcome Session::finish() {
  state->call([&] { endProgram(state->host); });
  Attempt done{state->own.journal, state->own.stoppedBy};
  done.finish(state->steering, 0);
  return exploreFrom(state->options, nullptr, std::move(done));
}
