//===- StreamRaces.cpp - Reports races between streams --------------------===//

#include "Check/StreamRaces.h"

#include "Support/Text.h"

using namespace mgpu::rt;

static bool isOnHost(const Access &access) { return isOfHost(access.engine); }

static std::string findFix(Check check, const Access &earlier,
                           const Access &later) {
  if (check == Check::PageableCopy)
    return concat(Term::WaitForCopy, " first");
  if (isOnHost(earlier) && isOnHost(later))
    return concat(Term::OrderTasks);
  if (isOnHost(later))
    return concat("wait for that work first: ", Term::WaitForWork);
  if (isOnHost(earlier))
    return "start this work after that access, or wait for the work before it";
  if (earlier.isStrong() && later.isStrong() && earlier.bits == later.bits)
    return concat("give both atomics the scope '", Term::DeviceScope,
                  "', or put the two on one stream");
  return concat("put the two on one stream, or ", Term::OrderStreams);
}

static Finding::Access toData(const Access &access) {
  Finding::Access data{access.event.site, describeAction(access)};
  if (isOfKernel(access.engine))
    data.agent = {concat(access.event.agent)};
  return data;
}

void mgpu::rt::reportStreamRaces(const Access &later,
                                 const Conflicts &conflicts, FindingLog &log) {
  for (const Conflict &conflict : conflicts.get()) {
    const Access &earlier = conflict.earlier;
    log.report({conflict.check, later.event.site, earlier.event.site,
                later.buffer->number},
               [&](Finding &finding) {
                 finding.message =
                     concat(describeAccess(later, conflict.bytes),
                            " races with the ", describeAction(earlier),
                            isOnHost(earlier) ? " by host code"
                            : isOnHost(later)
                                ? " on a stream that it has not waited for"
                                : " on another stream");
                 finding.notes = {{earlier.event.site,
                                   describeAccess(earlier, conflict.bytes)}};
                 finding.accesses = {toData(later), toData(earlier)};
                 finding.fix = findFix(conflict.check, earlier, later);
               });
  }
}
