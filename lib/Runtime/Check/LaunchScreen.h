//===- LaunchScreen.h - Keeps ordinary accesses from the shadow -*- C++ -*-===//
//
// Most accesses by lanes are plain, and ordered by nothing but barriers of a
// whole block or warp. A *screen* shows that for 32 lanes at a time, in a few
// bits for each element. It knows only part of happens-before, so it can clear
// an access but never reports one.
//
// What it cannot clear, it *doubts*. The launch then runs again with a `Plan`
// that leaves that memory to the shadow, which alone gives findings.
//
// In a large launch, a race has millions of like doubts. There the shadow first
// gets one *witness* for each op: the element of its first doubt. If each op
// then has a data race that is an error, the others need no judging.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_CHECK_LAUNCHSCREEN_H
#define MGPU_LIB_RUNTIME_CHECK_LAUNCHSCREEN_H

#include "Check/Access.h"
#include "Memory/Allocation.h"
#include "Support/FindingLog.h"
#include "Support/Pool.h"

#include <map>
#include <mutex>

namespace mgpu::rt {

/// What a run does with one memory: a global allocation, or all shared memory.
struct Treatment {
  enum Kind : uint8_t {
    /// Nothing writes it, so reads leave no record.
    ReadOnly,
    Screened,
    /// It gets nothing but relaxed updates of one `family`, which commute.
    Reduced,
    /// The shadow judges it.
    Exact,
  };

  /// Returns the least that does for the accesses of both.
  Treatment joinedWith(const Treatment &other, bool isShared) const;

  bool operator==(const Treatment &) const = default;

  Kind kind;
  /// The logarithms of the sizes of its smallest and its largest access. A
  /// *granule* has the first.
  uint8_t leastShift = 0, mostShift = 0;
  /// That of its atomics, with their width, or else zero.
  uint16_t family = 0;
  /// Whether a load takes it to be read-only (HB7).
  bool mustStayUnwritten = false;
};

/// What earlier runs of a launch have shown.
struct Plan {
  /// Stands for the number of a buffer.
  static constexpr int64_t sharedMemory = -1;

  struct Doubt {
    int64_t memory;
    Site site;
    bool isBetweenBlocks;

    auto operator<=>(const Doubt &) const = default;
  };
  struct Witness {
    int64_t address;
    ClusterNumber cluster;
  };

  std::map<int64_t, Treatment> treatments;
  enum Stage : uint8_t { Trusting, Searching, Confirming } stage = Trusting;
  std::map<Doubt, Witness> witnesses;
  /// Whether a sync-only run can do without the values of its instructions.
  bool skipsValues = false;
};

/// The screen of one run. Its threads may call all but `settle` at once.
class LaunchScreen {
public:
  /// A line has as many granules as a mask has bits.
  static constexpr int lineShift = 5;

  /// The granules of a line that blocks have read, that two have, and that they
  /// have written.
  struct LineUse {
    std::atomic<uint32_t> read, readTwice, written;
  };

  struct Memory {
    /// Returns whether the shadow judges the element at `address` as a witness.
    bool isWitness(int64_t address, ClusterNumber cluster) const;

    int64_t number;
    /// Null for shared memory.
    Allocation *allocation;
    Treatment treatment;
    std::vector<std::pair<Plan::Doubt, Plan::Witness>> witnesses = {};
    /// Pages of `LineUse`, which are made when first needed.
    std::vector<std::atomic<LineUse *>> pages = {};
  };

  /// `threads` counts those of the whole launch.
  LaunchScreen(Plan &plan, Budget &budget, int64_t threads,
               bool takesGlobalMemory);

  /// Returns the memory of `buffer`. The first access sets its treatment.
  Memory &getMemory(const Buffer &buffer, const Treatment &needed);
  /// Says that the treatment of a memory will not do for an access.
  void require(const Memory &memory, const Treatment &needed);
  void doubt(const Memory &memory, const Plan::Doubt &doubt,
             const Plan::Witness &witness);

  /// Says that a finding may depend on a value that the run has skipped.
  void needValues();
  /// Takes a write that skips its values, or a read that needs them.
  void noteValues(Allocation &allocation, bool isSkipped);
  /// Returns the allocations that the former have written.
  std::vector<Allocation *> listSkipped() const;

  LineUse &getLine(Memory &memory, int64_t line) {
    LineUse *page =
        memory.pages[line / linesPerPage].load(std::memory_order_acquire);
    return (page ? page : addPage(memory, line))[line % linesPerPage];
  }

  /// Whether the plan has changed, so that this run is of no use.
  bool isVoid() const { return hasChanged.load(std::memory_order_relaxed); }

  /// Takes the findings of a run. Returns false if it must be repeated.
  bool settle(const FindingLog &findings);
  /// Marks what the screened accesses have written as written.
  void keepWrites() const;

  const bool skipsValues;

private:
  static constexpr int64_t linesPerPage = 1024;

  LineUse *addPage(Memory &memory, int64_t line);

  Plan &plan;
  Budget &budget;
  const bool takesWitnesses, takesGlobalMemory;
  std::atomic<bool> hasChanged = false;
  /// Guards the plan, and what follows.
  std::mutex mutex;
  std::map<int64_t, Memory> memories;
  /// Whether the values of each are skipped, or else needed.
  std::map<Allocation *, bool> valueUses;
  std::vector<Bytes> storage;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_LAUNCHSCREEN_H
