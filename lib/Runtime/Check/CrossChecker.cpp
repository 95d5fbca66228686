//===- CrossChecker.cpp - Checks clusters that communicate ----------------===//

#include "Check/CrossChecker.h"

#include "Support/Text.h"

using namespace mgpu::rt;

void CrossChecker::access(const Timeline &timeline,
                          const Components &components, Access access,
                          const Footprint &bytes, bool isWritable,
                          Verdicts verdicts) {
  if (isWritable)
    shadow.access(timeline, components, launch, access, bytes, verdicts);
  if (access.owner != noDevice && access.owner != access.event.agent.device &&
      !bytes.empty())
    noteVisit(timeline, access, bytes, verdicts.findings);
}

void CrossChecker::noteVisit(const Timeline &timeline, const Access &access,
                             const Footprint &bytes, FindingLog &log) {
  DeviceState &owner = devices[access.owner];
  owner.visits[{access.cluster, access.event.stamp.component,
                access.event.site}] = {access, bytes};
  if (!isStaggered || access.isStrong() ||
      std::ranges::any_of(owner.clusters, [&](ClusterNumber cluster) {
        return timeline.getHistory().knowsAnyOf(cluster);
      }))
    return;
  log.report({Check::DeviceLifetime, access.event.site, access.event.site,
              access.buffer->number},
             [&](Finding &finding) {
               finding.message = concat(
                   describeAccess(access, bytes), " may come before device ",
                   access.owner, " has started the kernel");
               finding.fix = "first wait on a semaphore that the other device "
                             "signals when it starts";
             });
}

void CrossChecker::noteStart(int device, ClusterNumber cluster) {
  if (isStaggered)
    devices[device].clusters.push_back(cluster);
}

void CrossChecker::noteExit(int device, ClusterNumber cluster,
                            const Clock &allAgents) {
  if (devices.size() > 1 || launch.stamp)
    devices[device].atExit.join(allAgents.toHistory(cluster));
}

History CrossChecker::getExits() const {
  History all;
  for (const DeviceState &device : devices)
    all.join(device.atExit);
  return all;
}

void CrossChecker::checkExit(FindingLog &log) const {
  for (const DeviceState &owner : devices) {
    for (const auto &visit : owner.visits) {
      const Access &access = visit.second.first;
      auto isOver = [&](const Stamp &stamp) {
        return owner.atExit.covers(access.cluster, stamp, Visible);
      };
      if (isOver(access.event.stamp) ||
          shadow.wasObserved(access, visit.second.second, owner.atExit))
        continue;
      log.report({Check::DeviceLifetime, access.event.site, noSite,
                  access.buffer->number},
                 [&](Finding &finding) {
                   finding.message =
                       concat(describeAccess(access, visit.second.second),
                              " may come after the kernel has ended on device ",
                              access.owner);
                   if (access.engine == Engine::Dma)
                     finding.fix = "that device must wait for the DMA's bytes";
                   else if (isAsync(access.engine) && isOver(access.start))
                     finding.fix = "wait for the copy to finish, and not only "
                                   "to read its source, before the signal";
                   else
                     finding.fix =
                         concat("before it exits, that device must wait for ",
                                term(Term::SignalToDevices, Term::SystemScope),
                                " that is this access or follows it");
                 });
    }
  }
}
