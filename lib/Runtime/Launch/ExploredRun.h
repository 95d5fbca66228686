//===- ExploredRun.h - Runs a grid as a chooser says ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_LAUNCH_EXPLOREDRUN_H
#define MGPU_LIB_RUNTIME_LAUNCH_EXPLOREDRUN_H

#include "Launch/ResidentRun.h"

namespace mgpu::rt {

/// An agent stops before each op whose outcome clocks may not fix. When nothing
/// else can run, the chooser picks one of them.
class ExploredRun final : public ResidentRun {
public:
  ExploredRun(Host &host, const Kernel &kernel, Start start);

  Work::Status resume() override;

  std::optional<int64_t> steal(Agent &agent) override;
  void noteAccess(Agent &agent, const Buffer &buffer, Effect effect,
                  bool isStrong) override;
  void awaitCondition(Agent &agent, Step step,
                      const Condition &condition) override;
  void offerStep(Agent &agent, const std::function<Step()> &getStep,
                 const Condition &condition) override {
    awaitCondition(agent, getStep(), condition);
  }
  void noteContended(const FlagName &flag) override {
    chooser.noteContended(flag);
  }
  bool variesTest(Agent &agent) override;
  bool outwaitOthers(Agent &agent) override {
    turns.awaitOthers(agent);
    return true;
  }
  /// The others go on when it has a test pass.
  void noteFailedTest(Agent &) override {}
  void noteWeakStep(Site site) override { chooser.noteWeakStep(site); }
  void noteIdleAnswer(int64_t answer) override {
    if (answer == answers)
      chooser.noteIdle();
  }

protected:
  void letOthersIn() override {}

private:
  Chooser &chooser;
  int64_t answers = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_LAUNCH_EXPLOREDRUN_H
