//===- LaunchScreen.cpp - Keeps ordinary accesses from the shadow ---------===//

#include "Check/LaunchScreen.h"

#include <bit>
#include <set>

using namespace mgpu::rt;

/// The shadow judges all the accesses of this many threads in under a second.
static constexpr int64_t mostThreadsJudgedInFull = 1 << 15;

Treatment Treatment::joinedWith(const Treatment &other, bool isShared) const {
  bool mixesFamilies =
      family != other.family && (!isShared || (family && other.family));
  Treatment both{
      std::max(kind, other.kind), std::min(leastShift, other.leastShift),
      std::max(mostShift, other.mostShift), std::max(family, other.family),
      mustStayUnwritten || other.mustStayUnwritten};
  if (both.kind == ReadOnly)
    return {ReadOnly, leastShift, mostShift, 0, both.mustStayUnwritten};
  return both.kind == Exact || mixesFamilies || both.mustStayUnwritten
             ? Treatment{Exact}
             : both;
}

bool LaunchScreen::Memory::isWitness(int64_t address,
                                     ClusterNumber cluster) const {
  return std::ranges::any_of(witnesses, [&](const auto &entry) {
    const auto &[doubt, witness] = entry;
    return (witness.address ^ address) >> treatment.mostShift == 0 &&
           (doubt.isBetweenBlocks || witness.cluster == cluster);
  });
}

LaunchScreen::LaunchScreen(Plan &plan, Budget &budget, int64_t threads,
                           bool takesGlobalMemory)
    : skipsValues(plan.skipsValues), plan(plan), budget(budget),
      takesWitnesses(threads > mostThreadsJudgedInFull),
      takesGlobalMemory(takesGlobalMemory) {}

LaunchScreen::Memory &LaunchScreen::getMemory(const Buffer &buffer,
                                              const Treatment &needed) {
  Allocation *allocation =
      buffer.space == Space::Global ? &Allocation::of(buffer) : nullptr;
  int64_t number = allocation ? allocation->number : Plan::sharedMemory;
  std::scoped_lock lock(mutex);
  if (auto known = memories.find(number); known != memories.end())
    return known->second;
  Memory memory{
      number, allocation,
      allocation && !takesGlobalMemory
          ? Treatment{Treatment::Exact}
          : plan.treatments.try_emplace(number, needed).first->second};
  if (memory.treatment.kind == Treatment::Screened && allocation)
    memory.pages = std::vector<std::atomic<LineUse *>>(
        ((allocation->byteSize() >> (memory.treatment.leastShift + lineShift)) /
         linesPerPage) +
        1);
  if (plan.stage == Plan::Confirming)
    for (const auto &entry : plan.witnesses)
      if (entry.first.memory == number)
        memory.witnesses.emplace_back(entry);
  return memories.emplace(number, std::move(memory)).first->second;
}

LaunchScreen::LineUse *LaunchScreen::addPage(Memory &memory, int64_t line) {
  std::scoped_lock lock(mutex);
  std::atomic<LineUse *> &page = memory.pages[line / linesPerPage];
  if (!page) {
    auto *lines = reinterpret_cast<LineUse *>(
        storage.emplace_back(budget.allocate(linesPerPage * sizeof(LineUse)))
            .get());
    std::uninitialized_value_construct_n(lines, linesPerPage);
    page = lines;
  }
  return page;
}

void LaunchScreen::require(const Memory &memory, const Treatment &needed) {
  std::scoped_lock lock(mutex);
  Treatment &planned = plan.treatments.at(memory.number);
  planned = planned.joinedWith(needed, !memory.allocation);
  hasChanged = true;
}

void LaunchScreen::doubt(const Memory &memory, const Plan::Doubt &doubt,
                         const Plan::Witness &witness) {
  if (!takesWitnesses || memory.treatment.kind != Treatment::Screened)
    return require(memory, {Treatment::Exact});
  std::scoped_lock lock(mutex);
  // Which doubt comes first must not depend on the host's threads.
  if (plan.stage == Plan::Trusting || hasChanged) {
    plan.stage = std::max(plan.stage, Plan::Searching);
    hasChanged = true;
    return;
  }
  plan.witnesses.try_emplace(doubt, witness);
}

void LaunchScreen::needValues() {
  std::scoped_lock lock(mutex);
  plan.skipsValues = false;
  hasChanged = true;
}

void LaunchScreen::noteValues(Allocation &allocation, bool isSkipped) {
  std::unique_lock lock(mutex);
  // Which of the two comes first depends on the host's threads.
  if (valueUses.try_emplace(&allocation, isSkipped).first->second == isSkipped)
    return;
  lock.unlock();
  needValues();
}

std::vector<Allocation *> LaunchScreen::listSkipped() const {
  std::vector<Allocation *> skipped;
  for (auto [allocation, isSkipped] : valueUses)
    if (isSkipped)
      skipped.push_back(allocation);
  return skipped;
}

bool LaunchScreen::settle(const FindingLog &findings) {
  if (hasChanged)
    return false;
  if (plan.stage == Plan::Searching && !plan.witnesses.empty()) {
    plan.stage = Plan::Confirming;
    return false;
  }
  // The shadow may put an element's race down to another op, as when a store
  // follows the load.
  std::set<std::tuple<int64_t, int64_t, ClusterNumber>> racy;
  for (const auto &[doubt, witness] : plan.witnesses)
    if (findings.hasErrorAt(doubt.site, Kind::DataRace))
      racy.emplace(doubt.memory, witness.address, witness.cluster);
  bool isSettled = true;
  for (const auto &[doubt, witness] : plan.witnesses) {
    Treatment &planned = plan.treatments.at(doubt.memory);
    if (planned.kind != Treatment::Exact &&
        !racy.contains({doubt.memory, witness.address, witness.cluster})) {
      planned = {Treatment::Exact};
      isSettled = false;
    }
  }
  return isSettled;
}

void LaunchScreen::keepWrites() const {
  for (const auto &[number, memory] : memories) {
    if (memory.pages.empty() || memory.allocation->written.isWhole())
      continue;
    int64_t begin = 0, end = 0;
    auto flush = [&, &memory = memory] {
      int shift = memory.treatment.leastShift;
      if (end > begin)
        memory.allocation->written.add(
            {begin << shift, (end - begin) << shift});
    };
    auto addLine = [&](int64_t line, uint64_t granules) {
      while (granules != 0) {
        int first = std::countr_zero(granules);
        int last = first + std::countr_one(granules >> first);
        if ((line << lineShift) + first != end) {
          flush();
          begin = (line << lineShift) + first;
        }
        end = (line << lineShift) + last;
        granules = granules >> last << last;
      }
    };
    for (int64_t first = 0; const LineUse *page : memory.pages) {
      for (int64_t i = 0; page && i < linesPerPage; ++i)
        addLine(first + i, page[i].written);
      first += linesPerPage;
    }
    flush();
  }
}
