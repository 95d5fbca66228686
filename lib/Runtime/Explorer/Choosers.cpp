//===- Choosers.cpp - Choosers that need no earlier run -------------------===//

#include "Explorer/Choosers.h"

using namespace mgpu::rt;

size_t PathFollower::choose(size_t count) {
  auto found = path.find(questions++);
  return found == path.end() ? 0 : found->second % count;
}

Sampler::Sampler(uint32_t seed)
    : random(seed), meanRun(uint64_t{2} << random.below(5)) {}

size_t Sampler::pick(std::span<const Step *const> ready) {
  size_t first = 0;
  uint64_t *highest = nullptr;
  for (size_t i = 0; i < ready.size(); ++i) {
    Moment now = ready[i]->agent.now();
    auto [entry, isNew] =
        priorities.try_emplace({now.cluster, now.stamp.component});
    if (isNew)
      entry->second = random.next();
    if (!highest || entry->second > *highest) {
      highest = &entry->second;
      first = i;
    }
  }
  // It must sink, or one that polls would starve the agent that it waits for.
  if (highest && random.oneIn(meanRun))
    *highest = random.below(*highest + 1);
  if (highest && *highest == 0)
    priorities.clear();
  return first;
}

void Sampler::shuffle(std::vector<int64_t> &clusters) {
  for (size_t count = clusters.size(); count > 1; --count)
    std::swap(clusters[count - 1], clusters[random.below(count)]);
}
