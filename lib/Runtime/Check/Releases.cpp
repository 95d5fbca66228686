//===- Releases.cpp - What a value passes on, by scope --------------------===//

#include "Check/Releases.h"

using namespace mgpu::rt;

MgpuiScope mgpu::rt::getCommonScope(const Place &first, const Place &second) {
  if (first.device != second.device)
    return MgpuiScopeSystem;
  if (first.cluster != second.cluster)
    return MgpuiScopeDevice;
  return first.rank == second.rank ? MgpuiScopeBlock : MgpuiScopeCluster;
}

void ByScope::add(MgpuiScope scope, const History &history) {
  for (int level = MgpuiScopeBlock; level <= scope; ++level)
    (*this)[level].join(history);
}

Releases::Domain Releases::getDomain(const Place &place, int scope) {
  switch (scope) {
  case MgpuiScopeBlock:
    return {scope, place.cluster, place.rank};
  case MgpuiScopeCluster:
    return {scope, place.cluster, 0};
  case MgpuiScopeDevice:
    return {scope, place.device, 0};
  default:
    return {scope, 0, 0};
  }
}

void Releases::add(const Place &from, MgpuiScope scope,
                   const ByScope &released) {
  for (int level = MgpuiScopeBlock; level <= scope; ++level)
    if (!released[level].empty())
      domains[getDomain(from, level)].join(released[level]);
}

void Releases::join(const Releases &other) {
  for (const auto &[domain, history] : other.domains)
    domains[domain].join(history);
}

void Releases::collect(const Place &by, MgpuiScope scope,
                       ByScope &taken) const {
  for (int level = MgpuiScopeBlock; level <= scope; ++level)
    if (auto found = domains.find(getDomain(by, level)); found != domains.end())
      taken[level].join(found->second);
}

void Releases::forgetBelow(ClusterNumber cluster) {
  for (int level : {MgpuiScopeBlock, MgpuiScopeCluster})
    domains.erase(domains.lower_bound({level, 0, 0}),
                  domains.lower_bound({level, cluster, 0}));
}
