//===- Interruption.cpp - Puts Ctrl-C off until it is safe ----------------===//

#include "Interruption.h"

#include "Progress.h"

#include "llvm/Support/Signals.h"

using namespace mgpu;

static std::atomic<bool> pending = false;
static std::atomic<rt::Monitor *> followed = nullptr;

/// Dies by the signal, so that a calling shell or make stops too.
static void die() {
  Watch::clearLine();
  llvm::sys::RunInterruptHandlers();
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

static void handle(int) {
  rt::Monitor *monitor = followed;
  if (pending.exchange(true) || (monitor && monitor->schedules == 0))
    die();
  else if (monitor)
    monitor->isInterrupted = true;
}

Interruption::Interruption() {
  struct sigaction action = {};
  action.sa_handler = isIgnored() ? SIG_IGN : handle;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &previous);
}

Interruption::~Interruption() {
  sigaction(SIGINT, &previous, nullptr);
  followed = nullptr;
  if (pending)
    die();
}

void Interruption::follow(rt::Monitor *monitor) { followed = monitor; }

bool Interruption::isPending() const { return pending; }

bool Interruption::isIgnored() {
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}
