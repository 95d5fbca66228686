//===- WgmmaJoinChecker.cpp - Checks that warps can join a wgmma ----------===//

#include "Check/WgmmaJoinChecker.h"

#include "Support/Text.h"

#include <algorithm>

using namespace mgpu::rt;

int64_t WgmmaJoinChecker::countJoined() const {
  return std::ranges::min_element(warps, {}, &Warp::issued)->issued;
}

void WgmmaJoinChecker::issue(const Timeline &warp, Time time, FindingLog &log) {
  Warp &own = warps[warp.agent.firstWarp()];
  own.running.push_back(time);
  ++own.issued;
  for (Warp &other : warps) {
    if (!other.waits.empty() &&
        other.waits.back().covered < std::min(own.issued, countJoined() + 1))
      other.waits.clear();
    auto first =
        std::ranges::lower_bound(other.waits, own.issued, {}, &Wait::covered);
    if (first == other.waits.end() ||
        !warp.isAfter(first->event.stamp, Executed))
      continue;
    log.report({Check::WarpDivergence, warp.site, first->event.site},
               [&](Finding &finding) {
                 finding.message =
                     concat(warp.agent, " issues this wgmma only after ",
                            first->event.agent,
                            " has waited for it, which may never end");
                 finding.notes = {{first->event.site, "the wait"}};
                 finding.fix =
                     "let all four warps issue it before any of them waits";
               });
  }
}

void WgmmaJoinChecker::wait(const Timeline &warp, const GroupQueue &wgmmas) {
  int index = warp.agent.firstWarp();
  Warp &own = warps[index];
  size_t ended = std::erase_if(
      own.running, [&](Time time) { return wgmmas.hasAwaited(index, time); });
  int64_t covered = own.issued - std::ssize(own.running);
  if (ended > 0 && covered > countJoined())
    own.waits.push_back({covered, warp.now()});
}
