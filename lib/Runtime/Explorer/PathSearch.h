//===- PathSearch.h - Tries every order that can matter ---------*- C++ -*-===//
//
// A depth-first search with dynamic partial-order reduction, by source sets and
// sleep sets (Abdulla, Aronis, Jonsson and Sagonas, POPL 2014). It keeps no
// state of the program: each run repeats the last one's answers up to a point.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_EXPLORER_PATHSEARCH_H
#define MGPU_LIB_RUNTIME_EXPLORER_PATHSEARCH_H

#include "Explorer/Schedule.h"
#include "Explorer/StepOrder.h"

namespace mgpu::rt {

class PathSearch final : public Chooser {
public:
  size_t pick(std::span<const Step *const> ready) override;
  size_t choose(size_t count) override;
  void noteContended(const FlagName &flag) override {
    trace.noteContended(flag);
  }
  void noteIdle() override;
  void noteInfeasible() override { isCovered = true; }
  void noteWeakStep(Site site) override { weakStep = weakStep.value_or(site); }
  void endLaunch() override;

  /// Returns the answers of the run that has just ended.
  Path getPath() const;
  /// Prepares the next run. Returns false if none is left.
  bool advance();

  /// Whether some run was too long to follow.
  bool hasGaps = false;
  /// The first op that may do on a GPU what it does in no interleaving.
  std::optional<Site> weakStep;
  /// What the search itself has cost, in steps.
  int64_t work = 0;

private:
  enum class Status : uint8_t { Unneeded, Wanted, Tried, Asleep };
  struct Answer {
    Status status;
    int64_t ticket = -1;
  };
  struct Question {
    std::vector<Answer> answers;
    size_t current = 0;

    void wantAll();
    void wantOneOf(const std::vector<int64_t> &tickets);
  };

  /// Returns the next question. A new one gets `answers`. Returns null once the
  /// rest of the run is not searched.
  Question *ask(std::vector<Answer> answers);

  std::vector<Question> questions;

  // These describe the current run.
  size_t depth = 0;
  /// Whether other runs cover the rest of it, which then takes first answers.
  bool isCovered = false;
  /// Steps that earlier runs have tried here, and that have commuted with every
  /// step since.
  std::vector<Step> asleep;
  StepOrder trace;
  /// For each step of the trace, the question that picked it.
  std::vector<std::optional<size_t>> origins;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLORER_PATHSEARCH_H
