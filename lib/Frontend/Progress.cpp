//===- Progress.cpp - Shows the progress of runs, and stops them ----------===//

#include "Progress.h"

#include <chrono>
#include <cstdlib>
#include <pthread.h>
#include <sys/ioctl.h>
#include <thread>
#include <tuple>
#include <unistd.h>

using namespace mgpu;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static constexpr auto patience = 2s;
static constexpr auto tick = 200ms;
/// The drawing thread outlasts short runs, so that they need not each start it.
static constexpr int idleTicks = 25;

/// Slots are reused and never freed, so a signal handler can walk their list.
struct Watch::Slot {
  Slot *next;
  rt::Monitor monitor = {};
  bool isTaken = false;
  Clock::time_point start = {};
};

namespace {
struct Board {
  std::mutex mutex;
  std::atomic<Watch::Slot *> slots = nullptr;
  std::atomic<bool> showsLine = false;
  bool hasThread = false;
};
} // namespace

static constinit Board board;

static void writeToTerminal(std::string_view text) {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

static bool isOnTerminal() {
  const char *kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(kind && std::string_view(kind) == "dumb");
}

static std::string describe(const Watch::Slot &slot) {
  const rt::Monitor &monitor = slot.monitor;
  std::string text = "mgpu: ";
  text += std::to_string((Clock::now() - slot.start) / 1s) + " s";
  if (monitor.schedules == 0)
    return text + ", preparing";
  if (monitor.schedules > 1)
    text += ", schedule " + std::to_string(monitor.schedules);
  if (monitor.launches > 1)
    text += ", launch " + std::to_string(monitor.launches);
  if (int64_t blocks = monitor.blocks; blocks > 0) {
    constexpr int64_t cells = 20;
    int64_t done = std::min<int64_t>(monitor.finishedBlocks, blocks);
    int64_t filled = done * cells / blocks;
    text += ", " + std::to_string(done) + " of " + std::to_string(blocks) +
            " blocks [" + std::string(filled, '#') +
            std::string(cells - filled, '.') + "]";
  }
  return text;
}

static void drawLine(std::string text) {
  // A background job must not write over the shell's prompt.
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (!isOnTerminal() || (foreground > 0 && foreground != getpgrp()))
    return;
  // A line that wraps could not be drawn over.
  winsize size = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    text.resize(std::min<size_t>(text.size(), size.ws_col - 1));
  board.showsLine = true;
  writeToTerminal("\r" + text + "\x1B[K");
}

static void drawUntilIdle() {
  for (int idle = 0;;) {
    std::this_thread::sleep_for(tick);
    std::scoped_lock lock(board.mutex);
    const Watch::Slot *oldest = nullptr;
    for (const Watch::Slot *slot = board.slots; slot; slot = slot->next)
      if (slot->isTaken && (!oldest || slot->start < oldest->start))
        oldest = slot;
    if (oldest && Clock::now() - oldest->start > patience)
      drawLine(describe(*oldest));
    idle = oldest ? 0 : idle + 1;
    if (idle == idleTicks) {
      board.hasThread = false;
      return;
    }
  }
}

/// The child of a fork has none of the threads, and so none of their runs.
static void surviveForks() {
  pthread_atfork([] { board.mutex.lock(); }, [] { board.mutex.unlock(); },
                 [] {
                   board.slots = nullptr;
                   board.showsLine = board.hasThread = false;
                   board.mutex.unlock();
                 });
}

static Watch::Slot &takeSlot() {
  static std::once_flag once;
  std::call_once(once, surviveForks);
  std::scoped_lock lock(board.mutex);
  Watch::Slot *slot = board.slots;
  while (slot && slot->isTaken)
    slot = slot->next;
  if (!slot)
    board.slots = slot = new Watch::Slot{board.slots};
  rt::Monitor &monitor = slot->monitor;
  monitor.isInterrupted = false;
  monitor.schedules = monitor.launches = monitor.blocks = 0;
  slot->isTaken = true;
  slot->start = Clock::now();
  if (!board.hasThread && isOnTerminal()) {
    std::thread(drawUntilIdle).detach();
    board.hasThread = true;
  }
  return *slot;
}

Watch::Watch() : slot(takeSlot()) {}

Watch::~Watch() {
  std::unique_lock<std::mutex> paused = pause();
  slot.isTaken = false;
}

rt::Monitor &Watch::getMonitor() { return slot.monitor; }

std::unique_lock<std::mutex> Watch::pause() {
  std::unique_lock lock(board.mutex);
  clearLine();
  return lock;
}

void Watch::interruptAll() {
  for (Slot *each = board.slots; each; each = each->next)
    each->monitor.isInterrupted = true;
}

void Watch::clearLine() {
  if (board.showsLine.exchange(false))
    writeToTerminal("\r\x1B[K");
}
