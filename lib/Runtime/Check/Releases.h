//===- Releases.h - What a value passes on, by scope ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_RELEASES_H
#define MGPU_LIB_RUNTIME_CHECK_RELEASES_H

#include "Check/History.h"
#include "mgpu/Runtime/ABI.h"

#include <map>

namespace mgpu::rt {

/// Where an agent runs.
struct Place {
  int device;
  ClusterNumber cluster;
  int rank;
};

/// Returns the narrowest scope that contains both.
MgpuiScope getCommonScope(const Place &first, const Place &second);

/// A history for each scope, from `MgpuiScopeBlock` on.
class ByScope {
public:
  History &operator[](int scope) { return histories[scope - MgpuiScopeBlock]; }
  const History &operator[](int scope) const {
    return histories[scope - MgpuiScopeBlock];
  }

  bool empty() const { return std::ranges::all_of(histories, &History::empty); }

  /// Joins `history` into `scope` and all narrower ones.
  void add(MgpuiScope scope, const History &history);

private:
  std::array<History, MgpuiScopeSystem> histories;
};

/// A release and an acquire meet if each scope contains the other agent (GL1).
/// So a release is filed under its block, its cluster and so on up to its
/// scope, and an acquire looks under its own, up to its scope.
class Releases {
public:
  void add(const Place &from, MgpuiScope scope, const ByScope &released);
  void join(const Releases &other);

  /// Joins into `taken` what an agent at `by` can acquire within `scope`.
  void collect(const Place &by, MgpuiScope scope, ByScope &taken) const;

  /// Drops what only clusters with lower numbers could take.
  void forgetBelow(ClusterNumber cluster);

private:
  /// A scope, and which block, cluster or device it is.
  using Domain = std::tuple<int, int, int>;
  static Domain getDomain(const Place &place, int scope);

  std::map<Domain, History> domains;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_RELEASES_H
