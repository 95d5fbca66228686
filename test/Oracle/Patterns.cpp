// Release and acquire patterns (PTX 8.8), for atomics and barriers alike.

#include "Machine.h"

#include <utility>

namespace oracle {

/// Gives what a write or an arrival publishes.
ScopedNews Machine::release(int agent, const Op &op, bool releases) {
  AgentState &self = state.agents[agent];
  const News &known = self.view.news;
  ScopedNews news = self.patterns.published;
  news.near |= releases ? known : known.relaxed();
  news.far |= releases && program.reachesFar(op) ? known : known.relaxed();
  if (releases)
    self.unreleased = 0;
  return news;
}

/// Takes what a read or a wait may of the news, and gives back the rest.
ScopedNews Machine::acquire(int agent, const Op &op, bool acquires,
                            ScopedNews news) {
  News &known = state.agents[agent].view.news;
  known |= acquires ? std::exchange(news.near, {}) : news.near.relaxed();
  known |= acquires && program.reachesFar(op) ? std::exchange(news.far, {})
                                              : news.far.relaxed();
  return news;
}

void Machine::fence(int agent, const Op &op) {
  Patterns &patterns = state.agents[agent].patterns;
  if (op.code != Opcode::ReleaseFence)
    patterns.glimpsed = acquire(agent, op, true, patterns.glimpsed);
  if (op.code != Opcode::AcquireFence)
    patterns.published = release(agent, op, true);
}

} // namespace oracle
