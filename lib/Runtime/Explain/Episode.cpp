//===- Episode.cpp - Something that an agent or an engine did -------------===//

#include "Explain/Episode.h"

#include "Support/Text.h"

using namespace mgpu::rt;

std::string Episode::describeIteration() const {
  std::vector<int64_t> counts;
  counts.reserve(loops.size());
  for (const Iteration &iteration : loops)
    counts.push_back(iteration.count);
  if (counts.empty())
    return "";
  return counts.size() == 1
             ? concat(", in iteration ", counts.front())
             : concat(", in iteration (", join(counts, ", "), ")");
}

void Channel::add(Signal signal) {
  constexpr size_t maxSignals = 64;
  constexpr size_t maxSignallers = 32;
  const AgentId &agent = signal.episode->event.agent;
  if (signallers.size() < maxSignallers &&
      std::ranges::count(signallers, agent) == 0)
    signallers.push_back(agent);
  signals.push_back(std::move(signal));
  if (signals.size() > maxSignals)
    signals.pop_front();
}

std::string Channel::describe(int64_t round) const {
  if (kind == Flag)
    return name;
  if (kind == Rounds)
    return concat(name, " round ", round);
  // The phase goes between the barrier and its rank.
  std::string barrier = splitIntoFields(name).front().encode();
  return concat(barrier, " phase ", round, name.substr(barrier.size()));
}

const char *mgpu::rt::nameEngine(Engine engine) {
  if (isBulkCopy(engine))
    return "TMA";
  switch (engine) {
  case Engine::CpAsync:
    return "cp.async";
  case Engine::AsyncStore:
    return "async store";
  case Engine::TmemMove:
    return "TMEM access";
  case Engine::Dma:
    return "DMA";
  case Engine::Wgmma:
    return "wgmma";
  case Engine::Clc:
    return "try_cancel";
  default:
    return "tcgen05";
  }
}
