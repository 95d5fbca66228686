//===- Uniformity.cpp - Promises that lanes agree -------------------------===//

#include "Model/Uniformity.h"

#include "Support/Text.h"

#include <bit>
#include <set>

using namespace mgpu::rt;

void Uniformity::note(Site site, int lane, uint64_t iteration, uint64_t value) {
  Promise &promise = promises.try_emplace(site, value).first->second;
  promise.varies |= value != promise.first;
  uint64_t &sequence = promise.sequences[lane];
  for (uint64_t word : {iteration, value})
    sequence = (std::rotl(sequence + word, 23) * 0x9E3779B97F4A7C15) | 1;
}

void Uniformity::conclude(const AgentId &warp, OpenChoices &choices) const {
  for (const auto &[site, promise] : promises) {
    std::set<uint64_t> distinct(promise.sequences.begin(),
                                promise.sequences.end());
    distinct.erase(0);
    if (promise.varies && distinct.size() > 1)
      choices.add(site, Reach::None, [&] {
        return concat(
            "the lanes of ", warp,
            " disagree on what must be uniform in this op, which is undefined "
            "if they run it together");
      });
  }
}
