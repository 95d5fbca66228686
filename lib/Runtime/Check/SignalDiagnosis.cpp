//===- SignalDiagnosis.cpp - Why a signal did not order a race ------------===//

#include "Check/SignalDiagnosis.h"

#include "Support/Text.h"

using namespace mgpu::rt;

static std::string nameScope(MgpuiScope scope) {
  switch (scope) {
  case MgpuiScopeBlock:
    return concat(Term::BlockScope);
  case MgpuiScopeDevice:
    return concat(Term::DeviceScope);
  case MgpuiScopeSystem:
    return concat(Term::SystemScope);
  default:
    return getName(scope);
  }
}

static void explainWeakSignal(Finding &finding, const HandOver &handOver,
                              MgpuiScope needed) {
  auto describe = [&](const Event &event, const char *verb, MgpuiScope scope) {
    std::string what = scope == MgpuiScopeNone
                           ? "nothing"
                           : concat("in scope '", nameScope(scope), "'");
    return Note{event.site, concat(event.agent, " ", verb, " ", what, " here")};
  };
  finding.check = Check::WeakSignal;
  finding.notes.push_back(
      describe(handOver.write, "releases", handOver.releases));
  finding.notes.push_back(
      describe(handOver.read, "acquires", handOver.acquires));
  std::string scope = concat("in scope '", nameScope(needed), "'");
  if (handOver.releases < needed)
    finding.fix = concat("the signal between the two must release ", scope,
                         ", or follow such a fence in its own thread");
  else if (handOver.acquires < needed)
    finding.fix = concat("the read of the signal must acquire ", scope,
                         ", or come before such a fence in its own thread");
  else
    finding.fix =
        concat("a signal is released and acquired, but not between "
               "the two: release ",
               scope, " after the earlier access, and acquire before this one");
}

bool mgpu::rt::explainBySignals(Finding &finding, const Access &earlier,
                                const Access &later,
                                const std::map<Site, HandOver> &handOvers) {
  MgpuiScope needed = getCommonScope(earlier, later);
  if (earlier.isStrong() && later.isStrong() &&
      std::min(earlier.scope, later.scope) < needed) {
    finding.check = Check::AtomicRace;
    finding.fix = concat("both are atomic, but scope '",
                         nameScope(std::min(earlier.scope, later.scope)),
                         "' does not contain the other agent: use '",
                         nameScope(needed), "' for both");
    return true;
  }
  if (earlier.isStrong() && later.isStrong()) {
    finding.check = Check::AtomicRace;
    finding.fix =
        concat("both are atomic, but one takes ", int{earlier.bits},
               " bits and the other ", int{later.bits}, ": give both one size");
    return true;
  }
  auto covers = [&](const History &history) {
    return history.covers(earlier.cluster, earlier.event.stamp, Visible);
  };
  // The racing agent's own last attempt is the one that was meant to work.
  auto rate = [&](const HandOver &handOver) {
    return std::pair(handOver.read.agent == later.event.agent,
                     handOver.read.stamp.time);
  };
  const HandOver *best = nullptr;
  for (const auto &[site, handOver] : handOvers)
    if (covers(handOver.offered) &&
        handOver.read.agent != earlier.event.agent &&
        (!best || rate(handOver) >= rate(*best)))
      best = &handOver;
  if (!best)
    return false;
  if (covers(best->taken)) {
    explainWeakSignal(finding, *best, needed);
    return true;
  }
  finding.check = Check::UnneededSignal;
  finding.notes.push_back(
      {best->read.site,
       concat("the wait of ", best->read.agent,
              " can pass on other signals than the one after the ",
              describeAction(earlier))});
  finding.fix = "wait for all the signals that can have arrived, or give "
                "each sender or step a semaphore of its own";
  return true;
}
